/* A source of measurements is one file in sources/, and one row of the table in sampler.c. */
#pragma once

#include "collect/cgroup.h"
#include "collect/cores.h"
#include "collect/sampler.h"

/* What the sources share. The sampler keeps it up to date, but for the last group. */
struct survey {
    struct root root;
    struct tree tree;
    struct cgroups cgroups;
    struct cores cores;
    double interval_s;                                  /* since the last sample */
    int64_t own_shared_bytes, highest_own_shared_bytes; /* see sampler_leave_out() */

    /* Left by one source for those in later rows. The node's figures are -1 where unknown. */
    int64_t job_cpu_ns;
    int64_t node_shared_bytes, node_huge_faults;
    bool saw_oom_kill;
};

/* Counters may start anywhere and step back: the sampler sees to both. */
struct source_channel {
    enum metric_id metric;
    enum series_scope scope;
    enum series_kind kind;
    double quantum;
    bool core_seconds; /* raw values are these, and the metric is a share of the job's cores */
};

enum {
    MAX_SOURCE_CHANNELS = 4
};

struct source {
    const char *name;
    const char *remedy; /* how to get it where it is missing */
    struct source_channel channels[MAX_SOURCE_CHANNELS];
    size_t channel_count;

    size_t state_bytes; /* zeroed, for the functions below */
    /* Gives NULL, or the reason why the source cannot be used; then only `close` is called. */
    const char *(*open)(void *state, struct survey *survey);
    /* Sets the values that it has, in the metrics' units or, for counters, those times seconds. */
    void (*read)(void *state, struct survey *survey, double *values);
    /* These two are optional. The first gives -1 when out of memory. */
    int (*describe)(const void *state, const struct survey *survey, struct job *job,
                    struct node *node);
    void (*close)(void *state, struct survey *survey);
};

/* For the `open` of a source that needs the process tree and the number of cores. */
const char *survey_why_no_cores(const struct survey *survey);
/* The recorder's own CPU time. */
int64_t survey_recorder_ns(const struct survey *survey, enum tally tally);
