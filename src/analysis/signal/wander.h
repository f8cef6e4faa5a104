#pragma once

#include <stdbool.h>

#include "analysis/signal/raster.h"

/* Whether smooth noise explains the raster about as well as the boundaries do. The review cannot
 * tell in a short job: lines cut to fit such noise leave little of it to judge them by. */
bool wander_explains(const struct raster *raster, const struct cuts *cuts);
