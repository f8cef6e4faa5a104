/* The rows of one node or device, held by column. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/hash.h"
#include "model/job.h"

struct track {
    struct node *node;
    const char *device;
    double *times_s;
    double **columns; /* each is NULL until it has a value */
    size_t column_count, length, capacity;
    double step_s; /* as in a series */
    double end_s;  /* of the last row's value */
    UT_hash_handle hh;
};

/* These give -1 or NULL only when out of memory. */

int track_add_row(struct track *track, double time_s);
/* Starts a column, with no value in the rows so far. */
double *track_start_column(struct track *track, size_t column);
void track_release(struct track *track);

/* Sorts the rows and makes one of those with the same time, from the means of their values. Adds
 * to `conflicts` the rows that repeated a time with another value. */
int track_order(struct track *track, size_t *conflicts);
/* Sets `step_s` and `end_s` of two or more ordered rows. Where the interval is uneven, rows with
 * no values are put at the gaps, unless `has_gaps` is false. */
int track_find_step(struct track *track, bool has_gaps);

/* The `read_block` of a series whose source is a track, and whose key is the column. */
int track_read_block(const struct series *series, size_t index, struct sample_block *block,
                     struct error *error);
