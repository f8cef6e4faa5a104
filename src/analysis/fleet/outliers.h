/* Jobs that are unlike their peers, the other jobs of their partition. */
#pragma once

#include "analysis/fleet/tally.h"

struct outlier {
    const struct ranked_job *job;
    const char *partition;
    size_t resource, peers;
    bool is_per_core;
    double value, usual; /* the job's, and the median */
};

struct outliers {
    struct named *partitions;
    /* From outliers_finish(): each job once, the one with the most core time first. */
    struct outlier *items;
    size_t count;
    bool had_peers; /* some partition had enough jobs with one metric */
};

void outliers_add(struct outliers *outliers, const struct footprint *job, struct arena *arena);
void outliers_finish(struct outliers *outliers, size_t most, struct arena *arena);
