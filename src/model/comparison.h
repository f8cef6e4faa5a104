/* Several runs side by side. The first is the one that the others are measured against. */
#pragma once

#include "model/diagnosis.h"

/* A stage of the first run and its match in another. One of them is NULL for a stage that is new,
 * or gone. */
struct stage_pair {
    const struct stage *before, *after;
};

struct metric_change {
    const char *name, *unit;
    double before, after; /* means */
};

/* Likewise for a finding or a cause. */
struct finding_pair {
    const struct finding *before, *after;
};

struct compared_run {
    const char *input;
    const struct diagnosis *diagnosis;
    bool finished;   /* if not, its length says nothing about its speed */
    double slowdown; /* 0.1 for a tenth longer than the first run */
    double core_s;

    struct stage_pair *stages;
    size_t stage_count;
    struct metric_change *metrics; /* those that changed by an amount that matters */
    size_t metric_count;
    struct finding_pair *findings;
    size_t finding_count;

    /* Against the smallest run. All NaN unless the sizes differ. */
    double size, speedup, efficiency;
};

struct comparison {
    struct compared_run *runs;
    size_t run_count;
    const char *size_unit;             /* "cores", "nodes", "ranks" or "working cores", or NULL */
    const struct compared_run *choice; /* the size to choose, or NULL */
    const char *verdict;
    struct arena arena;
};

const char *finding_pair_id(const struct finding_pair *pair);
/* "new", "gone" or "stays". */
const char *finding_pair_status(const struct finding_pair *pair);
