#pragma once

#include "analysis/signal/signal.h"

/* A working copy of a signal, scaled to run from 0 to 1. */
struct contour {
    float *values; /* NaN is a gap; the owner frees it */
    size_t length;
    double negligible;    /* in the contour's units */
    double origin, range; /* the signal's value at 0, and its rise from there to 1 */
};

/* A job's start and end disturb this many samples. */
enum {
    CONTOUR_EDGE_SAMPLES = 3
};

enum contour_extremes {
    CONTOUR_KEEP_EXTREMES,
    /* The first and last samples, and the two highest and lowest of the rest, are cut back to
     * near the range of the others, if the signal is long enough to spare them. */
    CONTOUR_CLIP_EXTREMES,
};

/* Returns 1, or -1 when out of memory, or 0 if the signal does not move by more than is
 * negligible. With 0 there are no values, and `origin` is its level, or NaN if it has none. */
int contour_from_signal(const struct signal *signal, enum contour_extremes treatment,
                        struct contour *contour);

/* Returns -1 when out of memory. */
int contour_copy(const struct contour *contour, struct contour *copy);
