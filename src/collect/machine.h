/* Measures a whole node, for a daemon that follows no processes. CPU time and the memory in use are
 * left to the caller. For a job's hardware counters, see collect/perf/counters.h.
 *
 * A source that can block (InfiniBand, Lustre, NFS, GPUs) is read by a child process, which exists
 * only where the source does. It ends with the machine, or with the thread that created it. */
#pragma once

#include "collect/sampler.h"

struct machine;

struct machine_options {
    const char *root; /* "/", or a captured tree that holds proc, sys and dev */
    const char *skip; /* NULL, or keys of sources to leave alone, such as "counters,gpu" */
    /* The share of a core that each costly source may take, which sets how often it is read: but at
     * least every 10 s. 0 for 0.01%. */
    double source_budget_cores;
};

/* A source that is absent or forbidden is no failure: its channels are left out. It may fork, so
 * call it while no other thread runs, and after any change of user. */
struct machine *machine_create(const struct machine_options *options, struct error *error);
void machine_destroy(struct machine *machine);

/* All of node scope. They never change, and belong to the machine. */
const struct channel *machine_channels(const struct machine *machine, size_t *count);

/* Takes a sample, in 20 ms at worst: one raw value for each channel, or NaN. Counters start at 0
 * and never step back. A costly source is not read every time: its gauges then keep their values,
 * and its counters are NaN, which a series' cursor bridges. */
void machine_read(struct machine *machine, double *values);

/* Fills in the node's cores, threads_per_core, sockets, gpus, memory_total_bytes and link speeds
 * (known after three samples), and the job's unavailable[] and warnings. It reads no file. The
 * reasons belong to the machine. -1 when out of memory. */
int machine_describe(const struct machine *machine, struct job *job, struct node *node);

/* A line for a log about a source that has hung, crashed or failed, each once. Otherwise NULL. */
const char *machine_news(struct machine *machine);
/* Whether a source has appeared since the start, as when Lustre is mounted late. So it is after a
 * helper has crashed. Only a new machine measures it. This looks at a few folders: ask every few
 * minutes. */
bool machine_is_outdated(struct machine *machine);

/* From proc/meminfo, as the last sample read it. -1 where unknown. */
struct machine_memory {
    int64_t total_bytes, available_bytes, anonymous_bytes, shared_bytes;
};

struct machine_memory machine_memory(const struct machine *machine);

/* What the child processes have cost, for a caller that reports its own use. */
struct helper_cost machine_helper_cost(const struct machine *machine);

/* A set of GPUs has bit `channel.device_index` for each. A job's values are those of the machine's
 * gpu_util and gpu_memory channels for its set. GPUs are known only once their driver has answered,
 * which may take seconds: until then machine_knows_gpus() is false and the sets are empty. */
bool machine_knows_gpus(const struct machine *machine);
/* Those that a process was given, by SLURM_STEP_GPUS, SLURM_JOB_GPUS or else CUDA_VISIBLE_DEVICES
 * in its environment, a run of NUL-ended strings. */
uint64_t machine_gpus_given(const struct machine *machine, const char *environment, size_t bytes);
/* Those on which a process that `is_member` computed, when the GPUs were last read. */
uint64_t machine_gpus_used(const struct machine *machine,
                           bool (*is_member)(void *context, pid_t pid), void *context);
