/* Measures one job on this node: by its cgroup's totals where there is a controller for them, and
 * otherwise by its processes. */
#pragma once

#include "agent/finder.h"
#include "agent/members.h"
#include "collect/cores.h"

enum job_value {
    VALUE_CPU_USER,
    VALUE_CPU_SYSTEM,
    VALUE_CPU_IOWAIT,
    VALUE_CPU_THROTTLED,
    VALUE_LOAD,
    VALUE_THREADS,
    VALUE_CONTEXT_SWITCHES,
    VALUE_MEMORY_USED,
    VALUE_SWAP,
    VALUE_PAGE_FAULTS,
    VALUE_MAJOR_FAULTS,
    VALUE_IO_READ, /* these four in the order of `enum tally` */
    VALUE_IO_WRITE,
    VALUE_DISK_READ,
    VALUE_DISK_WRITE,
    JOB_VALUE_COUNT
};

/* NaN where the cgroup sets none. */
struct job_limits {
    double cpus, cores, quota_cores, memory_bytes;
};

struct job_meter {
    const struct finder *finder;
    struct census *census;
    char *path;
    enum hierarchy home; /* where its processes are listed */
    struct members members;
    struct job_limits limits;
    uint32_t cpuset_checksum;
    double quota_period_s;

    bool has_cpu, has_memory, has_swap; /* in the cgroup */
    struct kept_file usage_file, cpu_file, quota_file, memory_file, swap_file;

    int64_t last_ns, listed_ns;
    int64_t newest_pids[2]; /* at the last two listings */
    int64_t unknown_cpu_ns; /* the cgroup's beyond its known processes', at the last listing */
    int64_t cpu_ns, system_ns;
    double waited_s, owed_s;
    int64_t read_bytes, undirtying_bytes; /* at the last sample; see count_file_bytes() */
    int64_t piped_bytes;
    bool was_quiet, is_suspended; /* in the last interval */
    double suspended_s;
    int64_t oom_kills, oom_ns; /* when their number last rose, or 0 */
};

/* -1 when out of memory. Close it even then. */
int job_meter_open(struct job_meter *meter, const struct finder *finder, struct census *census,
                   const struct place *place);
void job_meter_close(struct job_meter *meter);

void job_meter_channels(struct channel channels[JOB_VALUE_COUNT], double cores);

/* Finds and reads the job's processes. */
void job_meter_look(struct job_meter *meter);
/* Sees which controllers there are, and their limits. Slurm sets these up after the cgroup. */
void job_meter_survey(struct job_meter *meter);
/* False if no cpuset confines the job. */
bool job_meter_cpus(const struct job_meter *meter, struct cpu_list *cpus);

/* Gives totals since the cgroup was made, gauges, and NaN for what is not known. False if the job
 * is no longer there to be measured. `is_ending` has it look for new processes in any case. */
bool job_meter_read(struct job_meter *meter, int64_t now_ns, double cores, bool is_ending,
                    double values[JOB_VALUE_COUNT]);
