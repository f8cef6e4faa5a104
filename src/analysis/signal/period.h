#pragma once

#include <stdbool.h>

#include "analysis/signal/signal.h"

/* A shorter cycle cannot be told from the beat of the sampling against some clock. */
#define PERIOD_SHORTEST_SAMPLES 3.5

struct cycle {
    double length_samples;
    double duty;     /* share of a cycle spent high */
    double strength; /* 0..1: share of the variance, slow drift aside, that repeats */
};

/* Finds the main cycle, which must come about five times or more.
 * Returns 1 if there is one, 0 if there is none, and -1 when out of memory. */
int period_find(const struct signal *signal, struct cycle *cycle);

/* Likewise, but of a long signal it sees only cycles that last a few thousandths of it. */
int period_find_long(const struct signal *signal, struct cycle *cycle);

/* Whether a cycle says enough about its signal to be told to a user. One of about four samples must
 * be clear, as the ticks of the kernel's clock beat so against the sampling. */
static inline bool cycle_is_prominent(const struct cycle *cycle)
{
    return cycle->strength >= (cycle->length_samples < 4.6 ? 0.6 : 0.3);
}

/* Whether two lengths are within a tenth of each other. */
static inline bool period_is_same(double a, double b)
{
    return a >= 0.9 * b && b >= 0.9 * a;
}
