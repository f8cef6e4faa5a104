#include "agent/budget.h"

#include <math.h>

/* Savings are spent, and debts paid, over this time. That also pays for what is no sample, such as
 * waking and sending, without a model of it. */
static const double HORIZON_S = 30;
/* Intervals go in steps, so the use swings about what is aimed for. */
static const double AIM = 0.9;
/* In seconds of the budget. A quiet hour must not buy a loud one. */
static const double MOST_SAVED_S = 30, MOST_OWED_S = 120, RESERVE_S = 300;

void budget_settle(struct budget *budget, int64_t now_ns, int64_t cpu_ns)
{
    if (budget->last_ns) {
        double earned_s = budget->share * seconds_of(now_ns - budget->last_ns);
        double saved_s =
            budget->saved_s + AIM * earned_s - seconds_of(cpu_ns - budget->last_cpu_ns);
        double spare_s = fmax(saved_s - MOST_SAVED_S * budget->share, 0);

        budget->saved_s = fmax(saved_s - spare_s, -MOST_OWED_S * budget->share);
        budget->drawn_s = fmax(budget->drawn_s - spare_s - (1 - AIM) * earned_s, 0);
    }
    budget->last_ns = now_ns;
    budget->last_cpu_ns = cpu_ns;
    for (int step = 0; step < BUDGET_STEPS; step++)
        budget->demand[step] = 0;
}

void budget_draw(struct budget *budget, int64_t cost_ns)
{
    double covered_s = fmin(seconds_of(cost_ns), RESERVE_S * budget->share - budget->drawn_s);

    if (!budget->last_ns) /* the agent's own start is not counted */
        return;
    budget->drawn_s += covered_s;
    budget->saved_s += covered_s;
}

void budget_demand(struct budget *budget, double cost_ns, int64_t interval_ns)
{
    for (int step = 0; step < BUDGET_STEPS; step++) {
        int64_t shortest_ns = CADENCE_FASTEST_NS << step;
        budget->demand[step] +=
            cost_ns / (double)(interval_ns > shortest_ns ? interval_ns : shortest_ns);
    }
}

int64_t budget_shortest_ns(const struct budget *budget)
{
    double allowed = AIM * budget->share + budget->saved_s / HORIZON_S;
    int step = 0;

    while (step + 1 < BUDGET_STEPS && budget->demand[step] > allowed)
        step++;
    return CADENCE_FASTEST_NS << step;
}

bool budget_is_too_small(const struct budget *budget)
{
    return budget->saved_s <= -MOST_OWED_S * budget->share;
}

bool budget_has_slack(const struct budget *budget)
{
    return budget->saved_s > -HORIZON_S * budget->share;
}
