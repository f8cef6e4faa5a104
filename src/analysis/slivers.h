/* Where the grid is finer than the samples, a slow sample that spans a change has the mean of both
 * sides in all its bins, and looks like a stage of its own. */
#pragma once

#include "analysis/signal/stages.h"
#include "model/diagnosis.h"

/* Divides each such segment between its neighbours. */
int slivers_dissolve(const struct diagnosis *diagnosis, struct segment *segments, size_t *count,
                     struct error *error);
