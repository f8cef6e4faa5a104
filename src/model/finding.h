/* A sign of waste, or the cause of one. Everything in it belongs to the diagnosis. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum severity {
    SEVERITY_NOTE,
    SEVERITY_WARNING,
    SEVERITY_CRITICAL,
    SEVERITY_COUNT
};

struct text_list {
    const char **items;
    size_t count;
};

struct named_value {
    const char *name;
    double value;
};

struct finding {
    const char *id, *title, *evidence, *advice;
    const char *blame;   /* ends "This job lost an hour to ..."; may be NULL */
    const char *verdict; /* ends "This job ..."; may be NULL */
    enum severity severity;
    double lost_s; /* wall time, that of its causes included */
    double lost_core_s, lost_gpu_s;
    /* Whether the cost is an allocation left unused. `lost_s` is then the share of the run that
     * this amounts to, and a fix saves core-hours but need not save time. */
    bool wastes_allocation;

    size_t *stages;
    size_t stage_count;
    struct text_list nodes, files, sites;
    int *ranks;
    size_t rank_count;

    struct named_value *values; /* the features that the rule looked at */
    size_t value_count;
    struct finding *causes;
    size_t cause_count;
};

/* A rule that could not be tried. */
struct unchecked {
    const char *id;
    const char *topic; /* what was not measured, as a phrase; NULL if too minor for the digest */
    const char *reason;
};

const char *severity_name(enum severity severity);

/* Whether its causes account for at least half of a finding's cost. */
bool finding_is_explained(const struct finding *finding);

/* The deepest cause that accounts for most of a finding, or the finding itself. */
const struct finding *finding_root_cause(const struct finding *finding);
