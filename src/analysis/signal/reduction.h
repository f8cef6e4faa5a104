/* Short stand-ins for a long signal, for questions that do not need every sample. Each gives the
 * signal itself if that is short enough, and otherwise borrows the reduction's room. */
#pragma once

#include "analysis/signal/signal.h"

enum {
    REDUCTION_MOST_SAMPLES = 3000
};

struct reduction {
    double values[REDUCTION_MOST_SAMPLES];
    size_t block; /* samples of the signal for each of these */
};

/* One sample from each block, which keeps the signal's scatter. */
struct signal reduction_thin(const struct signal *signal, struct reduction *reduction);
/* Likewise, but among them are the highest and lowest samples of each eighth of the signal. */
struct signal reduction_thin_with_peaks(const struct signal *signal, struct reduction *reduction);
/* The mean of each block. */
struct signal reduction_average(const struct signal *signal, struct reduction *reduction);
