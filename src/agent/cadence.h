/* How often a job or a node deserves a sample: every second while it changes, and ever more seldom
 * while it stays as it is. */
#pragma once

#include "agent/moment.h"
#include "collect/sampler.h"

/* Intervals are this times a power of two, so that streams of different rates wake the agent at
 * the same moments. */
#define CADENCE_FASTEST_NS SECOND_NS

struct cadence {
    struct cadence_signal *signals;
    size_t signal_count;
    int64_t last_ns, moved_ns; /* of the last sample, and of the last one that left a band */
    int slow_samples;          /* since the last look for a fast cycle */
    int64_t interval_ns;       /* the result */
};

/* -1 when out of memory. */
int cadence_open(struct cadence *cadence, const struct channel *channels, size_t channel_count);
void cadence_close(struct cadence *cadence);
/* Takes the raw values of a sample, and sets `interval_ns`. */
void cadence_observe(struct cadence *cadence, int64_t time_ns, const double *values);

/* The multiple of the interval at which to sample next. A late sample neither shifts the later ones
 * nor is followed by another at once. */
static inline int64_t cadence_due_ns(int64_t last_ns, int64_t interval_ns)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): an interval is 10 ms or more */
    return (last_ns + interval_ns / 2) / interval_ns * interval_ns + interval_ns;
}
