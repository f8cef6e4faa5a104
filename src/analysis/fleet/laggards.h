/* Nodes that do less than the other nodes of their jobs, job after job. */
#pragma once

#include "analysis/fleet/tally.h"
#include "base/buffer.h"

enum {
    LAGGARD_FEWEST_JOBS = 5
};

struct laggard {
    struct named named;
    size_t compared_jobs, slow_jobs;
    double share_sum; /* of its rate against the median node's, over the slow jobs */
    const char *first_user;
    bool has_several_users; /* without which the cause may be one program's layout */
    struct ranking jobs;    /* the largest of the slow ones, whose values are those shares */
};

struct laggards {
    struct named *nodes;
    size_t compared_jobs;
    struct buffer names;
    struct named_list slow; /* from laggards_finish(): each `struct laggard`, the worst first */
};

void laggards_add(struct laggards *laggards, const struct footprint *job, struct arena *arena);
/* Must be called. */
void laggards_finish(struct laggards *laggards, size_t most, struct arena *arena);
