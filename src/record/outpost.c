#include "record/outpost.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "collect/cores.h"
#include "record/invitation.h"
#include "record/launch.h"
#include "record/summary.h"
#include "record/task.h"

enum {
    /* How long after its start a recorder waits for tasks that have yet to begin. A later one
     * starts another recorder, and another part. */
    LATECOMER_US = 1000000,
    LATECOMER_POLL_US = 10000,
    /* Looking for the part asks the shared file system, so it gets rarer as the job ages. */
    MIN_LOOK_US = 2000000,
    MAX_LOOK_US = 60000000,
    LOOKS_PER_AGE = 100,
};

struct outpost {
    const struct outpost_plan *plan;
    struct door *door;
    struct preload preload;
    struct meter meter;
    struct job *job;
    struct error no_probe_warning;
    int64_t look_due_us;
};

void outpost_detach(void)
{
    cpu_set_t cpus[MAX_CPUS / CPU_SETSIZE];
    sigset_t all;

    /* A launcher's SIGTERM is for its tasks, whose last moments are still wanted. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    setsid();
    launch_rename_as_recorder();
    launch_drop_descriptors(STDIN_FILENO);
    launch_raise_descriptor_limit();
    /* The node's cores are not just those of its first rank. A cpuset still confines this. */
    memset(cpus, 0xff, sizeof(cpus));
    sched_setaffinity(0, sizeof(cpus), cpus);
}

void outpost_warn(struct door_reply *reply, const struct error *error)
{
    snprintf(reply->text, sizeof(reply->text), "sonde: %s", error->text);
    text_make_printable(reply->text);
    memcpy(reply->text + strlen(reply->text), "\n", 2);
}

static void tell(struct door_reply *reply, const char *what, const struct error *cause)
{
    char host[256] = "";
    struct error error;

    gethostname(host, sizeof(host) - 1);
    error_format(&error, "%s %s: %s", host, what, cause->text);
    outpost_warn(reply, &error);
}

void outpost_refuse(struct door_reply *reply, const struct error *error)
{
    reply->answer = DOOR_REFUSED;
    tell(reply, "is not recorded", error);
}

static bool arrange_probe(struct outpost *outpost)
{
    struct meter *meter = &outpost->meter;
    char **command = outpost->plan->command;
    struct error error;

    meter->no_probe_reason = "the job was run with --no-probe";
    if (!outpost->plan->probe)
        return false;
    meter->no_probe_reason = "the probe could not load";
    if (preload_prepare(&outpost->preload, &error) < 0) {
        error_format(&outpost->no_probe_warning, "The probe could not load on %s: %s.",
                     meter->header.node, error.text);
        meter->no_probe_warning = outpost->no_probe_warning.text;
        return false;
    }
    meter->traffic.preload = &outpost->preload;
    if (command) {
        meter->traffic.command_name = basename(command[0]);
        meter->traffic.obstacle = fitness_of(command[0]).obstacle;
    }
    return true;
}

static int start(struct outpost *outpost, const struct allocation *allocation, struct error *error)
{
    const struct outpost_plan *plan = outpost->plan;
    struct meter *meter = &outpost->meter;

    if (!(outpost->job = job_create()))
        return error_no_memory(error);
    if (meter_join(meter, plan->parts_folder, plan->run_id, plan->leads, allocation,
                   plan->interval_s, error) < 0)
        return -1;

    meter->skip = plan->skip;
    bool probed = arrange_probe(outpost);
    struct harvest_options probes = {.folder_fd = outpost->preload.workspace.fd,
                                     .trace = plan->trace_limit_bytes > 0,
                                     .trace_limit_bytes = plan->trace_limit_bytes};
    meter_start(meter, probed ? &probes : NULL, error);
    if (plan->command) {
        summary_start(outpost->job, plan->command, getpid(), allocation);
        outpost->job->start_unix_s = (double)meter->header.origin.unix_ns / 1e9;
        part_writer_describe_job(meter->writer, outpost->job);
    }
    outpost->look_due_us = MIN_LOOK_US;
    return 0;
}

/* The run has merged without this part, and left some process behind. */
static bool is_forsaken(struct outpost *outpost, int64_t age_us)
{
    int64_t wait_us = age_us / LOOKS_PER_AGE;

    if (age_us < outpost->look_due_us)
        return false;
    outpost->look_due_us = age_us + (wait_us < MIN_LOOK_US   ? MIN_LOOK_US
                                     : wait_us > MAX_LOOK_US ? MAX_LOOK_US
                                                             : wait_us);
    return access(part_writer_path(outpost->meter.writer), F_OK) < 0 && errno == ENOENT;
}

static void follow_members(struct outpost *outpost)
{
    struct meter *meter = &outpost->meter;
    /* What a task leaves behind is killed with its step, and would take the part's end with it. */
    struct door_host host = {meter->sampler, outpost->preload.workspace.path,
                             outpost->plan->trace_limit_bytes > 0, !*task_of_slurm_step().launch};
    struct pollfd visit = {.fd = door_fd(outpost->door), .events = POLLIN};
    struct error error;

    /* The header comes first: the head waits only for parts that it can read. */
    meter_flush(meter, &error);
    for (;;) {
        door_serve(outpost->door, &host);
        struct door_census census = door_census(outpost->door);
        bool empty = census.present == 0,
             all_came = census.joined >= outpost->plan->expected_members;
        int64_t age_us = meter_age_us(meter);
        if (empty ? age_us > LATECOMER_US || all_came : is_forsaken(outpost, age_us))
            return;
        if (!empty)
            door_release_leavers(outpost->door);

        int64_t due_us = meter_work(meter);
        meter_flush(meter, &error);
        int64_t wait_us = door_limit_wait_us(outpost->door, due_us - meter_age_us(meter));
        wait_us = empty && wait_us > LATECOMER_POLL_US ? LATECOMER_POLL_US : wait_us;
        ppoll(&visit, 1, &(struct timespec){wait_us / 1000000, wait_us % 1000000 * 1000}, NULL);
    }
}

struct door *outpost_record(int listener, const struct outpost_plan *plan,
                            const struct allocation *allocation, struct door_reply *reply)
{
    struct outpost outpost = {.plan = plan};
    struct error error;

    *reply = (struct door_reply){.answer = DOOR_LEFT};
    if (start(&outpost, allocation, &error) < 0) {
        outpost_refuse(reply, &error);
        door_turn_away(listener, reply);
    } else if ((outpost.door = door_create(listener))) {
        follow_members(&outpost);
        door_shut(outpost.door);
        if (meter_end(&outpost.meter, outpost.job, door_census(outpost.door).status, &error) < 0)
            tell(reply, "is recorded in part", &error);
    }
    workspace_remove(&outpost.preload.workspace);
    /* NFS shows other nodes a file's end only once it is closed. */
    meter_release(&outpost.meter);
    job_destroy(outpost.job);
    return outpost.door;
}

/* Names the node in `host` where the scheduler's name is absent, or is the head's: a launcher may
 * have brought that along. False if the node is the head, which has a recorder already. */
static bool name_node(struct allocation *allocation, const struct invitation *invitation,
                      char host[256])
{
    if (!allocation->node || strcmp(allocation->node, invitation->head_node) == 0) {
        gethostname(host, 255);
        /* A scheduler knows its nodes by their short names. */
        if (*invitation->job_id && !strchr(invitation->head_node, '.'))
            host[strcspn(host, ".")] = '\0';
        allocation->node = host;
    }
    return strcmp(allocation->node, invitation->head_node) != 0;
}

int outpost_main(void)
{
    struct allocation allocation = scheduler_allocation();
    struct door_reply reply = {.answer = DOOR_REFUSED};
    struct invitation invitation;
    struct error error;
    char host[256] = "";

    if (invitation_import(&invitation, &error) < 0) {
        error_print(&error);
        door_turn_away(STDIN_FILENO, &reply);
        return EXIT_FAILURE;
    }
    outpost_detach();
    /* A job that was submitted from inside the run has its environment too. */
    bool other_job =
        *invitation.job_id && allocation.id && strcmp(allocation.id, invitation.job_id) != 0;
    if (other_job || !name_node(&allocation, &invitation, host)) {
        door_turn_away(STDIN_FILENO, &reply);
        return EXIT_SUCCESS;
    }
    struct outpost_plan plan = {
        .run_id = invitation.run_id,
        .parts_folder = invitation.parts_folder,
        .interval_s = invitation.interval_s,
        .probe = true,
        .trace_limit_bytes = invitation.trace_limit_bytes,
        .skip = invitation.skip,
        .expected_members = task_of_slurm_step().local_count,
    };
    struct door *door = outpost_record(STDIN_FILENO, &plan, &allocation, &reply);
    door_destroy(door, &reply);
    return door ? EXIT_SUCCESS : EXIT_FAILURE;
}
