/* What is left of a job when many are looked at together. Unknown numbers are NaN, and unknown
 * texts "". It owns none of its texts. */
#pragma once

#include "model/diagnosis.h"

enum {
    /* No conclusion is drawn from fewer. */
    FLEET_FEWEST_JOBS = 10,
    RESOURCE_COUNT = 24,
    FOOTPRINT_MOST_LOSSES = 16,
    FOOTPRINT_MOST_LAGS = 8,
};

/* A metric that is followed across the machine. */
struct resource {
    enum metric_id metric;
    enum {
        RESOURCE_OF_NODE,
        RESOURCE_OF_CORES,    /* a percentage */
        RESOURCE_OF_GPUS,     /* likewise */
        RESOURCE_FILE_SYSTEM, /* which all nodes share, so that their total matters */
    } kind;
    double full_share; /* of a node's limit, from which it is saturated; or 0 */
    /* A job is unlike its peers at this multiple of them, which is below 1 for too little; or 0. */
    double odd_factor;
    double odd_least; /* and only where the larger of the two is at least this, on a node */
};

extern const struct resource resources[RESOURCE_COUNT];
/* The metric's place in that table, or RESOURCE_COUNT. */
size_t resource_find(enum metric_id metric);

/* These names are in stores. */
enum fit {
    FIT_UNKNOWN,
    FIT_GOOD,
    FIT_UNDERUSED,
    FIT_OVERLOADED,
    FIT_MISPLACED,
    FIT_COUNT
};
/* NULL past the last. */
const char *fit_name(size_t fit);

struct footprint {
    const char *cluster, *id, *name, *partition, *user, *account, *node_list;
    const char *findings; /* ids, with spaces around each */
    double start_unix_s, end_unix_s, duration_s, wait_s;
    double nodes, cores, gpus, core_s, wasted_core_s, wasted_gpu_s;
    double cpu_percent, memory_peak_bytes;
    enum fit fit;
    const char *better_partition; /* for a misplaced one */

    /* The job's own mean on a node, and what that could be at most. */
    struct use {
        size_t resource;
        double mean, limit;
    } uses[RESOURCE_COUNT];
    size_t use_count;

    /* By the finding that is the root cause. */
    struct loss {
        const char *finding;
        double core_s, gpu_s;
    } losses[FOOTPRINT_MOST_LOSSES];
    size_t loss_count;

    /* Whether its nodes could be held against each other, and those that did less than the rest. */
    bool compares_nodes;
    struct lag {
        const char *node;
        double share; /* of the median node's rate */
    } lags[FOOTPRINT_MOST_LAGS];
    size_t lag_count;
};

/* Sets all from `wasted_core_s` on. The figures before it must be set. */
void footprint_take(struct footprint *footprint, const struct diagnosis *diagnosis);
/* NULL if the job has no figure of it. */
const struct use *footprint_use(const struct footprint *footprint, enum metric_id metric);
