#include "record/pace.h"

#include <math.h>
#include <stddef.h>
#include <time.h>

#include "base/array.h"

/* The share of the job's cores that sampling may take. */
static const double BUDGET = 0.005;
/* One slow sample, as when a parallel build starts, should not change the interval. */
static const double COST_WEIGHT = 1.0 / 16;

/* A minute has 900 samples, an hour 6,000, and a week 74,000. Only cost leads past 10 s. */
static const struct {
    double from_age_s;
    int64_t interval_ms;
} steps[] = {
    {0, 50},      {30, 100},     {120, 200},     {300, 500},        {900, 1000},
    {3600, 2000}, {14400, 5000}, {43200, 10000}, {INFINITY, 30000},
};

static int64_t adapted_us(const struct pace *pace, int64_t age_us)
{
    double affordable_ms = pace->cost_us / 1e3 / (BUDGET * (pace->cores > 0 ? pace->cores : 1));
    size_t i = 0;

    while (i + 1 < ARRAY_LENGTH(steps) && ((double)age_us / 1e6 >= steps[i + 1].from_age_s ||
                                           (double)steps[i].interval_ms < affordable_ms))
        i++;
    return steps[i].interval_ms * 1000;
}

int64_t pace_next_us(struct pace *pace, int64_t age_us, int64_t cost_us)
{
    pace->cost_us += COST_WEIGHT * ((double)cost_us - pace->cost_us);
    int64_t interval_us = pace->fixed_us ? pace->fixed_us : adapted_us(pace, age_us);

    pace->interval_us = interval_us;
    /* A late sample neither shifts the later ones nor is followed by another at once. */
    return (age_us + interval_us / 2) / interval_us * interval_us + interval_us;
}

int64_t pace_own_cpu_us(void)
{
    struct timespec used;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (int64_t)used.tv_sec * 1000000 + used.tv_nsec / 1000;
}

int64_t pace_longest_us(const struct pace *pace)
{
    return pace->fixed_us ? pace->fixed_us : steps[ARRAY_LENGTH(steps) - 1].interval_ms * 1000;
}

int64_t pace_round_us(const struct pace *pace, int64_t age_us)
{
    int64_t unit_us = 1;

    while (unit_us < 1000 && unit_us * 10000 <= pace->interval_us)
        unit_us *= 10;
    return age_us - age_us % unit_us;
}
