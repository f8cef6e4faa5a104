/* What the machine was given to do, and what it did, step by step over a stretch of time. */
#pragma once

#include "analysis/fleet/tally.h"

/* One resource of some nodes over some time, with no regard to jobs. */
struct load {
    double sum, node_s; /* of each node's value over time, and that time */
    double max;         /* the highest mean of one node over a minute */
    /* The minute in which a node came nearest its limit or, where that is not known, was highest.
     */
    struct hot_spot {
        double value, limit, unix_s;
        const char *node;
    } hottest;
};

/* A zeroed load is empty. `into` may come to point to the other's name of a node. */
void load_add(struct load *into, const struct load *other);
bool hot_spot_is_hotter(const struct hot_spot *spot, const struct hot_spot *other);

enum history_source {
    HISTORY_OF_NODES,
    /* Each job's mean is taken to hold for all of its run, and the maxima are of those means. */
    HISTORY_OF_JOBS,
    HISTORY_SOURCE_COUNT
};

struct history_step {
    double sum, weight; /* a weight of 0 stands for a step that is not known */
    double max;
    double total; /* over all nodes, and over time */
};

enum allocation {
    ALLOCATED_CORES,
    ALLOCATED_GPUS,
    ALLOCATED_JOBS,
    ALLOCATION_COUNT
};

struct history {
    double from_unix_s, to_unix_s;
    double first_unix_s, step_s; /* the steps are aligned, so the outer two may be cut short */
    size_t step_count;
    double *allocated_s[ALLOCATION_COUNT];
    struct history_step *steps[RESOURCE_COUNT][HISTORY_SOURCE_COUNT]; /* NULL if never known */
    size_t jobs_with[RESOURCE_COUNT];
    struct placed_spot {
        struct hot_spot spot;
        const char *cluster;
    } * hottest[RESOURCE_COUNT]; /* beside the steps of nodes */

    /* Hour by hour, over the whole days of the last year: CPU use, or allocated cores. */
    struct history_step *hours[HISTORY_SOURCE_COUNT];
    double first_day_unix_s;
    size_t day_count;
    struct named *names;
};

/* An empty or unknown stretch has no steps. */
void history_start(struct history *history, double from_unix_s, double to_unix_s,
                   struct arena *arena);
void history_add_job(struct history *history, const struct footprint *job, struct arena *arena);
/* The load is of a time that lies within one step. */
void history_add_load(struct history *history, size_t resource, const char *cluster,
                      double start_unix_s, double length_s, const struct load *load,
                      struct arena *arena);

double history_step_start(const struct history *history, size_t step);
double history_step_length(const struct history *history, size_t step);
/* The mean number over a step. */
double history_allocated(const struct history *history, enum allocation what, size_t step);

struct allocation_summary {
    double mean, max; /* the highest step's mean */
};
struct allocation_summary history_summarise(const struct history *history, enum allocation what);

/* All steps as one. The jobs' figures are left out, with a weight of 0, where the nodes' cover
 * nearly the same time. */
struct history_step history_whole(const struct history *history, size_t resource,
                                  enum history_source source);

enum {
    RHYTHM_FEWEST_DAYS = 7
};

/* The day of the machine, in UTC. With too few days no hour is called quiet. */
struct rhythm {
    enum history_source source;
    size_t days;
    double means[24];
    bool is_quiet[24];
};

struct rhythm history_rhythm(const struct history *history);
