/* What one rule has found, on its way to becoming a finding. */
#pragma once

#include "analysis/rules/rules.h"

struct claim {
    const struct rule *rule;
    bool holds;
    struct scope scope;                  /* the stages in which it holds */
    const struct rule_case *chosen_case; /* the base, if the rule has no cases */
    struct claim *sign;                  /* the claim that this one explains, or NULL */

    double *lost_s;      /* in each of the job's stages */
    double *waste_share; /* likewise: of the allocation, for the time that is not lost otherwise */
    double lost_gpu_s;
};

struct claims {
    struct study *study;
    struct claim *items; /* one for each rule, in the same order */
    size_t count;
};

/* Steps through the causes of a sign or, with NULL, through the claims that explain nothing.
 * `*cause` starts as NULL. */
bool claims_next(const struct claims *claims, const struct claim *sign, struct claim **cause);
