#pragma once

#include "analysis/signal/signal.h"

struct trend {
    double first, last; /* a robust line's values at both ends */
    double fit;         /* 0..1: share of the variance that the line explains */
    /* 0..1: share of the signal's tenths that move on with the line. Near 1 for a leak, also one in
     * steps or with a sawtooth; low for one allocation and then a plateau. */
    double steadiness;
};

/* Returns 0, or -1 when out of memory. A signal without values gives zeros. */
int trend_find(const struct signal *signal, struct trend *trend);
