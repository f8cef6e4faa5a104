/* Picks from a list of edges those of like size that follow each other at a steady beat. */
#pragma once

#include "analysis/signal/edges.h"

/* Fewer rounds than this are stages, not a cycle. */
enum {
    CHAIN_FEWEST_BEATS = 5
};

struct edge_list {
    const struct edge *edges;
    size_t count;
    const float *values; /* where they were found: its gaps excuse missing beats */
};

struct chain {
    size_t beat_count;
    size_t last;     /* the last beat's index among the edges */
    double period;   /* in samples */
    double size;     /* the mean of the edges */
    double jitter;   /* the intervals' standard deviation, as a share of the period */
    size_t missed;   /* beats that did not come */
    size_t strays;   /* edges of like size between the beats */
    double surprise; /* minus the logarithm of the chance that random edges line up so well */
};

/* Follows the beat that the edges `first` and `second` set, for as long as it holds. Writes the
 * times to `beats`, which has room for all edges. */
struct chain chain_follow(const struct edge_list *list, size_t first, size_t second, size_t *beats);
