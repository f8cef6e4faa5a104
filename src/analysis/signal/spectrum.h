#pragma once

#include "analysis/signal/contour.h"
#include "analysis/signal/period.h"

/* Searches a contour of any length for a cycle by its autocorrelation and spectrum: the whole of it
 * in coarse means, then excerpts in finer ones. Returns as period_find does. */
int spectrum_find_period(const struct contour *contour, struct cycle *cycle);
