/* Signals side by side at a resolution that is cheap to search, each in units of its noise. */
#pragma once

#include <stddef.h>

#include "analysis/signal/samples.h"

/* A stage of a thousandth of a job is still two cells long. */
enum {
    RASTER_MOST_CELLS = 2048
};

/* Sums over the cells that have a value, from which any stretch's line follows. */
struct moments {
    double count, time, time_squared, value, product;
};

struct lane {
    float *cells;         /* NaN is a gap */
    float *raw;           /* the same, with their spikes */
    struct moments *sums; /* of the cells before each index */
    double origin, unit;  /* the source's value at 0, and its rise from there to 1 */
    double negligible;
    double variance;
    struct noise noise;
    double least_jump;    /* the usual move between nearby cells is taken to be no smaller */
    double blurred_noise; /* the least noise assumed where a change is not sharp */
};

struct raster {
    struct lane *lanes;
    size_t lane_count;
    size_t length;
    size_t shortest; /* no stretch has fewer cells */
};

/* Boundaries in rising order, from 0 to the length. `at` has room for all that may come. */
struct cuts {
    size_t *at;
    size_t count;
};

/* What the cells themselves may not show, in their units. */
struct lane_scale {
    double deviation; /* the standard deviation before anything was folded away */
    double least_noise;
    double negligible;
};

/* These return -1 when out of memory. Release the raster in either case. */
int raster_init(struct raster *raster, size_t length, size_t most_lanes);
int raster_add(struct raster *raster, const float *cells, struct lane_scale scale);
void raster_release(struct raster *raster);

/* Makes the cells from `begin` to `end` gaps; call raster_sum afterwards. */
void raster_hide(struct raster *raster, size_t begin, size_t end);
void raster_sum(struct raster *raster);

/* What a boundary must explain, in units of noise variance, to be more than chance. */
double raster_penalty(const struct raster *raster);
/* Likewise for a ramp in place of a level, in one lane. */
double raster_ramp_penalty(const struct raster *raster);

static inline struct moments lane_moments(const struct lane *lane, size_t begin, size_t end)
{
    const struct moments *a = &lane->sums[begin], *b = &lane->sums[end];
    return (struct moments){b->count - a->count, b->time - a->time,
                            b->time_squared - a->time_squared, b->value - a->value,
                            b->product - a->product};
}

/* The weighted sum of squares that a level explains, or a ramp if that pays its penalty. */
static inline double lane_explained(const struct lane *lane, size_t begin, size_t end,
                                    double weight, double ramp_penalty)
{
    struct moments m = lane_moments(lane, begin, end);
    if (m.count < 2)
        return weight * m.value * m.value;
    double share = 1 / m.count;
    double covariance = m.product - m.time * m.value * share;
    double spread = m.time_squared - m.time * m.time * share;
    double ramp = weight * covariance * covariance - ramp_penalty * spread;
    return weight * m.value * m.value * share + (ramp > 0 ? ramp / spread : 0);
}

/* The line through a stretch, over the raster's indices. Its start is NaN if there are no values.
 */
struct line lane_line(const struct lane *lane, size_t begin, size_t end);

void cuts_remove(struct cuts *cuts, size_t index);
/* Does nothing if the boundary is there already. */
void cuts_insert(struct cuts *cuts, size_t position);
