#include "agent/job_meter.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/moment.h"
#include "base/text.h"
#include "collect/scan.h"

/* A process can join without being new, as one does that pam_slurm_adopt takes in. */
static const int64_t LIST_EVERY_NS = 60 * SECOND_NS, LIST_QUIET_EVERY_NS = 600 * SECOND_NS;
/* Two readings of a running process's CPU time can lie a tick apart. */
static const int64_t UNKNOWN_CPU_NS = 12 * MILLISECOND_NS;
/* Slurm's own processes go on in a suspended job, but use less than this. */
static const double QUIET_CORES = 0.02;
/* Version 1 writes "no limit" as a number near 2^63. */
static const double NO_LIMIT_BYTES = 0x1p59;

/* Coarser than those of `sonde run`, since a server keeps a whole cluster's. */
static const struct {
    enum metric_id metric;
    enum series_kind kind;
    double quantum;
    bool core_seconds;
} rows[JOB_VALUE_COUNT] = {
    [VALUE_CPU_USER] = {METRIC_CPU_USER, SERIES_COUNTER, 1e-3, true},
    [VALUE_CPU_SYSTEM] = {METRIC_CPU_SYSTEM, SERIES_COUNTER, 1e-3, true},
    [VALUE_CPU_IOWAIT] = {METRIC_CPU_IOWAIT, SERIES_COUNTER, 1e-3, true},
    [VALUE_CPU_THROTTLED] = {METRIC_CPU_THROTTLED, SERIES_COUNTER, 0.1, false},
    [VALUE_LOAD] = {METRIC_LOAD, SERIES_COUNTER, 1e-3, false},
    [VALUE_THREADS] = {METRIC_THREADS, SERIES_TRAILING, 1, false},
    [VALUE_CONTEXT_SWITCHES] = {METRIC_CONTEXT_SWITCHES, SERIES_COUNTER, 1, false},
    [VALUE_MEMORY_USED] = {METRIC_MEMORY_USED, SERIES_TRAILING, 65536, false},
    [VALUE_SWAP] = {METRIC_SWAP, SERIES_TRAILING, 65536, false},
    [VALUE_PAGE_FAULTS] = {METRIC_PAGE_FAULTS, SERIES_COUNTER, 1, false},
    [VALUE_MAJOR_FAULTS] = {METRIC_MAJOR_FAULTS, SERIES_COUNTER, 1, false},
    [VALUE_IO_READ] = {METRIC_IO_READ, SERIES_COUNTER, 1024, false},
    [VALUE_IO_WRITE] = {METRIC_IO_WRITE, SERIES_COUNTER, 1024, false},
    [VALUE_DISK_READ] = {METRIC_DISK_READ, SERIES_COUNTER, 4096, false},
    [VALUE_DISK_WRITE] = {METRIC_DISK_WRITE, SERIES_COUNTER, 4096, false},
};

void job_meter_channels(struct channel channels[JOB_VALUE_COUNT], double cores)
{
    for (int i = 0; i < JOB_VALUE_COUNT; i++)
        channels[i] = (struct channel){.name = metric_catalogue[rows[i].metric].name,
                                       .scope = SERIES_JOB,
                                       .kind = rows[i].kind,
                                       .factor = rows[i].core_seconds ? 100 / cores : 1,
                                       .quantum = rows[i].quantum};
}

int job_meter_open(struct job_meter *meter, const struct finder *finder, struct census *census,
                   const struct place *place)
{
    *meter = (struct job_meter){
        .finder = finder, .census = census, .path = strdup(place->path), .home = place->hierarchy};
    members_open(&meter->members, census);
    return meter->path ? 0 : -1;
}

void job_meter_close(struct job_meter *meter)
{
    if (!meter->census)
        return;
    struct root *root = meter->census->root;
    root_release(root, &meter->usage_file);
    root_release(root, &meter->cpu_file);
    root_release(root, &meter->quota_file);
    root_release(root, &meter->memory_file);
    root_release(root, &meter->swap_file);
    members_close(&meter->members, meter->census);
    free(meter->path);
    *meter = (struct job_meter){0};
}

static bool is_unified(const struct job_meter *meter)
{
    return meter->home == HIERARCHY_UNIFIED;
}

/* The file `name` of version 2, or else `old_name` of a controller of version 1. */
static const char *read_file(const struct job_meter *meter, struct kept_file *kept,
                             const char *name, enum hierarchy controller, const char *old_name)
{
    const char *mount = meter->finder->mounts[is_unified(meter) ? HIERARCHY_UNIFIED : controller];
    const char *file = is_unified(meter) ? name : old_name;

    return mount && file ? root_read(meter->census->root, kept, "%s%s/%s", mount, meter->path, file)
                         : NULL;
}

static void list_members(struct job_meter *meter)
{
    char folder[PATH_MAX];

    snprintf(folder, sizeof(folder), "%s%s", meter->finder->mounts[meter->home], meter->path);
    members_list(&meter->members, meter->census, folder);
}

void job_meter_look(struct job_meter *meter)
{
    list_members(meter);
    members_update(&meter->members, meter->census);
}

static bool read_cgroup_cpu(struct job_meter *meter, int64_t *all_ns, int64_t *system_ns)
{
    const char *text =
        read_file(meter, &meter->cpu_file, "cpu.stat", HIERARCHY_CPUACCT, "cpuacct.stat");
    double all, system;

    if (is_unified(meter)) {
        all = number_or_nan(scan_value(text, "usage_usec ")) * 1000;
        system = number_or_nan(scan_value(text, "system_usec ")) * 1000;
    } else {
        system = number_or_nan(scan_value(text, "system ")) * (double)meter->census->root->tick_ns;
        text = read_file(meter, &meter->usage_file, NULL, HIERARCHY_CPUACCT, "cpuacct.usage");
        all = number_or_nan(scan_field(text, 0));
    }
    if (!(all + system < 0x1p62))
        return false;
    *all_ns = (int64_t)all;
    *system_ns = (int64_t)system;
    return true;
}

/* Leaves the values alone, and gives false, where the cgroup has no such figures. */
static bool read_cgroup_memory(struct job_meter *meter, double *values)
{
    bool unified = is_unified(meter);
    const char *text =
        read_file(meter, &meter->memory_file, "memory.stat", HIERARCHY_MEMORY, "memory.stat");
    int64_t anonymous = scan_value(text, unified ? "anon " : "total_rss ");
    int64_t shared = scan_value(text, unified ? "shmem " : "total_shmem ");
    double major = number_or_nan(scan_value(text, unified ? "pgmajfault " : "total_pgmajfault "));

    if (anonymous < 0)
        return false;
    values[VALUE_MEMORY_USED] = (double)(anonymous + larger(shared, 0));
    values[VALUE_MAJOR_FAULTS] = major;
    values[VALUE_PAGE_FAULTS] =
        number_or_nan(scan_value(text, unified ? "pgfault " : "total_pgfault ")) - major;
    if (!unified)
        values[VALUE_SWAP] = number_or_nan(scan_value(text, "total_swap "));
    else if (meter->has_swap)
        values[VALUE_SWAP] = number_or_nan(scan_field(
            read_file(meter, &meter->swap_file, "memory.swap.current", HIERARCHY_MEMORY, NULL), 0));
    return true;
}

static const char *read_cpuset(const struct job_meter *meter)
{
    return read_file(meter, NULL, "cpuset.cpus.effective", HIERARCHY_CPUSET, "cpuset.cpus");
}

bool job_meter_cpus(const struct job_meter *meter, struct cpu_list *cpus)
{
    *cpus = (struct cpu_list){0};
    return cpu_list_add(cpus, read_cpuset(meter));
}

static void survey_cpuset(struct job_meter *meter)
{
    const char *text = read_cpuset(meter);
    uint32_t checksum =
        bytes_checksum(1, (struct bytes){(const uint8_t *)text, text ? strlen(text) : 0, false});
    struct cpu_list cpus = {0};

    if (text && checksum == meter->cpuset_checksum) /* the topology takes a file for each core */
        return;
    meter->cpuset_checksum = checksum;
    meter->limits.cpus = meter->limits.cores = NAN;
    if (!cpu_list_add(&cpus, text))
        return;
    meter->limits.cpus = 0;
    for (int word = 0; word < MAX_CPUS / 64; word++)
        meter->limits.cpus += __builtin_popcountll(cpus.bits[word]);
    meter->limits.cores = cpu_list_cores(meter->census->root, &cpus);
}

static void survey_quota(struct job_meter *meter)
{
    const char *text = read_file(meter, NULL, "cpu.max", HIERARCHY_CPU, "cpu.cfs_quota_us");
    int64_t quota_us = scan_field(text, 0), period_us = scan_field(text, 1);

    if (quota_us > 0 && !is_unified(meter))
        period_us = scan_field(read_file(meter, NULL, NULL, HIERARCHY_CPU, "cpu.cfs_period_us"), 0);
    meter->limits.quota_cores =
        quota_us > 0 && period_us > 0 ? (double)quota_us / (double)period_us : NAN;
    meter->quota_period_s = (double)period_us / 1e6;
}

static void count_oom_kills(struct job_meter *meter, int64_t now_ns)
{
    int64_t kills =
        scan_value(read_file(meter, NULL, "memory.events", HIERARCHY_MEMORY, "memory.oom_control"),
                   "oom_kill ");

    if (kills > meter->oom_kills) {
        meter->oom_kills = kills;
        meter->oom_ns = now_ns;
    }
}

void job_meter_survey(struct job_meter *meter)
{
    /* The sources stay the same once they have been read, or totals would jump. */
    if (!meter->last_ns) {
        double values[JOB_VALUE_COUNT];
        int64_t all_ns, system_ns;

        meter->has_cpu = read_cgroup_cpu(meter, &all_ns, &system_ns);
        meter->has_memory = read_cgroup_memory(meter, values);
        meter->has_swap = read_file(meter, NULL, "memory.swap.current", HIERARCHY_MEMORY, NULL);
        count_oom_kills(meter, 0);
    }
    double limit_bytes = number_or_nan(scan_field(
        read_file(meter, NULL, "memory.max", HIERARCHY_MEMORY, "memory.limit_in_bytes"), 0));
    meter->limits.memory_bytes = limit_bytes < NO_LIMIT_BYTES ? limit_bytes : NAN;
    survey_cpuset(meter);
    survey_quota(meter);
}

/* Listing a job's dozen cgroups costs more than all else. It is needless while the known processes
 * account for the cgroup's CPU time, or while the machine has made no process. A process is put
 * into its cgroup only after it is made, so that takes two listings. */
static bool needs_listing(struct job_meter *meter, int64_t now_ns, int64_t unknown_cpu_ns)
{
    const struct members *members = &meter->members;

    if (members->lost_one || !members->processes || !meter->listed_ns)
        return true;
    if (meter->has_cpu && unknown_cpu_ns - meter->unknown_cpu_ns < UNKNOWN_CPU_NS)
        return now_ns - meter->listed_ns >= LIST_QUIET_EVERY_NS;
    if (now_ns - meter->listed_ns >= LIST_EVERY_NS)
        return true;
    census_read_newest_pid(meter->census);
    return meter->census->newest_pid < 0 || meter->census->newest_pid != meter->newest_pids[1];
}

/* True if a process has ended. */
static bool follow_members(struct job_meter *meter, int64_t now_ns, int64_t cgroup_ns,
                           bool thorough)
{
    struct members *members = &meter->members;

    members_update(members, meter->census);
    bool lost_one = members->lost_one;
    if (!thorough && !needs_listing(meter, now_ns, cgroup_ns - members->totals[TALLY_CPU_NS]))
        return lost_one;

    unsigned known = HASH_COUNT(members->processes);
    census_read_newest_pid(meter->census);
    meter->newest_pids[1] = meter->newest_pids[0];
    meter->newest_pids[0] = meter->census->newest_pid;
    list_members(meter);
    if (HASH_COUNT(members->processes) > known)
        members_update(members, meter->census);
    meter->listed_ns = now_ns;
    meter->unknown_cpu_ns = cgroup_ns - members->totals[TALLY_CPU_NS];
    return lost_one || members->lost_one;
}

/* System time comes in coarser steps. It is paid out of what the whole gains, so that user time
 * never steps back and the two always add up. Gives that gain. */
static double split_cpu(struct job_meter *meter, int64_t all_ns, int64_t system_ns, double *values)
{
    int64_t gain_ns = larger(all_ns - meter->cpu_ns, 0);

    meter->cpu_ns += gain_ns;
    meter->system_ns += smaller(larger(system_ns - meter->system_ns, 0), gain_ns);
    values[VALUE_CPU_USER] = seconds_of(meter->cpu_ns - meter->system_ns);
    values[VALUE_CPU_SYSTEM] = seconds_of(meter->system_ns);
    return seconds_of(gain_ns);
}

/* One instant stands for the whole interval, as far as the interval's idle time can hold it. */
static double estimate_iowait(struct job_meter *meter, double cores, double interval_s,
                              double busy_s)
{
    const struct members *members = &meter->members;
    double room_s = cores * interval_s;
    double stalled =
        fmin((double)members->io_threads, fmax(cores - (double)members->running_threads, 0));
    double due_s = stalled * interval_s + meter->owed_s;
    double paid_s = fmin(due_s, fmax(room_s - busy_s, 0));

    meter->owed_s = fmin(due_s - paid_s, 2 * room_s);
    return meter->waited_s += paid_s;
}

/* Slurm suspends a job by freezing each of its steps. */
static bool has_frozen_step(const struct job_meter *meter)
{
    struct root *root = meter->census->root;
    bool unified = is_unified(meter), is_frozen = false;
    const char *mount = meter->finder->mounts[unified ? HIERARCHY_UNIFIED : HIERARCHY_FREEZER];
    struct listing listing;

    if (!mount)
        return false;
    listing_open(&listing, root, "%s%s", mount, meter->path);
    for (const char *step; !is_frozen && (step = listing_next(&listing));) {
        const char *state = listing.is_folder
                                ? root_read(root, NULL, "%s%s/%s/%s", mount, meter->path, step,
                                            unified ? "user/cgroup.freeze" : "freezer.state")
                                : NULL;
        is_frozen = state && text_starts_with(state, unified ? "1" : "FROZEN");
    }
    listing_close(&listing);
    return is_frozen;
}

/* To look costs a listing, so it is done only when a job falls quiet, or seems to wait for a disk
 * as one does that version 1 has frozen. */
static bool is_suspended(struct job_meter *meter, double interval_s, double busy_s)
{
    bool is_quiet = busy_s < QUIET_CORES * interval_s;
    bool is_stalled = meter->members.io_threads && !meter->members.running_threads;

    meter->is_suspended = (meter->is_suspended || is_stalled || (is_quiet && !meter->was_quiet)) &&
                          has_frozen_step(meter);
    meter->was_quiet = is_quiet;
    if (meter->is_suspended)
        meter->suspended_s += interval_s;
    return meter->is_suspended;
}

/* The kernel counts pipes and sockets with files. What was written without dirtying a file's page,
 * and was read at the same time, is taken to have gone from one process to another. */
static void count_file_bytes(struct job_meter *meter, double *values)
{
    const int64_t *totals = meter->members.totals;
    int64_t undirtying_bytes = totals[TALLY_WRITTEN_BYTES] - totals[TALLY_DISK_WRITTEN_BYTES];
    int64_t written_bytes = undirtying_bytes - meter->undirtying_bytes;
    int64_t read_bytes = totals[TALLY_READ_BYTES] - meter->read_bytes;

    if (written_bytes > 0 && read_bytes >= written_bytes / 2)
        meter->piped_bytes += written_bytes < read_bytes ? written_bytes : read_bytes;
    meter->undirtying_bytes = undirtying_bytes;
    meter->read_bytes = totals[TALLY_READ_BYTES];
    for (int tally = TALLY_FIRST_IO; tally < TALLY_COUNT; tally++)
        values[VALUE_IO_READ + tally - TALLY_FIRST_IO] = (double)totals[tally];
    values[VALUE_IO_READ] -= (double)meter->piped_bytes;
    values[VALUE_IO_WRITE] -= (double)meter->piped_bytes;
}

static void read_members(struct job_meter *meter, double interval_s, double *values)
{
    struct members *members = &meter->members;

    if (members->live_threads)
        values[VALUE_THREADS] = (double)members->live_threads;
    if (members->thread_totals.has_schedstat) {
        values[VALUE_LOAD] = seconds_of(meter->cpu_ns + members->thread_totals.queued_ns);
        values[VALUE_CONTEXT_SWITCHES] = (double)members->thread_totals.switches;
    }
    if (members->io_readable)
        count_file_bytes(meter, values);
    if (meter->has_memory)
        return;
    values[VALUE_MEMORY_USED] =
        members_measure_memory(members, meter->census, interval_s, &values[VALUE_SWAP]);
    values[VALUE_PAGE_FAULTS] = (double)members->totals[TALLY_MINOR_FAULTS];
    values[VALUE_MAJOR_FAULTS] = (double)members->totals[TALLY_MAJOR_FAULTS];
}

bool job_meter_read(struct job_meter *meter, int64_t now_ns, double cores, bool is_ending,
                    double values[JOB_VALUE_COUNT])
{
    const struct members *members = &meter->members;
    double interval_s = meter->last_ns ? seconds_of(now_ns - meter->last_ns) : 0;
    int64_t all_ns = 0, system_ns = 0;

    for (int i = 0; i < JOB_VALUE_COUNT; i++)
        values[i] = NAN;
    /* The cgroup comes first: at a job's end it is there for only a moment more. */
    if (meter->has_cpu && !read_cgroup_cpu(meter, &all_ns, &system_ns))
        return false;
    if (meter->has_memory)
        read_cgroup_memory(meter, values);
    if ((follow_members(meter, now_ns, all_ns, is_ending) || is_ending) && meter->has_memory)
        count_oom_kills(meter, now_ns);

    /* Processes that are all gone have taken their last stretch with them. That is no idle time. */
    if (!meter->has_cpu && !members->processes)
        return false;
    meter->last_ns = now_ns;
    double busy_s = meter->has_cpu ? split_cpu(meter, all_ns, system_ns, values)
                                   : split_cpu(meter, members->totals[TALLY_CPU_NS],
                                               members->totals[TALLY_SYSTEM_NS], values);
    /* Its cores are another job's meanwhile, so that time is neither use nor waste. */
    if (is_suspended(meter, interval_s, busy_s)) {
        for (int i = 0; i < JOB_VALUE_COUNT; i++)
            values[i] = NAN;
        return true;
    }
    if (!isnan(meter->limits.quota_cores)) {
        const char *text =
            read_file(meter, &meter->quota_file, "cpu.stat", HIERARCHY_CPU, "cpu.stat");
        values[VALUE_CPU_THROTTLED] =
            number_or_nan(scan_value(text, "nr_throttled ")) * meter->quota_period_s * 100;
    }
    if (members->processes) {
        values[VALUE_CPU_IOWAIT] = estimate_iowait(meter, cores, interval_s, busy_s);
        read_members(meter, interval_s, values);
    }
    return true;
}
