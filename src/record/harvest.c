#include "record/harvest.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/hash.h"
#include "record/heat.h"
#include "record/mounts.h"
#include "record/mpi_harvest.h"
#include "record/pace.h"
#include "record/pool.h"
#include "record/roster.h"

enum {
    /* Traces fill fast, and each finished process holds some of the node's memory until a poll. */
    TRACE_POLL_US = 25000,
    BUSY_POLL_US = 100000,
    QUIET_POLL_US = 1000000,
    /* Living processes' records may lag by 1% of the job's age, and take 1% of a core. */
    MIN_SNAPSHOT_US = 1000000,
    MAX_SNAPSHOT_US = 60000000,
    SNAPSHOTS_PER_AGE = 100,
    SNAPSHOT_COST_RATIO = 100,
    /* After this many, the records of short processes outside MPI are pooled. */
    SEPARATE_PROCESSES = 1000,
};

/* A process outside MPI that ends sooner has no heat, and its records wait for its end. */
static const double LASTING_S = 0.5;

struct watched {
    struct probe_reader *reader;
    struct probe_identity identity;
    struct probe_totals totals;
    struct probe_losses losses;
    double polled_s;
    bool measured, changed;
    struct roster roster;
    struct heat *heat;
    uint32_t heat_number;
    struct mpi_watch *mpi;
    UT_hash_handle hh;
    char name[];
};

struct harvest {
    struct harvest_options options;
    DIR *folder;
    struct io_writer *writer;
    struct mpi_harvest mpi;
    struct pool pool;
    struct exits exits;
    struct watched *processes;
    struct probe_timeline timeline;
    int64_t age_us, due_us, snapshot_due_us;
    bool has_newcomers; /* since the last poll */

    uint32_t last_number;
    int64_t finished_processes;
    struct harvest_sums sums;
    int64_t ranks, lost_events, uncounted_calls, lost_files;
    uint32_t mounts_checksum;
};

/* One pass over a process's records. */
struct taking {
    struct harvest *harvest;
    struct watched *process;
    bool is_final, pooled;
};

struct harvest *harvest_create(struct part_writer *part, const struct harvest_options *options)
{
    struct harvest *harvest = calloc(1, sizeof(*harvest));

    if (!harvest)
        return NULL;
    int fd = openat(options->folder_fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && !(harvest->folder = fdopendir(fd)))
        close(fd);
    if (!harvest->folder ||
        !(harvest->writer = io_writer_create(part, options->trace_limit_bytes)) ||
        !(harvest->mpi.writer = mpi_writer_create(part, harvest->writer, options->trace))) {
        harvest_destroy(harvest);
        return NULL;
    }
    harvest->options = *options;
    harvest->timeline.anchor = options->origin;
    harvest->mpi.timeline = &harvest->timeline;
    harvest->mpi.folder_fd = options->folder_fd;
    harvest->pool = (struct pool){.writer = harvest->writer, .last_number = &harvest->last_number};
    harvest->due_us = options->trace ? TRACE_POLL_US : BUSY_POLL_US;
    harvest->snapshot_due_us = llround(LASTING_S * 1e6);
    mounts_write(harvest->writer, &harvest->mounts_checksum);
    return harvest;
}

static void forget(struct harvest *harvest, struct watched *process,
                   void (*end_reader)(struct probe_reader *))
{
    HASH_DEL(harvest->processes, process);
    mpi_harvest_forget(process->mpi);
    end_reader(process->reader);
    free(process->roster.entries);
    free(process->heat);
    free(process);
}

void harvest_destroy(struct harvest *harvest)
{
    if (!harvest)
        return;
    while (harvest->processes)
        forget(harvest, harvest->processes, probe_reader_close);
    if (harvest->folder)
        closedir(harvest->folder);
    pool_release(&harvest->pool);
    mpi_harvest_release(&harvest->mpi);
    io_writer_destroy(harvest->writer);
    free(harvest);
}

/* The cycle counter's rate is taken over the whole job, so its error does not grow with time. */
static void read_clocks(struct harvest *harvest)
{
    struct anchor now = anchor_now(), origin = harvest->options.origin;
    int64_t age_ns = now.monotonic_ns - origin.monotonic_ns;

    harvest->age_us = age_ns / 1000;
    harvest->timeline = (struct probe_timeline){
        now, (double)age_ns / 1e9, (double)(now.cycles - origin.cycles) / (double)age_ns * 1e9};
}

static double started_s(const struct harvest *harvest, const struct watched *process)
{
    return fmax((double)(process->identity.started_ns - harvest->options.origin.monotonic_ns) / 1e9,
                0);
}

static bool matters(const struct harvest *harvest, const struct watched *process)
{
    return process->identity.rank != IO_NO_RANK ||
           process->polled_s - started_s(harvest, process) >= LASTING_S;
}

static int take_file_cb(void *context, const struct io_file *file, struct error *error)
{
    const struct taking *taking = context;
    struct harvest *harvest = taking->harvest;
    struct roster_entry *entry = roster_find(&taking->process->roster, file, !taking->is_final);

    if (taking->pooled) {
        pool_add(&harvest->pool, file);
    } else if (taking->is_final) {
        io_writer_add_file(harvest->writer, entry ? entry->number : ++harvest->last_number, file);
    } else if (!entry) {
        return error_no_memory(error);
    } else if (!entry->number || entry->fingerprint != roster_fingerprint(file)) {
        entry->number = entry->number ? entry->number : ++harvest->last_number;
        entry->fingerprint = roster_fingerprint(file);
        io_writer_add_file(harvest->writer, entry->number, file);
    }
    return 0;
}

static void take_records(struct harvest *harvest, struct watched *process, bool is_final)
{
    bool stands_alone = matters(harvest, process) || process->roster.count;
    struct taking taking = {harvest, process, is_final,
                            !stands_alone && harvest->finished_processes >= SEPARATE_PROCESSES};
    struct io_visitor visitor = {.file = take_file_cb, .context = &taking};
    struct error error;

    if (probe_reader_files(process->reader, &harvest->timeline, &visitor, &error) < 0 && is_final)
        harvest->lost_files++;
    process->changed = false;
    if (process->heat && stands_alone) {
        struct io_process whose = {process->identity.rank, process->identity.pid, NULL};
        struct io_heat heat = heat_view(process->heat, whose);
        process->heat_number = process->heat_number ? process->heat_number : ++harvest->last_number;
        io_writer_add_heat(harvest->writer, process->heat_number, &heat);
    }
}

static int take_operation_cb(void *context, const struct io_operation *operation,
                             struct error *error)
{
    (void)error;
    io_writer_add_operation(context, operation);
    return 0;
}

/* Raises a process's figure, and the sum of all with it. Gives the rise. Only damaged files could
 * take a sum to its bound. */
static int64_t catch_up(int64_t *own, int64_t *sum, int64_t now)
{
    int64_t gain = now > *own ? now - *own : 0;

    *own += gain;
    *sum += *sum < INT64_MAX / 4 ? gain : 0;
    return gain;
}

static void read_totals(struct harvest *harvest, struct watched *process)
{
    struct probe_totals now = probe_reader_totals(process->reader, &harvest->timeline);
    struct probe_totals *own = &process->totals, *sums = &harvest->sums.totals;
    int64_t read_bytes = catch_up(&own->read_bytes, &sums->read_bytes, now.read_bytes);
    int64_t written_bytes = catch_up(&own->written_bytes, &sums->written_bytes, now.written_bytes);
    int64_t meta_calls = catch_up(&own->meta_calls, &sums->meta_calls, now.meta_calls);
    double io_s = fmax(now.io_s - own->io_s, 0), now_s = harvest->timeline.anchor_s;

    own->io_s += io_s;
    sums->io_s += io_s;
    sums->busiest_thread_s += now.busiest_thread_s - own->busiest_thread_s;
    own->busiest_thread_s = now.busiest_thread_s;
    process->changed |= read_bytes || written_bytes || meta_calls || io_s > 0;
    if ((read_bytes || written_bytes) &&
        (process->heat || (process->heat = calloc(1, sizeof(*process->heat)))))
        heat_add(process->heat, fmax(process->polled_s, started_s(harvest, process)), now_s,
                 read_bytes, written_bytes);
}

static void read_losses(struct harvest *harvest, struct watched *process)
{
    struct probe_losses now = probe_reader_losses(process->reader), *own = &process->losses;

    catch_up(&own->dropped_operations, &harvest->lost_events, now.dropped_operations);
    if (!now.unmeasured) /* which has a warning of its own */
        catch_up(&own->uncounted_calls, &harvest->uncounted_calls, now.uncounted_calls);
    harvest->sums.unmeasured_processes += now.unmeasured && !own->unmeasured;
    own->unmeasured |= now.unmeasured;
    if (!process->measured && !own->unmeasured && process->identity.started_ns) {
        process->measured = true;
        harvest->sums.measured_processes++;
    }
}

static void poll_process(struct harvest *harvest, struct watched *process, bool is_last)
{
    struct io_visitor tracer = {.operation = take_operation_cb, .context = harvest->writer};
    bool gone = probe_reader_is_gone(process->reader);
    struct error error;

    process->identity = probe_reader_identity(process->reader);
    if (process->identity.rank >= harvest->ranks)
        harvest->ranks = (int64_t)process->identity.rank + 1;
    read_totals(harvest, process);
    if (harvest->options.trace)
        probe_reader_drain(process->reader, &harvest->timeline, &tracer, &error);
    mpi_harvest_poll(&harvest->mpi, &process->mpi, process->reader, gone || is_last);
    if (!gone)
        process->polled_s = harvest->timeline.anchor_s;
    if (gone || is_last)
        take_records(harvest, process, true);
    read_losses(harvest, process);
    if (gone || is_last) {
        const struct probe_exit *exit = gone ? probe_reader_exit(process->reader) : NULL;
        if (exit)
            exits_add(&harvest->exits, exit);
        harvest->finished_processes++;
        forget(harvest, process, probe_reader_remove);
    }
}

/* NULL if it cannot be opened now, for lack of descriptors perhaps: the next poll tries again. */
static struct watched *watch(struct harvest *harvest, const char *name)
{
    size_t length = strlen(name);
    struct watched *process = calloc(1, sizeof(*process) + length + 1);
    struct error error;

    harvest->has_newcomers = true;
    if (process &&
        (process->reader = probe_reader_open(harvest->options.folder_fd, name, &error))) {
        memcpy(process->name, name, length);
        HASH_ADD_KEYPTR(hh, harvest->processes, process->name, length, process);
        if (HASH_ADDED(process))
            return process;
        probe_reader_close(process->reader);
    }
    free(process);
    return NULL;
}

static void poll_all(struct harvest *harvest, bool is_last)
{
    struct watched *process, *next;

    read_clocks(harvest);
    HASH_ITER (hh, harvest->processes, process, next)
        poll_process(harvest, process, is_last);
    rewinddir(harvest->folder);
    for (struct dirent *entry; (entry = readdir(harvest->folder));) {
        HASH_FIND_STR(harvest->processes, entry->d_name, process);
        if (process || !probe_pid_in_name(entry->d_name))
            continue;
        if ((process = watch(harvest, entry->d_name)))
            poll_process(harvest, process, is_last);
    }
    mpi_harvest_end_poll(&harvest->mpi);
    harvest->sums.mpi_s = harvest->mpi.inside_s;
}

static void take_snapshots(struct harvest *harvest)
{
    int64_t before_us = pace_own_cpu_us(), wait_us = harvest->age_us / SNAPSHOTS_PER_AGE;

    for (struct watched *process = harvest->processes; process; process = process->hh.next) {
        if (process->changed && matters(harvest, process))
            take_records(harvest, process, false);
        mpi_harvest_snapshot(process->mpi);
    }
    pool_flush(&harvest->pool);

    int64_t affordable_us = (pace_own_cpu_us() - before_us) * SNAPSHOT_COST_RATIO;
    wait_us = wait_us < MIN_SNAPSHOT_US   ? MIN_SNAPSHOT_US
              : wait_us > MAX_SNAPSHOT_US ? MAX_SNAPSHOT_US
                                          : wait_us;
    harvest->snapshot_due_us =
        harvest->age_us + (affordable_us > wait_us ? affordable_us : wait_us);
}

void harvest_poll(struct harvest *harvest)
{
    poll_all(harvest, false);
    if (harvest->age_us >= harvest->snapshot_due_us)
        take_snapshots(harvest);
    harvest->due_us = harvest->age_us + (harvest->options.trace   ? TRACE_POLL_US
                                         : harvest->has_newcomers ? BUSY_POLL_US
                                                                  : QUIET_POLL_US);
    harvest->has_newcomers = false;
}

void harvest_finish(struct harvest *harvest)
{
    poll_all(harvest, true);
    pool_flush(&harvest->pool);
    /* An automounter adds a file system only when the job first uses it. */
    mounts_write(harvest->writer, &harvest->mounts_checksum);
}

int64_t harvest_due_us(const struct harvest *harvest)
{
    return harvest->due_us;
}

const struct harvest_sums *harvest_sums(const struct harvest *harvest)
{
    return &harvest->sums;
}

const struct exits *harvest_exits(const struct harvest *harvest)
{
    return &harvest->exits;
}

/* This costs far less than what the caller would do next, which is to read the process's maps. */
static void watch_files_of(struct harvest *harvest, pid_t pid)
{
    struct watched *process;

    rewinddir(harvest->folder);
    for (struct dirent *entry; (entry = readdir(harvest->folder));) {
        if (probe_pid_in_name(entry->d_name) != pid)
            continue;
        HASH_FIND_STR(harvest->processes, entry->d_name, process);
        if (!process && (process = watch(harvest, entry->d_name)))
            process->identity.pid = pid;
    }
}

static enum probe_presence known_presence(const struct harvest *harvest, pid_t pid)
{
    for (const struct watched *process = harvest->processes; process; process = process->hh.next)
        if (process->identity.pid == pid && !probe_reader_is_gone(process->reader))
            return process->losses.unmeasured ? PROBE_ABSENT : PROBE_PRESENT;
    return PROBE_UNKNOWN;
}

enum probe_presence harvest_presence(struct harvest *harvest, pid_t pid)
{
    enum probe_presence presence = known_presence(harvest, pid);

    if (presence != PROBE_UNKNOWN)
        return presence;
    watch_files_of(harvest, pid);
    return known_presence(harvest, pid);
}

static void note_thread_cb(void *context, pid_t thread, double io_s)
{
    crew_note_io(context, thread, io_s);
}

void harvest_note_threads(struct harvest *harvest, struct crew *crew)
{
    for (struct watched *process = harvest->processes; process; process = process->hh.next)
        probe_reader_each_thread(process->reader, &harvest->timeline, note_thread_cb, crew);
}

void harvest_flush(struct harvest *harvest, struct io_status status)
{
    status.traced = harvest->options.trace;
    status.ranks = harvest->ranks;
    status.lost_events = harvest->lost_events;
    status.lost_files = harvest->lost_files;
    status.uncounted_calls = harvest->uncounted_calls;
    status.side_threads_ms =
        llround(1e3 * (harvest->sums.totals.io_s - harvest->sums.totals.busiest_thread_s));
    io_writer_flush(harvest->writer, &status);
    mpi_writer_flush(harvest->mpi.writer);
}
