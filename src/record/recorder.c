#include "record/recorder.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "record/door.h"
#include "record/invitation.h"
#include "record/meter.h"
#include "record/muster.h"
#include "record/summary.h"
#include "store/merge.h"

struct recorder {
    struct run *run;
    struct meter meter;
    struct job *job;
    struct door *door; /* NULL if only descendants are followed */
    bool warned;
    bool saved;
    struct error no_probe_warning;
};

void bulletin_post_end(struct bulletin *bulletin, int status)
{
    bulletin->status = status;
    bulletin->ended_ns = clock_monotonic_ns();
}

static void warn(struct error *error, const char *consequence)
{
    error_format(error, "%s; %s", error->text, consequence);
    error_print(error);
}

static void warn_once(struct recorder *recorder, struct error *error, const char *consequence)
{
    if (!recorder->warned)
        warn(error, consequence);
    recorder->warned = true;
}

static void reap_cb(void *context, pid_t pid)
{
    struct sampler *sampler = context;
    struct rusage usage;

    if (sampler)
        sampler_before_reap(sampler, pid);
    if (wait4(pid, NULL, __WALL, &usage) == pid && sampler)
        sampler_after_reap(sampler, pid, &usage);
}

void recorder_attend_to_children(const struct run *run, void (*reap)(void *context, pid_t pid),
                                 void *context)
{
    struct bulletin *bulletin = run->bulletin;
    pid_t supervisor = run->supervisor;
    siginfo_t child = {0};

    if (waitid(P_PID, (id_t)bulletin->command, &child, WSTOPPED | WCONTINUED | WNOHANG) == 0 &&
        child.si_pid) {
        bulletin->stop_signal = child.si_code == CLD_CONTINUED ? 0 : child.si_status;
        kill(supervisor, child.si_code == CLD_CONTINUED ? SIGCONT : SIGCHLD);
    }
    while (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 && child.si_pid) {
        /* The status is posted while the zombie still holds it, in case the reaping goes wrong. */
        if (child.si_pid == bulletin->command && !bulletin->ended_ns) {
            bool exited = child.si_code == CLD_EXITED;
            bulletin_post_end(bulletin, exited ? W_EXITCODE(child.si_status, 0) : child.si_status);
            kill(supervisor, SIGCONT);
        }
        reap(context, child.si_pid);
    }
}

/* Nobody else would now remove the workspace, and the probes would go on filling it. */
static _Noreturn void give_up(struct recorder *recorder)
{
    meter_abandon(&recorder->meter);
    workspace_remove(&recorder->run->preload.workspace);
    _exit(EXIT_FAILURE);
}

/* Gives a signal's number or, once the time is up or the door has been served, -1. */
static int wait_for_news(struct recorder *recorder, int signal_fd, int64_t wait_us)
{
    const struct run *run = recorder->run;
    struct pollfd sources[] = {{.fd = signal_fd, .events = POLLIN},
                               {.fd = door_fd(recorder->door), .events = POLLIN}};
    sigset_t all;

    sigfillset(&all);
    wait_us = door_limit_wait_us(recorder->door, wait_us);
    struct timespec timeout = {wait_us / 1000000, wait_us % 1000000 * 1000};
    if (!recorder->door)
        return sigtimedwait(&all, NULL, &timeout);
    ppoll(sources, ARRAY_LENGTH(sources), &timeout, NULL);
    if (sources[1].revents || door_census(recorder->door).present) {
        door_serve(recorder->door,
                   &(struct door_host){recorder->meter.sampler, run->preload.workspace.path,
                                       run->options->trace, true});
        door_release_leavers(recorder->door);
    }
    return sources[0].revents ? sigtimedwait(&all, NULL, &(struct timespec){0}) : -1;
}

static void shut_door(struct recorder *recorder)
{
    door_destroy(recorder->door, NULL);
    recorder->door = NULL;
}

static void follow_command(struct recorder *recorder)
{
    struct bulletin *bulletin = recorder->run->bulletin;
    struct meter *meter = &recorder->meter;
    struct error error;
    sigset_t all;

    sigfillset(&all);
    int signal_fd = signalfd(-1, &all, SFD_CLOEXEC);
    if (signal_fd < 0)
        shut_door(recorder);
    prctl(PR_SET_PDEATHSIG, SIGCONT);
    while (!bulletin->ended_ns) {
        if (getppid() != recorder->run->supervisor)
            give_up(recorder);
        int64_t due_us = meter_work(meter);
        if (meter_flush(meter, &error) < 0)
            warn_once(recorder, &error, "the command goes on, and Sonde keeps trying");

        int number = wait_for_news(recorder, signal_fd, due_us - meter_age_us(meter));
        if (number == SIGCHLD)
            recorder_attend_to_children(recorder->run, reap_cb, meter->sampler);
        else if (number > 0)
            bulletin->heard_ns[number] = clock_monotonic_ns();
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    shut_door(recorder);
    if (signal_fd >= 0)
        close(signal_fd);
}

/* Gives the path of the fullest data that there is, or NULL. */
static const char *make_record(struct recorder *recorder)
{
    const struct destination *destination = &recorder->run->destination;
    struct meter *meter = &recorder->meter;
    struct merge_request request = {
        .parts_path = destination->parts_path,
        .record_path = destination->record_path,
        .run_id = meter->header.run_id,
        .replace = recorder->run->options->force,
    };
    struct error error;

    bool written = meter_end(meter, recorder->job, recorder->run->bulletin->status, &error) == 0;
    bool whole = written && part_writer_is_whole(meter->writer);
    workspace_remove(&recorder->run->preload.workspace);
    if (!whole && !(request.parts_path = part_writer_rescue(meter->writer))) {
        if (written)
            error_format(&error, "%s was removed", destination->parts_path);
        warn_once(recorder, &error, "the recording is incomplete");
        return NULL;
    }
    if (whole)
        muster_parts(destination->parts_path, request.run_id);
    recorder->saved = true;
    if (merge_to_record(&request, &error) == 0)
        return destination->record_path;
    recorder->saved = whole;
    error_format_prefix(&error, "cannot write %s", destination->record_path);
    warn_once(recorder, &error, whole ? "its parts are kept" : "the recording was not saved");
    return request.parts_path;
}

/* Lets processes that a launcher starts, here or on other nodes, join the run. */
static void invite(struct recorder *recorder)
{
    const struct run *run = recorder->run;
    const struct part_header *header = &recorder->meter.header;
    struct door_address address = door_address(header->run_id, NULL, NULL);
    struct invitation invitation = {
        .run_id = header->run_id,
        .head_node = header->node,
        .job_id = run->allocation.id ? run->allocation.id : "",
        .parts_folder = run->destination.parts_path,
        .interval_s = run->options->interval_s,
        .skip = run->options->skip,
        .trace_limit_bytes = run->options->trace ? run->options->trace_limit_bytes : 0,
    };
    struct error error;

    invitation_withdraw();
    invitation_name_recorder(getpid());
    recorder->door = door_create(door_bind(&address));
    if (invitation_export(&invitation, &error) < 0)
        warn(&error, "only this node is recorded");
}

/* Sets the environment for the probe or, where there will be none, tells the meter why. */
static bool arrange_probe(struct recorder *recorder)
{
    struct run *run = recorder->run;
    struct meter *meter = &recorder->meter;
    struct error *warning = &recorder->no_probe_warning;
    const char *name = run->options->command[0];

    meter->no_probe_reason = "the job was run with --no-probe";
    if (!run->options->probe)
        return false;
    meter->no_probe_reason = "the probe could not load";

    struct fitness fitness = fitness_of(name);
    if (fitness.preload_harms) {
        error_format(warning, "The probe could not load into %s, which %s.", basename(name),
                     fitness.obstacle);
    } else if (!run->preload.workspace.path ||
               preload_export(&run->preload, run->options->trace, &run->preload_error) < 0) {
        error_format(warning, "The probe could not load: %s.", run->preload_error.text);
        /* The digest repeats the job's warnings. */
        if (!run->options->report)
            warn(&run->preload_error, "the command runs without the probe");
    } else {
        meter->traffic = (struct traffic){
            .preload = &run->preload, .command_name = basename(name), .obstacle = fitness.obstacle};
        invite(recorder);
        return true;
    }
    meter->no_probe_warning = warning->text;
    return false;
}

/* Gives 0 once the command runs, or the exit status for why it does not. */
static int start(struct recorder *recorder, struct error *error)
{
    const struct run *run = recorder->run;
    const struct run_options *options = run->options;
    struct meter *meter = &recorder->meter;
    struct error sampling_error;

    if (!(recorder->job = job_create())) {
        error_format(error, "out of memory");
        return EXIT_FAILURE;
    }
    if (meter_open(meter, run->destination.parts_path, &run->allocation, options->interval_s,
                   error) < 0)
        return EXIT_FAILURE;
    meter->skip = options->skip;
    struct harvest_options probes = {.folder_fd = run->preload.workspace.fd,
                                     .trace = options->trace,
                                     .trace_limit_bytes = options->trace_limit_bytes};
    bool sampling =
        meter_start(meter, arrange_probe(recorder) ? &probes : NULL, &sampling_error) == 0;
    int status =
        launch_command(&run->inheritance, options->command, &run->bulletin->command, error);
    if (status != 0) {
        unlink(part_writer_path(meter->writer));
        return status;
    }
    meter->traffic.command = run->bulletin->command;
    kill(run->supervisor, SIGCHLD);
    launch_release_descriptors();
    if (!sampling)
        warn_once(recorder, &sampling_error, "the command runs all the same");
    summary_start(recorder->job, options->command, run->bulletin->command, &run->allocation);
    recorder->job->start_unix_s = (double)meter->header.origin.unix_ns / 1e9;
    part_writer_describe_job(meter->writer, recorder->job);
    return 0;
}

void recorder_main(struct run *run)
{
    struct recorder recorder = {.run = run};
    struct error error;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    launch_rename_as_recorder();
    launch_raise_descriptor_limit();

    int status = start(&recorder, &error);
    if (status != 0) {
        bulletin_post_end(run->bulletin, W_EXITCODE(status, 0));
        destination_abandon(&run->destination);
        error_print(&error);
    } else {
        follow_command(&recorder);
        const char *path = make_record(&recorder);
        if (path && run->options->report)
            run->options->report(path, recorder.saved);
    }
    shut_door(&recorder);
    meter_release(&recorder.meter);
    job_destroy(recorder.job);
}
