/* When a link, a node's memory or a file system was at its busiest, and the jobs that made it so.
 */
#pragma once

#include "analysis/fleet/history.h"

enum {
    PEAKS_PER_RESOURCE = 3
};

struct peak {
    size_t resource;
    enum history_source source; /* of jobs, it is one job's mean over its run */
    bool is_total;              /* over all nodes, and not of one */
    double start_unix_s, length_s;
    double value, limit;
    bool is_saturated;
    size_t times;          /* how many steps, or jobs, saturated the resource */
    struct placed_spot at; /* the busiest node, if the source has nodes */
    struct ranking jobs;   /* whose values are their own means over all their nodes, or NaN */
};

struct peaks {
    struct peak items[RESOURCE_COUNT * HISTORY_SOURCE_COUNT * PEAKS_PER_RESOURCE];
    size_t count;
    struct ranking saturating[RESOURCE_COUNT], highest[RESOURCE_COUNT];
    size_t saturating_jobs[RESOURCE_COUNT], limitless_jobs[RESOURCE_COUNT];
};

/* For a history that has all its loads, and before any job. */
void peaks_start(struct peaks *peaks, const struct history *history);
void peaks_add(struct peaks *peaks, const struct footprint *job, struct arena *arena);
/* Leaves the saturated ones first. */
void peaks_finish(struct peaks *peaks, const struct history *history);
