/* How well jobs suit the partitions that they ran in. */
#pragma once

#include "analysis/fleet/waste.h"

struct job_count {
    struct named named;
    size_t jobs;
};

/* Over the time of the cores or GPUs of the jobs that have the figure. */
struct weighted_mean {
    double sum, weight;
    size_t jobs;
};

struct partition_study {
    struct spending spending; /* which has its names */
    size_t fits[FIT_COUNT];
    double fit_core_s[FIT_COUNT];
    struct weighted_mean cpu_percent, gpu_percent, load_per_core;
    struct spread waits_s, memory_peaks_bytes;

    /* Rates are those of one core, so that jobs with parts of nodes can stand beside the rest. */
    struct spread flops, shares_of_peak;
    double peak_flops;           /* the highest that any job had, or 0 */
    struct ranking flop_samples; /* the largest jobs: the score is core time, the value the rate */

    struct named *finding_table, *better_table;
    /* From partitions_finish(). Both lists are of `struct job_count`, most first. */
    struct named_list findings, better;
    bool has_enough_jobs;
    const char *verdict;
};

/* These two are NaN where a few jobs would stand for many. */
double partition_mean(const struct partition_study *study, struct weighted_mean mean);
double partition_median(const struct partition_study *study, const struct spread *spread);

void partitions_add(struct named **table, const struct footprint *job, struct arena *arena);
/* Gives each `struct partition_study`, the one with the most core time first. */
struct named_list partitions_finish(struct named *table, struct arena *arena);
