/* A rule's conditions, such as `waiting >= 20%`. */
#pragma once

#include "analysis/rules/rules.h"

int condition_parse(const char *text, struct arena *arena, struct condition *condition,
                    struct error *error);

/* Finds a feature that is a number, or says why the name is none. */
int condition_feature(const char *name, struct arena *arena, struct feature_ref *feature,
                      struct error *error);

/* Missing is not zero: what was not measured neither holds nor fails. */
enum truth {
    TRUTH_FALSE,
    TRUTH_UNKNOWN,
    TRUTH_TRUE
};

/* False as soon as one condition is. `unknown`, unless NULL or already set, gets the first feature
 * that is not known. */
enum truth conditions_test(const struct conditions *conditions, const struct scope *scope,
                           const struct feature_ref **unknown);
