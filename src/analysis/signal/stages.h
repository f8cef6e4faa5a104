#pragma once

#include "analysis/signal/signal.h"

enum segment_pattern {
    SEGMENT_STEADY, /* a level or a ramp in every signal */
    SEGMENT_PERIODIC,
    SEGMENT_BURSTY,
};

struct segment {
    size_t begin, end; /* `end` is one past the last sample */
    enum segment_pattern pattern;
    double period_samples; /* NaN unless periodic */
};

/* Cuts signals of equal length into consecutive segments that cover them, at least one.
 * The caller frees `*segments`. Returns -1 only when out of memory. */
int stages_find(const struct signal *signals, size_t signal_count, struct segment **segments,
                size_t *segment_count);
