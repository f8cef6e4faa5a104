/* A source of measurements is one file in sources/, and one row of the table in sampler.c. One that
 * needs no job is a row in machine.c too. */
#pragma once

#include "collect/cgroup.h"
#include "collect/cores.h"
#include "collect/sampler.h"

/* What the sources share. Its owner keeps it up to date, but for the last group. */
struct survey {
    struct root root;
    struct root *hardware; /* where devices and file systems are looked for; mostly `root` */
    bool has_job;          /* without one, the next two are empty */
    struct tree tree;
    struct cgroups cgroups;
    struct cores cores;
    double interval_s;                                  /* since the last sample */
    int64_t own_shared_bytes, highest_own_shared_bytes; /* see sampler_leave_out() */
    double budget_cores; /* for each costly source; INFINITY at a sample that needs them all */
    struct helper_cost helpers;

    /* Left by one source for those in later rows. The node's figures are -1 where unknown. */
    int64_t job_cpu_ns;
    int64_t node_available_bytes, node_anonymous_bytes, node_shared_bytes, node_total_bytes;
    int64_t node_huge_faults;
    bool node_lacks_swap, saw_oom_kill;
};

/* Counters may start anywhere and step back: the bank sees to both. */
struct source_channel {
    enum metric_id metric;
    enum series_scope scope;
    enum series_kind kind;
    double quantum;
    bool core_seconds; /* raw values are these, and the metric is a share of the job's cores */
};

enum {
    MAX_SOURCE_CHANNELS = 5
};

struct source {
    const char *name;
    const char *key;    /* by which it can be skipped, or NULL */
    const char *remedy; /* how to get it where it is missing */
    struct source_channel channels[MAX_SOURCE_CHANNELS];
    size_t channel_count;

    size_t state_bytes; /* zeroed, for the functions below */
    /* Gives NULL, or the reason why the source cannot be used; then only `close` is called. */
    const char *(*open)(void *state, struct survey *survey);
    /* Sets the values that it has, in the metrics' units or, for counters, those times seconds. */
    void (*read)(void *state, struct survey *survey, double *values);

    /* The rest is optional. This gives -1 when out of memory. */
    int (*describe)(const void *state, const struct survey *survey, struct job *job,
                    struct node *node);
    void (*close)(void *state, struct survey *survey);
    /* Each device has all the channels, one device after another. NULL past the last. */
    const char *(*device)(const void *state, size_t index);
    /* Why one channel has no values though the source is open, or NULL. */
    const char *(*why_not)(const void *state, size_t channel);

    /* All that can block. It runs in a helper process, on a copy of the state as `open` left it,
     * and gives NULL or a reason. The state's first `report_bytes` are then copied back, and only
     * then is `read` called. Such a source opens before the job's processes are known. */
    const char *(*fetch)(void *state, struct root *root);
    size_t report_bytes;
    bool starts_slowly; /* so nobody waits for its first report */
};

/* For the `open` of a source that needs the process tree and the number of cores. */
const char *survey_why_no_cores(const struct survey *survey);
/* The recorder's own CPU time, with its helpers'. */
int64_t survey_recorder_ns(const struct survey *survey, enum tally tally);
