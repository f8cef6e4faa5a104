/* The processor's counters for one job: flops, instructions, cycles, ipc and cache_misses. */
#pragma once

#include "collect/cores.h"
#include "collect/sampler.h"

enum counter_channel {
    COUNTER_FLOPS,
    COUNTER_INSTRUCTIONS,
    COUNTER_CYCLES,
    COUNTER_IPC,
    COUNTER_CACHE_MISSES,
    COUNTER_CHANNEL_COUNT
};

struct counters;

/* Chooses the events for the processor that `root` describes, and counts nothing yet. NULL only
 * when out of memory. Descriptors come out of the root's budget, so it must outlive the counters.
 */
struct counters *counters_create(struct root *root);
void counters_destroy(struct counters *counters);

/* Starts to count a cgroup and those below it. `folder` is relative to the root, in the version 2
 * hierarchy or version 1's perf_event one. It takes up to 8 descriptors for each of the job's
 * `cpus`, and needs CAP_PERFMON. On failure, counters_why_not() tells. */
void counters_add_cgroup(struct counters *counters, const char *folder,
                         const struct cpu_list *cpus);
/* Starts to count a thread and all that it creates from now on. With `only_programs`, counting
 * starts in each of them when it calls exec. */
void counters_add_process(struct counters *counters, pid_t pid, bool only_programs);
/* Hands the counters back for good, for a reason that outlives them. */
void counters_stop(struct counters *counters, const char *reason);

/* How to store a channel. */
struct channel counters_channel(enum counter_channel channel);
/* NULL for a channel that is counted. */
const char *counters_why_not(const struct counters *counters, enum counter_channel channel);

/* Gives COUNTER_CHANNEL_COUNT raw values, as machine_read() does. A read interrupts the job's
 * cores, so it is left out while it would take more than `budget_cores`; INFINITY forces it. */
void counters_read(struct counters *counters, double budget_cores, double *values);

/* Whether an environment, a run of NUL-ended strings, asks PAPI, LIKWID or the like to count. */
bool counters_named_in(const char *environment, size_t bytes);
/* Whether a process is such a profiler, or counts events itself. It reads up to 128 links in proc.
 */
bool counters_wanted_by(struct root *root, pid_t pid);
