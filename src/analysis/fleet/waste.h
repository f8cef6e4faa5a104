/* Where the core-hours and GPU-hours of many jobs went. */
#pragma once

#include "analysis/fleet/tally.h"

enum currency {
    CURRENCY_CORES,
    CURRENCY_GPUS,
    CURRENCY_COUNT
};

/* Of a set of jobs. */
struct spending {
    struct named named;
    size_t jobs;
    size_t judged_jobs;     /* whose use is known: of the others, no waste may have been seen */
    size_t judged_gpu_jobs; /* those of them that had GPUs */
    double given_s[CURRENCY_COUNT], wasted_s[CURRENCY_COUNT];
};

void spending_add(struct spending *spending, const struct footprint *job);
/* NaN where no waste was seen because no use is known. */
double spending_wasted_s(const struct spending *spending, enum currency currency);

enum waste_key {
    WASTE_BY_FINDING,
    WASTE_BY_USER,
    WASTE_BY_ACCOUNT,
    WASTE_KEY_COUNT
};

struct waste {
    struct spending all;
    struct named *tables[WASTE_KEY_COUNT];
    struct ranking worst[CURRENCY_COUNT]; /* whose values are the seconds given */
    /* From waste_finish(): each a `struct spending` that wasted some, most first. */
    struct named_list ranked[CURRENCY_COUNT][WASTE_KEY_COUNT];
};

/* No list gets more than `most` items. */
void waste_start(struct waste *waste, size_t most);
void waste_add(struct waste *waste, const struct footprint *job, struct arena *arena);
void waste_finish(struct waste *waste, struct arena *arena);
