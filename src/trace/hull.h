/* What is known of two clocks: for events on the first that caused events on the second, how much
 * later those seemed to be. Only the lower convex hull of these points can limit a linear
 * correction, so only that is kept. A zeroed hull is empty. */
#pragma once

#include <stddef.h>

struct hull_point {
    double time_ns; /* midway between the two readings */
    double slack_ns;
};

struct hull {
    struct hull_point *points; /* in order of time; for free() */
    size_t count, room;
};

/* -1 when out of memory. */
int hull_add(struct hull *hull, struct hull_point point);
/* The least slack that is left if the second clock is made to gain `drift` on the first. */
double hull_least_ns(const struct hull *hull, double drift);
