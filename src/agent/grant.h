/* What Slurm has told a job's processes about the job. The user can change all of it, so it decides
 * nothing about whose job it is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Unknown texts are NULL and unknown numbers NaN. */
struct grant {
    char *id; /* NULL while nothing is known */
    char *alias, *name, *partition, *account, *node_list;
    int64_t restarts;
    double cpus, gpus, memory_bytes; /* on this node */
    double time_limit_s;
    bool memory_is_default;
};

void grant_clear(struct grant *grant);
void grant_release(struct grant *grant);

/* Fills in a cleared grant from a run of NUL-ended strings, if that is of job `id` or, where `id`
 * is NULL, of any job. */
bool grant_read(struct grant *grant, const char *environment, size_t bytes, const char *id,
                const char *node);
