/* Series as means over even bins of time, which is how they are compared, searched and drawn. */
#pragma once

#include <stddef.h>

#include "base/error.h"
#include "model/job.h"

/* Bin i starts at start_s + i * step_s. */
struct grid {
    double start_s, step_s;
    size_t length;
    bool is_finer_in_places; /* than the samples, whose rate adapts to what happens */
};

/* The grid over the whole job whose step is the sampling interval for most of the job's time, or
 * the smallest multiple of that which gives at most `max_length` bins. It has at least one bin.
 * Where the rate adapts, the step is that of the fast samples. */
int grid_for_job(const struct job *job, size_t max_length, struct grid *grid, struct error *error);

/* Fills `values` with the series' mean in each bin, or NaN. `totals` may be NULL. */
int grid_resample(const struct grid *grid, const struct series *series, double *values,
                  struct series_totals *totals, struct error *error);

/* Likewise for a node's metric: from the series of the whole node or else, by sum or mean, from
 * its devices'. Gives 1, or 0 if the node lacks the metric, which leaves every value NaN. */
int grid_resample_node(const struct grid *grid, const struct node *node, const char *name,
                       double *values, struct series_totals *totals, struct error *error);

/* One series for each metric name in the job: the catalogue's in its order, then the others as they
 * first appear. The caller frees the array. -1 when out of memory. */
int job_list_metrics(const struct job *job, const struct series ***examples, size_t *count);
