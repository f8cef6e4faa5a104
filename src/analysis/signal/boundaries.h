/* The steps that place a job's boundaries, in the order in which they run. */
#pragma once

#include "analysis/signal/fold.h"
#include "analysis/signal/raster.h"

/* The signals that move, with their repetition folded away. */
struct folded_job {
    struct contour *contours;
    struct contour *unfolded; /* the same, as they were */
    size_t contour_count;
    size_t length;
    struct runs runs;
};

/* Boundaries at which a level or a ramp changes. Returns -1 when out of memory. */
int boundaries_from_levels(const struct folded_job *job, struct cuts *cuts);

/* Adds the ends of the runs of cycles and bursts, where no boundary is near. Each run needs room
 * for two. */
void boundaries_from_runs(const struct folded_job *job, struct cuts *cuts);

enum {
    BOUNDARIES_MOST_FROM_SPREAD = 20
};

/* Adds boundaries at which only the size of the fluctuation changes. */
void boundaries_from_spread(const struct folded_job *job, struct cuts *cuts);
