#pragma once

#include "analysis/signal/signal.h"

/* The correlation of two signals of equal length, each without its linear trend. NaN when either
 * moves negligibly, or when signals this short and this smooth could agree as well by chance. */
double signal_correlation(const struct signal *a, const struct signal *b);
