#pragma once

#include "analysis/signal/signal.h"

/* What a signal does apart from its linear trend. */
struct fluctuation {
    float *values; /* NULL if that is negligible; the owner frees it */
    size_t length;
    double smoothness; /* the correlation of neighbouring samples */
};

/* Returns -1 when out of memory. */
int fluctuation_from_signal(const struct signal *signal, struct fluctuation *fluctuation);

/* Takes two of equal length. NaN when either is negligible, or when signals this short and this
 * smooth could agree as well by chance. */
double fluctuation_correlation(const struct fluctuation *a, const struct fluctuation *b);
