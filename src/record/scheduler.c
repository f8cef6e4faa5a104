#include "record/scheduler.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/array.h"
#include "record/variable.h"

/* The names of the variables, or NULL where a scheduler has none. */
struct scheduler {
    const char *title;
    const char *id, *name, *cluster, *partition, *account, *node;
    const char *cpus, *node_mebibytes, *cpu_mebibytes, *start_unix_s, *end_unix_s;
    const char *gpus, *node_gpus;
    /* The nodes: as a host list, as pairs of a name and its slots, or one on each line of a file.
     */
    const char *node_list, *node_slots, *node_file;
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
        .gpus = "SLURM_GPUS_ON_NODE",
        .node_gpus = "SLURM_GPUS_PER_NODE",
        .node_list = "SLURM_JOB_NODELIST",
    },
    {
        .title = "pbs",
        .id = "PBS_JOBID",
        .name = "PBS_JOBNAME",
        .partition = "PBS_QUEUE",
        .account = "PBS_ACCOUNT",
        .node_file = "PBS_NODEFILE",
    },
    {
        .title = "lsf",
        .id = "LSB_JOBID",
        .name = "LSB_JOBNAME",
        .partition = "LSB_QUEUE",
        .account = "LSB_PROJECT_NAME",
        .node_slots = "LSB_MCPU_HOSTS",
        .node_file = "LSB_DJOB_HOSTFILE",
    },
    {
        .title = "pjm",
        .id = "PJM_JOBID",
        .name = "PJM_JOBNAME",
        .partition = "PJM_RSCGRP",
        .node_file = "PJM_O_NODEINF",
    },
};

/* Slurm puts the end of a job with no limit a year ahead. */
static const double UNLIMITED_S = 364 * 86400.0;
static const double MEBIBYTE = 1 << 20;
/* A line for each of two million slots. */
static const off_t MAX_NODE_FILE_BYTES = 64 << 20;

/* NaN for 0 too, which as a memory request means all that the node has. */
static double parse_number(const char *value)
{
    char *end = NULL;
    long long parsed = value ? strtoll(value, &end, 10) : 0;

    return parsed > 0 && !*end ? (double)parsed : NAN;
}

static double number(const char *variable)
{
    return parse_number(variable_text(variable));
}

static const struct scheduler *find_scheduler(void)
{
    static const struct scheduler none;

    for (size_t i = 0; i < ARRAY_LENGTH(schedulers); i++)
        if (variable_text(schedulers[i].id))
            return &schedulers[i];
    return &none;
}

/* Of "2" or "a100:2". A list of several types is not added up. */
static double count_gpus(const char *request)
{
    if (!request || strchr(request, ','))
        return NAN;
    return parse_number(strchr(request, ':') ? strrchr(request, ':') + 1 : request);
}

struct allocation scheduler_allocation(void)
{
    const struct scheduler *found = find_scheduler();
    double node_bytes = number(found->node_mebibytes) * MEBIBYTE;
    double cpu_bytes = number(found->cpu_mebibytes) * MEBIBYTE, cpus = number(found->cpus);
    double limit_s = number(found->end_unix_s) - number(found->start_unix_s);
    bool limited = limit_s > 0 && limit_s < UNLIMITED_S;
    return (struct allocation){
        .scheduler = found->title,
        .id = variable_text(found->id),
        .name = variable_text(found->name),
        .cluster = variable_text(found->cluster),
        .partition = variable_text(found->partition),
        .account = variable_text(found->account),
        .node = variable_text(found->node),
        .is_on_node = variable_text(found->node),
        .cpus = cpus,
        .memory_bytes = isnan(node_bytes) ? cpu_bytes * cpus : node_bytes,
        .memory_is_default = found->title && isnan(node_bytes),
        .gpus = number(found->gpus),
        .time_limit_s = limited ? limit_s : NAN,
        .deadline_unix_s = limited ? number(found->end_unix_s) : NAN,
        .node_memory_bytes = node_bytes,
        .cpu_memory_bytes = cpu_bytes,
        .node_gpus = count_gpus(variable_text(found->node_gpus)),
    };
}

/* A node comes once for each of its slots, as a rule all in a row. */
static void add_name(struct buffer *list, size_t *last_start, const char *name, size_t length)
{
    if (!length || (list->length - *last_start == length &&
                    memcmp(list->data + *last_start, name, length) == 0))
        return;
    buffer_add(list, list->length ? "," : "");
    *last_start = list->length;
    buffer_append(list, name, length);
}

static void add_slots(struct buffer *list, const char *pairs)
{
    size_t last_start = 0;

    for (bool is_name = true; *(pairs += strspn(pairs, " ")); is_name = !is_name) {
        size_t length = strcspn(pairs, " ");
        if (is_name)
            add_name(list, &last_start, pairs, length);
        pairs += length;
    }
}

static void add_file(struct buffer *list, const char *path)
{
    struct stat status;
    bool plain = stat(path, &status) == 0 && S_ISREG(status.st_mode); /* a pipe would block */
    FILE *in = plain && status.st_size <= MAX_NODE_FILE_BYTES ? fopen(path, "re") : NULL;
    size_t room = 0, last_start = 0;
    char *line = NULL;

    while (in && getline(&line, &room, in) > 0) {
        const char *name = line + strspn(line, " \t");
        add_name(list, &last_start, name, strcspn(name, " \t\r\n:#"));
    }
    free(line);
    if (in)
        fclose(in);
}

/* Slurm gives the batch script, and salloc's shell, step numbers just below 2^32. */
bool scheduler_is_in_step(void)
{
    return variable_text("SLURM_STEP_ID") && !(number("SLURM_STEP_ID") > INT32_MAX);
}

const char *scheduler_list_nodes(struct buffer *list)
{
    const struct scheduler *found = find_scheduler();

    if (found->node_list && scheduler_is_in_step()) {
        buffer_add(list, variable_text("SLURM_STEP_NODELIST") ? variable_text("SLURM_STEP_NODELIST")
                                                              : "");
    } else if (variable_text(found->node_list)) {
        buffer_add(list, variable_text(found->node_list));
        return variable_text("SLURM_JOB_CPUS_PER_NODE");
    } else if (variable_text(found->node_slots)) {
        add_slots(list, variable_text(found->node_slots));
    } else if (variable_text(found->node_file)) {
        add_file(list, variable_text(found->node_file));
    }
    return NULL;
}

void allocation_limit_node(const struct allocation *allocation, struct node *node)
{
    /* Where nothing confines the job to its CPUs, the kernel gives each thread a core of its own.
     */
    node->cores = fmin(node->cores, allocation->cpus);
    node->gpus = fmin(node->gpus, allocation->gpus);
    node->memory_limit_bytes = fmin(node->memory_limit_bytes, allocation->memory_bytes);
}
