#pragma once

#include "analysis/signal/raster.h"

/* Tests each boundary against the noise of the two stretches that it parts, and removes those that
 * fail, weakest first. The search assumed one level of noise throughout, which jobs do not have.
 * Returns -1 when out of memory. */
int review_cuts(const struct raster *raster, struct cuts *cuts);
