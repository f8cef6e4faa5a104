#pragma once

#include "analysis/signal/period.h"

/* With their padding, these fill a transform of 4,096. */
enum {
    AUTOCORRELATION_MOST_SAMPLES = 3070
};

/* Finds a cycle of at least `shortest` samples as a peak of the autocorrelation that lines in the
 * spectrum confirm. It holds where noise hides the single cycles. Returns as period_find does. */
int autocorrelation_find_cycle(const float *values, size_t count, size_t shortest,
                               double negligible, struct cycle *cycle);
