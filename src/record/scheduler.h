/* What a batch scheduler tells its job through the environment. */
#pragma once

#include "model/job.h"

/* Unknown numbers are NaN and unknown texts NULL. The texts are the environment's own. */
struct allocation {
    const char *scheduler, *id, *name, *cluster, *partition, *account, *node;
    double cpus, memory_bytes; /* on this node */
    bool memory_is_default;
    double time_limit_s;
};

struct allocation scheduler_allocation(void);

/* Lowers a node's cores and memory to what was granted. */
void allocation_limit_node(const struct allocation *allocation, struct node *node);
