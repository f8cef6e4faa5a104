/* For a job that is only accounted, these stand in for the features of the same names. All other
 * features are then unknown, and so the same rules find only what the accounts can support. */
#pragma once

#include "analysis/features/feature.h"

struct account_feature {
    const char *name;
    double (*number)(const struct scope *scope, int argument); /* NULL if the feature's own works */
    int argument;
    const char *lacks; /* why it can be unknown; NULL if accounts seldom show it */
};

const struct account_feature *account_feature_find(const char *name);
/* NULL if it is simply not among the things that accounts hold. `feature` may be NULL. */
const char *account_feature_why_unknown(const struct account_feature *feature,
                                        const struct study *study);
