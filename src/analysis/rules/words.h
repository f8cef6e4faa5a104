/* A rule's sentences, with {features} in them. "{{" and "}}" stand for the brackets. */
#pragma once

#include "analysis/rules/rules.h"

int words_check(const char *sentence, struct arena *arena, struct error *error);

/* The features that went into some words. */
struct feature_refs {
    struct feature_ref *items;
    size_t count;
};

/* The sentences whose features are all known, in the diagnosis's arena, or NULL if there are none.
 * Their features are added to `used`, whose items the caller frees. */
const char *words_render(const struct words *words, const struct scope *scope,
                         struct feature_refs *used);
