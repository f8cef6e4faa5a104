/* Finds a linear correction for each of some clocks, from the order of events between them. */
#pragma once

#include <stdint.h>

#include "trace/hull.h"

/* Two clocks, the first with the lower number. */
struct clock_link {
    int32_t first, second;
    struct hull forward, backward; /* from the first to the second, and back */

    /* Of the second against the first, and how far off that can be. Filled in by skew_solve(). */
    double shift_ns, drift, error_ns;
};

/* A time t of a clock is read as t + shift_ns + t * drift. */
struct skew {
    double shift_ns, drift;
    double error_ns;
};

/* The most by which an effect seems to precede its cause, or 0. `skews` may be NULL. */
double skew_violation_ns(const struct clock_link *links, size_t count, const struct skew *skews);

/* Sorts the links, and fills in `skews`, which start as zero. -1 when out of memory. */
int skew_solve(struct clock_link *links, size_t link_count, struct skew *skews, size_t clock_count,
               double middle_ns);
