/* What a launcher tells one of its tasks through the environment. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct task {
    char launch[256]; /* the same in all tasks of one launch, and in no other's; "" in no task */
    size_t count, local_count, node_count; /* at least 1 */
};

/* The innermost launcher's view, for a task that may be `sonde run` itself. */
struct task task_identify(void);
/* Slurm's view. Its launch is "" outside a step. */
struct task task_of_slurm_step(void);
