/* Spaces out the reads of a costly source, so that it keeps to a share of a core. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct ration {
    int64_t last_ns, cost_ns; /* when the last read began, and what it took */
};

static inline bool ration_allows(const struct ration *ration, int64_t now_ns, double budget_cores)
{
    const double longest_wait_ns = 10e9;
    double waited_ns = (double)(now_ns - ration->last_ns);

    return waited_ns >= longest_wait_ns || waited_ns >= (double)ration->cost_ns / budget_cores;
}
