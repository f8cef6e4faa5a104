/* Finds the stretches in which a contour repeats, from the times of its edges. Unlike a spectrum,
 * this holds for narrow pulses at an unsteady beat, and tells where the repetition starts. */
#pragma once

#include <stdbool.h>

#include "analysis/signal/contour.h"

struct train {
    size_t *beats; /* the same edge in each cycle */
    size_t beat_count;
    int direction;        /* 1 if those edges rise, -1 if they fall */
    double period;        /* in samples */
    double low, high;     /* a typical cycle's levels */
    double duty;          /* the share of a cycle nearer to `high` */
    double scatter;       /* the standard deviation about those levels */
    double rest_scatter;  /* likewise, about the level at which it spends more time */
    double level_scatter; /* how much the levels change from cycle to cycle, drift aside */
    double weight;        /* the heavier of two overlapping trains is kept */
};

struct trains {
    struct train *items; /* by falling weight; no two overlap */
    size_t count;
};

/* Returns -1 when out of memory. Release the trains in either case. */
int trains_find(const struct contour *contour, struct trains *trains);
void trains_release(struct trains *trains);

static inline size_t train_last_beat(const struct train *train)
{
    return train->beats[train->beat_count - 1];
}
