/* When to sample: often at first, less so as the job ages or as sampling grows costly. */
#pragma once

#include <stdint.h>

/* Set the first two; the rest starts at zero. */
struct pace {
    int64_t fixed_us; /* 0 to adapt */
    double cores;
    double cost_us; /* the recent CPU time of a sample */
    int64_t interval_us;
};

/* Gives the job's age at the next sample, after one at `age_us` that took `cost_us` of CPU time. */
int64_t pace_next_us(struct pace *pace, int64_t age_us, int64_t cost_us);
/* The CPU time that this process has used. */
int64_t pace_own_cpu_us(void);
/* The longest interval that pace_next_us() can choose. */
int64_t pace_longest_us(const struct pace *pace);
/* Rounds a sample's time by under 0.1% of the interval, because jitter does not compress. */
int64_t pace_round_us(const struct pace *pace, int64_t age_us);
