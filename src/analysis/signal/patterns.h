#pragma once

#include "analysis/signal/boundaries.h"
#include "analysis/signal/stages.h"

/* Sets the pattern and period of a segment. Returns -1 when out of memory. */
int pattern_find(const struct folded_job *job, struct segment *segment);

/* Joins to each periodic segment the neighbours in which its cycle only goes on, and returns how
 * many segments are left. */
size_t pattern_join_cycles(const struct folded_job *job, struct segment *segments, size_t count);
