/* Measures one job on one node: all descendants of the recorder, and the machine around them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

#include "base/error.h"
#include "model/job.h"

#define SOURCE_KEYS "counters, gpu, infiniband, lustre, nfs, power and pressure"

struct sampler;

enum probe_presence {
    PROBE_UNKNOWN,
    PROBE_PRESENT,
    PROBE_ABSENT,
};

struct sampler_options {
    const char *root;          /* "/", or a captured tree that holds proc and sys */
    const char *hardware_root; /* NULL, or another root for devices and network file systems */
    const char *skip;          /* NULL, or some of SOURCE_KEYS with commas between them */
    /* The recorder. It is a subreaper that does not ignore SIGCHLD, and is not part of the job. */
    pid_t ancestor;
    pid_t helper; /* a brief child that it has already, which makes no cgroup a shared one; or 0 */
    /* Optional. It is asked about processes that read or write: see struct sampler_io. */
    enum probe_presence (*find_probe)(void *context, pid_t pid);
    void *context;
};

/* One series that the sampler measures. */
struct channel {
    const char *name;    /* of a metric in the catalogue */
    const char *device;  /* NULL for the node as a whole */
    size_t device_index; /* counts the devices of its source */
    enum series_scope scope;
    enum series_kind kind; /* SERIES_COUNTER for a running total, SERIES_TRAILING for a gauge */
    double factor;         /* from raw values, or a counter's rate, to the metric's unit */
    double quantum;        /* raw values can be rounded to multiples of this */
};

/* Of the child processes that read the sources which can block. */
struct helper_cost {
    int64_t cpu_ns, memory_bytes;
};

/* The variable that sets `hardware_root` for the commands. */
#define HARDWARE_ROOT_VARIABLE "SONDE_HARDWARE_ROOT"

int sampler_check_skip(const char *skip, struct error *error);

/* Call this just before the command is forked. A source that is absent or forbidden is no failure:
 * its channels are left out. Descriptors are close-on-exec, and leave room under RLIMIT_NOFILE. */
struct sampler *sampler_create(const struct sampler_options *options, struct error *error);
void sampler_destroy(struct sampler *sampler);

/* The channels never change, and belong to the sampler. */
const struct channel *sampler_channels(const struct sampler *sampler, size_t *count);

/* Takes a sample: one raw value for each channel, or NaN where it is missing. Counters start at 0
 * and never step back. Call it once before the fork, then at any intervals, and once more after the
 * command has been reaped. */
void sampler_read(struct sampler *sampler, double *values);

/* Tells how much shared memory Sonde itself now holds in the job's processes. */
void sampler_leave_out(struct sampler *sampler, int64_t shared_bytes);

/* These two go around every wait4() that reaps a child of the recorder, be it the command or an
 * orphan, with no sample between them. The first needs the child to be a zombie still: find it with
 * waitid() and WNOWAIT. */
void sampler_before_reap(struct sampler *sampler, pid_t pid);
void sampler_after_reap(struct sampler *sampler, pid_t pid, const struct rusage *usage);

/* Adds a process that is no descendant of the recorder to the job, with its descendants and all
 * that it has used so far. If it `fosters`, only its descendants count. */
void sampler_adopt(struct sampler *sampler, pid_t pid, bool fosters);
/* Counts what such a process has used since the last sample, before another parent reaps it. */
void sampler_settle(struct sampler *sampler, pid_t pid);
/* Gives the number of its children that lived then. */
size_t sampler_children(const struct sampler *sampler, pid_t pid, pid_t *children, size_t room);

/* Fills in what is known up to the last sample: the node's cores, threads_per_core, sockets,
 * memory_limit_bytes, memory_total_bytes, memory_peak_bytes and net_link_bytes_per_s, and the job's
 * programs and unavailable[]. It reads no file, and can be called at any time on a fresh job.
 * -1 when out of memory. */
int sampler_describe(const struct sampler *sampler, struct job *job, struct node *node);

/* The job's totals at the last sample. Pairs are of bytes read and written, pipes included. */
struct sampler_io {
    int64_t bytes[2];
    int64_t unprobed_bytes[2]; /* the part of processes that were found to have no probe */
    int64_t disk_written_bytes;
    double busy_s; /* that its threads have run, or queued for a core */
};

struct sampler_io sampler_io(const struct sampler *sampler);
/* Gives each thread that lived at the last sample, with its own part of `busy_s`. */
void sampler_each_thread(const struct sampler *sampler,
                         void (*visit)(void *context, pid_t thread, double busy_s), void *context);

/* Whether the kernel had, by the last sample, killed a process in the job's cgroup for lack of
 * memory. In a cgroup that other work shares, the victim may have been another's: blame memory only
 * for a command that also ended by SIGKILL or with a failure. */
bool sampler_saw_oom_kill(const struct sampler *sampler);

/* The job's processes at the last sample. */
struct tree *sampler_tree(struct sampler *sampler);

/* What this machine can measure. The texts belong to the sampler. */
struct source_status {
    const char *name;
    const char *reason, *remedy; /* why it is not measured and how to get it; NULL if it is */
    bool gives[METRIC_COUNT];
};

/* Samples until each source has answered once, or for this long. */
int sampler_warm_up(struct sampler *sampler, double most_s, struct error *error);
/* False past the last source. */
bool sampler_source(const struct sampler *sampler, size_t index, struct source_status *status);

/* The cgroup that accounts for the recorder's memory. */
struct cgroup_status {
    int version; /* 0, with no path, where there is none */
    const char *path;
    const char *shared; /* why its usage is not the job's, or NULL if it is */
    double quota_cores; /* NaN without a CPU quota */
};

struct cgroup_status sampler_cgroup(const struct sampler *sampler);
