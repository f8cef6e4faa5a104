/* Four samples at a time, for the few loops that pass over every sample of a job many times. */
#pragma once

#include <stdint.h>
#include <string.h>

typedef float quad __attribute__((vector_size(16)));
/* What a comparison of quads gives: -1 where it holds, and 0 elsewhere. */
typedef int32_t quad_mask __attribute__((vector_size(16)));

enum {
    QUAD_LENGTH = 4,
    /* Sums move to doubles after this many samples, before floats lose what matters. */
    QUAD_BATCH = 128
};

static inline quad quad_load(const float *values)
{
    quad loaded;
    memcpy(&loaded, values, sizeof loaded);
    return loaded;
}

static inline quad_mask quad_present(quad values)
{
    return values == values; /* NOLINT(misc-redundant-expression): NaN alone is not itself */
}

/* Zero where the mask is. */
static inline quad quad_keep(quad values, quad_mask mask)
{
    return (quad)((quad_mask)values & mask);
}

static inline double quad_sum(quad values)
{
    return (double)(values[0] + values[1]) + (double)(values[2] + values[3]);
}

static inline size_t quad_count(quad_mask summed_masks)
{
    return (size_t) - (summed_masks[0] + summed_masks[1] + summed_masks[2] + summed_masks[3]);
}
