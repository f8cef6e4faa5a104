#pragma once

#include <stddef.h>

/* One metric on an even grid. The values are borrowed. */
struct signal {
    const double *values; /* NaN or infinity is a gap */
    size_t length;
    double negligible; /* a change smaller than this has no practical weight; 0 if unknown */
};

/* The samples from `begin` up to, but not including, `end`. */
static inline struct signal signal_slice(const struct signal *signal, size_t begin, size_t end)
{
    return (struct signal){signal->values + begin, end - begin, signal->negligible};
}
