#include "record/scheduler.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

/* The names of the variables, or NULL where a scheduler has none. */
struct scheduler {
    const char *title;
    const char *id, *name, *cluster, *partition, *account, *node;
    const char *cpus, *node_mebibytes, *cpu_mebibytes, *start_unix_s, *end_unix_s;
};

/* Slurm is first because its Torque wrappers set PBS_JOBID as well. */
static const struct scheduler schedulers[] = {
    {
        .title = "slurm",
        .id = "SLURM_JOB_ID",
        .name = "SLURM_JOB_NAME",
        .cluster = "SLURM_CLUSTER_NAME",
        .partition = "SLURM_JOB_PARTITION",
        .account = "SLURM_JOB_ACCOUNT",
        .node = "SLURMD_NODENAME",
        .cpus = "SLURM_CPUS_ON_NODE",
        .node_mebibytes = "SLURM_MEM_PER_NODE",
        .cpu_mebibytes = "SLURM_MEM_PER_CPU",
        .start_unix_s = "SLURM_JOB_START_TIME",
        .end_unix_s = "SLURM_JOB_END_TIME",
    },
    {
        .title = "pbs",
        .id = "PBS_JOBID",
        .name = "PBS_JOBNAME",
        .partition = "PBS_QUEUE",
        .account = "PBS_ACCOUNT",
    },
    {
        .title = "lsf",
        .id = "LSB_JOBID",
        .name = "LSB_JOBNAME",
        .partition = "LSB_QUEUE",
        .account = "LSB_PROJECT_NAME",
    },
    {
        .title = "pjm",
        .id = "PJM_JOBID",
        .name = "PJM_JOBNAME",
        .partition = "PJM_RSCGRP",
    },
};

/* Slurm puts the end of a job with no limit a year ahead. */
static const double UNLIMITED_S = 364 * 86400.0;
static const double MEBIBYTE = 1 << 20;

static const char *text(const char *variable)
{
    const char *value = variable ? getenv(variable) : NULL;

    return value && *value ? value : NULL;
}

/* NaN for 0 too, which as a memory request means all that the node has. */
static double number(const char *variable)
{
    const char *value = text(variable);
    char *end = NULL;
    long long parsed = value ? strtoll(value, &end, 10) : 0;

    return parsed > 0 && !*end ? (double)parsed : NAN;
}

struct allocation scheduler_allocation(void)
{
    static const struct scheduler none;
    const struct scheduler *found = &none;

    for (size_t i = 0; found == &none && i < ARRAY_LENGTH(schedulers); i++)
        if (text(schedulers[i].id))
            found = &schedulers[i];

    double node_bytes = number(found->node_mebibytes) * MEBIBYTE;
    double cpu_bytes = number(found->cpu_mebibytes) * MEBIBYTE, cpus = number(found->cpus);
    double limit_s = number(found->end_unix_s) - number(found->start_unix_s);
    return (struct allocation){
        .scheduler = found->title,
        .id = text(found->id),
        .name = text(found->name),
        .cluster = text(found->cluster),
        .partition = text(found->partition),
        .account = text(found->account),
        .node = text(found->node),
        .cpus = cpus,
        .memory_bytes = isnan(node_bytes) ? cpu_bytes * cpus : node_bytes,
        .memory_is_default = found != &none && isnan(node_bytes),
        .time_limit_s = limit_s > 0 && limit_s < UNLIMITED_S ? limit_s : NAN,
    };
}

void allocation_limit_node(const struct allocation *allocation, struct node *node)
{
    /* Where nothing confines the job to its CPUs, the kernel gives each thread a core of its own.
     */
    node->cores = fmin(node->cores, allocation->cpus);
    node->memory_limit_bytes = fmin(node->memory_limit_bytes, allocation->memory_bytes);
}
