#pragma once

#include <stdbool.h>

#include "analysis/signal/signal.h"
#include "model/shape.h"

struct shape_limits {
    double lower, upper; /* what the metric cannot pass; NaN if unknown */
    bool periodic;       /* the caller found a cycle in this signal */
};

/* Sets the bit `1u << SHAPE_x` of each shape seen; none for a signal without values.
 * Returns -1 only when out of memory. */
int shapes_find(const struct signal *signal, const struct shape_limits *limits, unsigned *shapes);

/* Whether the signal jumps to another level at the sample `at`. A bend is no jump. */
bool shapes_steps_at(const struct signal *signal, size_t at);
