#pragma once

#include "analysis/signal/period.h"

/* With their padding, these fill a transform of 4,096. */
enum {
    AUTOCORRELATION_MOST_SAMPLES = 3070
};

struct cycle_query {
    size_t shortest_lag;
    double negligible;
    double lost_variance; /* what taking means has removed from the values; it does not repeat */
};

/* Finds a cycle as a peak of the autocorrelation that lines in the
 * spectrum confirm. It holds where noise hides the single cycles. Returns as period_find does. */
int autocorrelation_find_cycle(const float *values, size_t count, struct cycle_query query,
                               struct cycle *cycle);
