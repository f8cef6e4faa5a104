#pragma once

#include "analysis/signal/raster.h"

/* Cuts the raster into stretches in which each lane is a level or a ramp. The raster's sums must
 * be up to date, and `cuts` must have room for its length plus one. Returns -1 when out of memory.
 */
int partition_find(const struct raster *raster, struct cuts *cuts);

/* The best place for one boundary between `begin` and `end`, which are far enough apart for one.
 * `gain` receives what it explains. */
size_t partition_best_cut(const struct raster *raster, size_t begin, size_t end, double *gain);
