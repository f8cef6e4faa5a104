/* Puts settled claims into words, as the diagnosis's tree of findings. */
#pragma once

#include "analysis/rules/claim.h"

/* Whether the claim's rule, or its case, states a severity. */
bool findings_fixed_severity(const struct claim *claim, enum severity *severity);

/* -1 when out of memory. */
int findings_write(const struct claims *claims);
