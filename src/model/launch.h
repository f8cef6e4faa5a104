/* How a job's ranks were started. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct node;

struct placement {
    int32_t launch; /* counts the launches in a job script, from 0 */
    int32_t rank, pid;
    const struct node *node;
    const char *cpus; /* its affinity, such as "0-3,64-67" */
    double cores;     /* physical ones in that */
    double threads;   /* the most that it kept busy at once; NaN if unknown */
    double cpu_s;
};

struct variable {
    const char *name, *value;
};

enum launcher {
    LAUNCHER_NONE,
    LAUNCHER_OPEN_MPI,
    LAUNCHER_MPICH,
    LAUNCHER_SRUN,
    LAUNCHER_COUNT
};

/* The job frees the two arrays, which grow by ARRAY_APPEND. */
struct job_launch {
    enum launcher launcher;
    const char *modules; /* as LOADEDMODULES lists them */
    struct variable *variables;
    size_t variable_count;
    struct placement *placements; /* in order of node */
    size_t placement_count;
};

/* "Open MPI", "MPICH" or "srun": the names in JSON and in stored files. NULL for none. */
const char *launcher_name(enum launcher launcher);
