#include "record/companion.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "record/gathering.h"
#include "record/log_name.h"
#include "record/outpost.h"
#include "record/summary.h"
#include "record/variable.h"
#include "store/parts.h"

#define RANKS_PREFIX "ranks-"

enum {
    /* How long after its start a companion waits for its node's ranks to begin, and for those of
     * other nodes. Ranks that start MPI have all begun before any of them ends. */
    OWN_LATECOMER_US = 1000000,
    LATECOMER_US = 5000000,
    LATECOMER_POLL_US = 10000,
    /* Programs that follow one another in a launch have the same key. */
    MAX_TURNS = 100,
};

struct companion {
    const struct companion_options *options;
    struct log_request log;
    char run_id[24];
    struct task task;
    size_t announced_ranks;
    mode_t given_umask;
    char *folder;

    struct allocation allocation;
    struct gathering gathering;
    struct workspace workspace;
    struct meter meter;
    struct door *door;
    struct job *job;
};

static int read_request(struct companion *companion, struct error *error)
{
    struct task step = task_of_slurm_step(), *task = &companion->task;
    int kind, is_shared, pid;
    unsigned long long key;

    if (sscanf(companion->options->request, COMPANION_FORMAT, &kind, &key, &is_shared, &pid) != 4)
        return error_set(error, "the library is of another version of Sonde");
    snprintf(companion->run_id, sizeof(companion->run_id), "%016llx", key);
    companion->log = (struct log_request){.kind = (enum companion_kind)kind,
                                          .is_shared = is_shared,
                                          .command = companion->options->command,
                                          .pid = pid,
                                          .write = companion->options->write_log};
    *task = (struct task){"", 1, 1, 1};
    if (is_shared) {
        task->count =
            variable_count("OMPI_COMM_WORLD_SIZE", variable_count("PMI_SIZE", step.count));
        task->local_count = variable_count("OMPI_COMM_WORLD_LOCAL_SIZE",
                                           variable_count("MPI_LOCALNRANKS", step.local_count));
    }
    return 0;
}

/* Finds the other nodes in a folder beside the log. */
static int gather(struct companion *companion, struct error *error)
{
    bool is_darshan = companion->log.kind == COMPANION_DARSHAN;
    enum gathering_result result = GATHERING_OVER;
    struct buffer name = {0};

    if (!(companion->folder = is_darshan ? log_name_folder(error) : log_name_mpe_folder(error)))
        return -1;
    for (int turn = 1; result == GATHERING_OVER && turn <= MAX_TURNS; turn++) {
        buffer_clear(&name);
        buffer_printf(&name, "%s/%s-%s-%d", companion->folder, is_darshan ? "darshan" : "mpe",
                      companion->run_id, turn);
        gathering_release(&companion->gathering);
        result = gathering_join(&companion->gathering, companion->run_id, &companion->task,
                                &(struct run_options){.output = buffer_text(&name)}, NULL, error);
    }
    buffer_release(&name);
    companion->log.folder = companion->folder;
    companion->log.parts_path = companion->gathering.destination.parts_path;
    return result == GATHERING_JOINED ? 0 : -1;
}

static int start(struct companion *companion, struct error *error)
{
    const struct companion_options *options = companion->options;
    struct meter *meter = &companion->meter;
    struct job *job = companion->job = job_create();

    if (!job)
        return error_no_memory(error);
    if (workspace_create(&companion->workspace, error) < 0 ||
        meter_join(meter, companion->log.parts_path, companion->run_id, companion->gathering.leads,
                   &companion->allocation, 0, error) < 0)
        return -1;

    struct harvest_options probes = {.folder_fd = companion->workspace.fd,
                                     .trace = options->trace,
                                     .trace_limit_bytes = options->trace_limit_bytes};
    meter_start_unsampled(meter, &probes);
    if (!meter->traffic.harvest)
        return error_no_memory(error);
    summary_start(job, options->command, companion->log.pid, &companion->allocation);
    job->start_unix_s = (double)meter->header.origin.unix_ns / 1e9;
    part_writer_describe_job(meter->writer, job);
    log_note_write(companion->workspace.path, COMPANION_PARTS_NOTE, companion->log.parts_path);
    return 0;
}

/* Tells the other nodes, in the name of an empty file, how many more ranks have begun here. */
static void announce_ranks(struct companion *companion)
{
    size_t joined = door_census(companion->door).joined;
    struct buffer path = {0};

    if (!companion->log.is_shared || joined == companion->announced_ranks)
        return;
    buffer_printf(&path, "%s/" RANKS_PREFIX "%zu-%s-XXXXXX", companion->log.parts_path,
                  joined - companion->announced_ranks, companion->run_id);
    int fd = path.failed ? -1 : mkostemp(path.data, O_CLOEXEC);
    if (fd >= 0)
        close(fd);
    companion->announced_ranks = joined;
    buffer_release(&path);
}

static size_t count_ranks(const struct companion *companion)
{
    DIR *entries = companion->log.is_shared ? opendir(companion->log.parts_path) : NULL;
    size_t count = 0;

    if (!entries)
        return companion->task.count;
    for (struct dirent *entry; (entry = readdir(entries));)
        if (text_starts_with(entry->d_name, RANKS_PREFIX))
            count += strtoul(entry->d_name + strlen(RANKS_PREFIX), NULL, 10);
    closedir(entries);
    return count;
}

static void follow_members(struct companion *companion)
{
    struct meter *meter = &companion->meter;
    struct door_host host = {.folder = companion->workspace.path,
                             .trace = companion->options->trace};
    struct pollfd visit = {.fd = door_fd(companion->door), .events = POLLIN};
    struct error error;

    for (;;) {
        door_serve(companion->door, &host);
        struct door_census census = door_census(companion->door);
        bool all_came = census.joined >= companion->task.local_count;
        if (!census.present && (all_came || meter_age_us(meter) > OWN_LATECOMER_US))
            return;
        if (census.present)
            door_release_leavers(companion->door);
        if (all_came)
            announce_ranks(companion);

        int64_t due_us = meter_work(meter);
        meter_flush(meter, &error);
        int64_t wait_us = door_limit_wait_us(companion->door, due_us - meter_age_us(meter));
        wait_us = !census.present && wait_us > LATECOMER_POLL_US ? LATECOMER_POLL_US : wait_us;
        ppoll(&visit, 1, &(struct timespec){wait_us / 1000000, wait_us % 1000000 * 1000}, NULL);
    }
}

/* Gives what the log is to be made of, if this node turns out to be the last. */
static const char *end_part(struct companion *companion, struct buffer *warnings)
{
    struct part_writer *writer = companion->meter.writer;
    struct error error;

    /* Only its parent learns how a process ended, and neither log has a place for it. */
    int status = meter_end(&companion->meter, companion->job, 0, &error);
    if (status == 0 && part_writer_is_whole(writer))
        return companion->log.parts_path;
    bool is_alone =
        companion->announced_ranks >= companion->task.count || !companion->log.is_shared;
    const char *rescued = is_alone ? part_writer_rescue(writer) : NULL;
    if (rescued)
        return rescued;
    log_warn_line(warnings, "the log lacks some of %s: %s", companion->meter.header.node,
                  status < 0 ? error.text : "its part was removed");
    return companion->log.parts_path;
}

static void finish(struct companion *companion, struct buffer *warnings)
{
    struct log_request *log = &companion->log;
    struct meter *meter = &companion->meter;

    door_shut(companion->door);
    announce_ranks(companion);
    log->input = end_part(companion, warnings);
    log->notes_path = companion->workspace.path;
    log_hand_on_name(log);
    while (meter_age_us(meter) < LATECOMER_US && count_ranks(companion) < companion->task.count)
        usleep(LATECOMER_POLL_US);
    /* NFS shows other nodes a file's end only once it is closed. */
    if (log->input == log->parts_path) {
        meter_release(meter);
        *meter = (struct meter){0};
    }
    /* Where the folder has been removed, there may still be a copy in memory. */
    if (!gathering_leave(&companion->gathering) && log->input == log->parts_path)
        return;
    log->ranks = count_ranks(companion);
    log->launched_ranks = companion->task.count;
    umask(companion->given_umask);
    log_write(log, warnings);
}

static void refuse(struct companion *companion, bool has_gathered, const struct error *error,
                   struct buffer *warnings)
{
    log_warn_line(warnings, "no %s log: %s",
                  companion->log.kind == COMPANION_DARSHAN ? "Darshan" : "MPE", error->text);
    if (companion->meter.writer)
        unlink(part_writer_path(companion->meter.writer));
    /* Other nodes' parts stay, if they have left already. */
    if (has_gathered && gathering_leave(&companion->gathering))
        rmdir(companion->log.parts_path);
}

int companion_run(const struct companion_options *options)
{
    /* A log tells of a user's files, in a folder that all users may share. */
    struct companion companion = {
        .options = options, .allocation = scheduler_allocation(), .given_umask = umask(077)};
    struct door_reply reply = {.answer = DOOR_REFUSED};
    struct buffer warnings = {0};
    struct error error;

    outpost_detach();
    /* A launcher brings along the scheduler's name for its own node. */
    companion.allocation.node = NULL;
    bool has_gathered = read_request(&companion, &error) == 0 && gather(&companion, &error) == 0;
    if (!has_gathered || start(&companion, &error) < 0) {
        refuse(&companion, has_gathered, &error, &warnings);
    } else if ((companion.door = door_create(STDIN_FILENO))) {
        follow_members(&companion);
        finish(&companion, &warnings);
        reply.answer = DOOR_LEFT;
    }
    workspace_remove(&companion.workspace);
    snprintf(reply.text, sizeof(reply.text), "%s", buffer_text(&warnings));
    if (companion.door)
        door_destroy(companion.door, &reply);
    else
        door_turn_away(STDIN_FILENO, &reply);
    meter_release(&companion.meter);
    gathering_release(&companion.gathering);
    job_destroy(companion.job);
    buffer_release(&warnings);
    free(companion.folder);
    return companion.door ? EXIT_SUCCESS : EXIT_FAILURE;
}
