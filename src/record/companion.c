#include "record/companion.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"
#include "record/launch.h"
#include "record/log_name.h"
#include "record/meter.h"
#include "record/summary.h"
#include "store/liveness.h"
#include "store/parts.h"
#include "store/store.h"
#include "wire/companion.h"

enum {
    /* How soon a killed leader is missed. Its pid cannot come round again in that time. */
    WATCH_US = 100000,
};

struct companion {
    const struct companion_options *options;
    struct allocation allocation;
    struct preload preload;
    struct meter meter;
    struct job *job;
    char *log_path, *parts_path;
    int listener;
};

static int listen_for_end(struct companion *companion, struct error *error)
{
    const char *folder = companion->preload.workspace.path;
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int length =
        snprintf(address.sun_path, sizeof(address.sun_path), "%s/" COMPANION_SOCKET, folder);

    if (length >= (int)sizeof(address.sun_path))
        return error_set(error, "the path %s is too long for a socket", folder);
    companion->listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (companion->listener < 0 ||
        bind(companion->listener, (struct sockaddr *)&address, sizeof(address)) < 0 ||
        listen(companion->listener, 1) < 0)
        return error_errno(error, "cannot make a socket in %s", folder);
    return 0;
}

static int claim_log(struct companion *companion, struct error *error)
{
    const struct companion_options *options = companion->options;
    struct job *job = companion->job;

    summary_start(job, options->command, options->leader, &companion->allocation);
    job->id = arena_printf(&job->arena, "%lld", log_name_job_id(options->leader));
    companion->log_path = log_name_choose(job->user, options->command[0], options->leader, error);
    if (!companion->log_path)
        return -1;
    /* Programs that follow one another may share DARSHAN_LOGFILE. */
    if (asprintf(&companion->parts_path, "%s.%d" PARTS_SUFFIX, companion->log_path, getpid()) < 0) {
        companion->parts_path = NULL;
        return error_no_memory(error);
    }
    return mkdir(companion->parts_path, 0700) < 0
               ? error_errno(error, "cannot write %s", companion->log_path)
               : 0;
}

static int start(struct companion *companion, struct error *error)
{
    struct meter *meter = &companion->meter;

    if (!(companion->job = job_create()))
        return error_no_memory(error);
    if (claim_log(companion, error) < 0 ||
        workspace_create(&companion->preload.workspace, error) < 0 ||
        listen_for_end(companion, error) < 0 ||
        meter_open(meter, companion->parts_path, &companion->allocation, 0, error) < 0)
        return -1;

    struct harvest_options probes = {.folder_fd = companion->preload.workspace.fd,
                                     .trace = companion->options->trace,
                                     .trace_limit_bytes = companion->options->trace_limit_bytes};
    meter_start_unsampled(meter, &probes);
    if (!meter->traffic.harvest)
        return error_no_memory(error);
    companion->job->start_unix_s = (double)meter->header.origin.unix_ns / 1e9;
    part_writer_describe_job(meter->writer, companion->job);
    return 0;
}

/* Lets the program go on. */
static void announce(const char *folder)
{
    dprintf(STDOUT_FILENO, "%s", folder);
    dup2(STDIN_FILENO, STDOUT_FILENO);
}

/* Gives the connection on which the leader waits, or -1 if it has died. */
static int follow_leader(struct companion *companion)
{
    struct pollfd end = {.fd = companion->listener, .events = POLLIN};
    struct meter *meter = &companion->meter;
    struct error error;

    while (process_runs(companion->options->leader)) {
        int64_t due_us = meter_work(meter);
        meter_flush(meter, &error);
        int64_t wait_us = due_us - meter_age_us(meter);
        wait_us = wait_us < 0 ? 0 : wait_us > WATCH_US ? WATCH_US : wait_us;
        if (ppoll(&end, 1, &(struct timespec){.tv_nsec = wait_us * 1000}, NULL) > 0)
            return accept4(companion->listener, NULL, NULL, SOCK_CLOEXEC);
    }
    return -1;
}

static int export_log(struct companion *companion, const char *part, struct error *error)
{
    struct buffer partial = {0};
    struct job *job = NULL;

    buffer_printf(&partial, "%s/log", companion->parts_path);
    int status = partial.failed ? error_no_memory(error) : store_open(part, &job, error);
    if (status == 0)
        status = error_set(error, "its part is damaged");
    if (status > 0)
        status = companion->options->write_log(job, partial.data, error);
    if (status == 0 &&
        (chmod(partial.data, 0400) < 0 || rename(partial.data, companion->log_path) < 0))
        status = error_errno(error, "cannot write %s", companion->log_path);
    unlink(buffer_text(&partial));
    buffer_release(&partial);
    job_destroy(job);
    return status;
}

static int finish(struct companion *companion, struct error *error)
{
    struct part_writer *writer = companion->meter.writer;
    /* Only its parent learns how a process ended, and a Darshan log has no place for it. */
    bool whole =
        meter_end(&companion->meter, companion->job, 0, error) == 0 && part_writer_is_whole(writer);
    const char *part = whole ? part_writer_path(writer) : part_writer_rescue(writer);

    workspace_remove(&companion->preload.workspace);
    if (!part)
        return error_set(error, "%s was lost", part_writer_path(writer));
    return export_log(companion, part, error);
}

int companion_run(const struct companion_options *options)
{
    struct companion companion = {
        .options = options, .allocation = scheduler_allocation(), .listener = -1};
    int answer_fd = STDOUT_FILENO;
    struct error error;
    sigset_t all;

    /* A scheduler's SIGTERM is for the program, whose log is still wanted. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    launch_drop_descriptors(STDOUT_FILENO);
    launch_raise_descriptor_limit();
    int status = start(&companion, &error);
    if (status == 0) {
        announce(companion.preload.workspace.path);
        answer_fd = follow_leader(&companion);
        status = finish(&companion, &error);
    }
    workspace_remove(&companion.preload.workspace);
    if (companion.parts_path)
        parts_remove(companion.parts_path);
    if (status < 0) {
        text_make_printable(error.text);
        dprintf(answer_fd, "sonde: no Darshan log: %s\n", error.text);
    }
    meter_release(&companion.meter);
    job_destroy(companion.job);
    free(companion.log_path);
    free(companion.parts_path);
    return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
