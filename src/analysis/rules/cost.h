/* What findings cost, counted so that no second is charged twice. */
#pragma once

#include "analysis/rules/claim.h"

/* Fills in the claim's own estimate. -1 when out of memory. */
int cost_estimate(struct claim *claim);

/* Hangs each claim under the sign that it explains. Then, in each stage, makes a sign cost at least
 * what its causes do, and all signs together no more than the stage lasts. */
void cost_settle(struct claims *claims);

/* The wall time that a claim has been charged. */
double cost_lost_s(const struct claim *claim);

/* Whether the cost is enough to mention, and how grave it is. */
bool cost_is_notable(const struct claim *claim);
enum severity cost_severity(const struct claim *claim);
