/* Tests of a property: a function is tried with the seeds 1, 2, 3..., and a failure names its seed.
 */
#pragma once

#include "unit.h"

struct trials {
    void (*property)(void);
    uint64_t count;
};

static uint64_t trial_seed, trial_state; /* the seed is 0 between tests */

/* SplitMix64, which gives the same on every machine. */
static inline uint64_t trial_bits(void)
{
    uint64_t bits = trial_state += UINT64_C(0x9e3779b97f4a7c15);

    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

static inline uint64_t trial_below(uint64_t limit)
{
    return trial_bits() % limit;
}

/* Each length in bits is as likely, and so is its complement. */
static inline uint64_t trial_any_size(void)
{
    uint64_t shift = trial_below(64), number = trial_bits() >> shift;

    return trial_below(2) ? number : ~number;
}

static inline void trials_run(void **state)
{
    const struct trials *trials = *state;

    for (trial_seed = 1; trial_seed <= trials->count; trial_seed++) {
        trial_state = trial_seed;
        trials->property();
    }
    trial_seed = 0;
}

static inline int trials_end(void **state)
{
    (void)state;
    if (trial_seed)
        print_error("It failed with the seed %llu.\n", (unsigned long long)trial_seed);
    return 0;
}

#define trial_test(property, count)                                              \
    {                                                                            \
        .name = #property, .test_func = trials_run, .teardown_func = trials_end, \
        .initial_state = &(struct trials){property, count},                      \
    }
