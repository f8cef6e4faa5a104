/* What a batch scheduler tells its job through the environment. */
#pragma once

#include "base/buffer.h"
#include "model/job.h"

/* Unknown numbers are NaN and unknown texts NULL. The texts are the environment's own. */
struct allocation {
    const char *scheduler, *id, *name, *cluster, *partition, *account, *node;
    bool is_on_node;           /* the scheduler itself named this node */
    double cpus, memory_bytes; /* on this node */
    bool memory_is_default;
    double gpus;
    double time_limit_s, deadline_unix_s;

    /* The same on every node. */
    double node_memory_bytes, cpu_memory_bytes, node_gpus;
};

struct allocation scheduler_allocation(void);

/* Whether this process is within a task that srun started. */
bool scheduler_is_in_step(void);
/* Appends the nodes that are the command's to use, as a host list: the job's or, inside a step, the
 * step's. Gives the CPUs of each, such as "4(x2),2", where those are known. */
const char *scheduler_list_nodes(struct buffer *list);

/* Lowers a node's cores, memory and GPUs to what was granted. */
void allocation_limit_node(const struct allocation *allocation, struct node *node);
