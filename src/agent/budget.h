/* Holds all the agent's CPU time to a share of one core, by setting the shortest interval that any
 * stream may have. Streams that are slow anyway lose nothing to those that want to be fast. */
#pragma once

#include <stdbool.h>

#include "agent/cadence.h"

enum {
    BUDGET_STEPS = 7 /* intervals of 1 to 64 s */
};

/* Set `share`, and zero the rest. */
struct budget {
    double share;
    double saved_s; /* CPU time in hand; below 0, a debt */
    double drawn_s; /* from the reserve, which what is not needed fills again */
    int64_t last_ns, last_cpu_ns;
    double demand[BUDGET_STEPS]; /* the share of a core that each shortest interval would take */
};

/* Accounts for the time since the last call, and forgets the demand. `cpu_ns` is a running total.
 */
void budget_settle(struct budget *budget, int64_t now_ns, int64_t cpu_ns);
/* Pays for finding and starting jobs out of a reserve, while that lasts. Otherwise a hundred jobs
 * that start at once would go unsampled for their first minutes. */
void budget_draw(struct budget *budget, int64_t cost_ns);
/* Adds a stream whose sample costs `cost_ns`, and that wants one every `interval_ns`. */
void budget_demand(struct budget *budget, double cost_ns, int64_t interval_ns);
int64_t budget_shortest_ns(const struct budget *budget);
/* Whether it is overrun for good, by what no interval can save. */
bool budget_is_too_small(const struct budget *budget);
/* Whether a sample out of turn can be paid for. */
bool budget_has_slack(const struct budget *budget);
