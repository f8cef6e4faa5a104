/* Takes repetition out of a contour, so that a search for levels and ramps sees one stage where
 * there are many pulses or steps. What was taken out is noted as a run. */
#pragma once

#include <stdbool.h>

#include "analysis/signal/contour.h"

enum run_kind {
    RUN_CYCLES,
    RUN_BURSTS,
    RUN_STAIRS,
};

struct run {
    enum run_kind kind;
    size_t source;     /* which contour it was in */
    size_t begin, end; /* from the start of the first pulse or step to the end of the last */
    size_t count;      /* of pulses or steps */
    double spacing;    /* their mean distance, in samples */
    double width;      /* their mean width */
    double height;     /* in the contour's units */
    double noise;      /* the least long-run noise to assume in the folded contour */
};

struct runs {
    struct run *items; /* the owner frees it */
    size_t count;
};

/* All of these return -1 when out of memory. */
int runs_add(struct runs *runs, struct run run);

/* Replaces irregular switching between two levels, over five times and back, by the commoner. */
int fold_switching(struct contour *contour, struct runs *runs);
/* Replaces each regular cycle by the level from which its pulse leaves. */
int fold_cycles(struct contour *contour, struct runs *runs);
/* Cuts off brief excursions that come five times or more. */
int fold_bursts(struct contour *contour, struct runs *runs);
/* Replaces five or more like steps in one direction by a ramp. */
int fold_stairs(struct contour *contour, struct runs *runs);
