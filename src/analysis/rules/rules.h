/* The diagnosis rules: the built-in ones, and whatever a site or user lays over them.
 * docs/rules.md describes the YAML. */
#pragma once

#include "analysis/features/feature.h"

enum relation {
    LESS,
    AT_MOST,
    MORE,
    AT_LEAST,
    EQUAL,
    UNEQUAL
};

struct condition {
    const char *text;
    struct feature_ref feature;
    enum relation relation;
    double value;
};

/* They hold when all of them do. */
struct conditions {
    struct condition *items;
    size_t count;
};

/* Sentences with {features} in them. One with an unknown feature is left out. */
struct words {
    struct text_list sentences;
};

/* What a rule says. A case of the rule replaces the parts that it gives. */
struct rule_case {
    struct conditions when;
    struct words title, evidence, advice, blame, verdict;
    bool has_severity; /* otherwise the cost decides */
    enum severity severity;
};

/* A rule's id, with the place that names it. */
struct rule_ref {
    const char *id, *origin;
    size_t index;
};

struct rule_refs {
    struct rule_ref *items;
    size_t count;
};

struct rule {
    const char *id, *meaning, *topic;
    const char *origin; /* "FILE:LINE" of its last change, or NULL if that is built in */
    bool enabled, whole_job;
    struct conditions applies, overall, explains_when;
    struct rule_case base, *cases;
    size_t case_count;
    struct rule_refs explains, part_of, unless;
    struct feature_ref loss, waste, gpu_waste; /* each absent if it has no name */
};

struct rules {
    struct rule *items;
    size_t count;
    struct arena arena;
};

enum {
    RULES_MAX_FILE_BYTES = 1 << 20
};

/* The built-in rules. */
struct rules *rules_create(struct error *error);
void rules_destroy(struct rules *rules);

/* Adds, changes or switches off rules. The error starts with "FILE_NAME:LINE", and after one the
 * rules are only fit to be destroyed. */
int rules_add(struct rules *rules, const char *file_name, const char *yaml, size_t length,
              struct error *error);

struct rule *rules_find(const struct rules *rules, const char *id);

static inline bool rule_has_cost(const struct rule *rule)
{
    return rule->loss.name || rule->waste.name || rule->gpu_waste.name;
}
