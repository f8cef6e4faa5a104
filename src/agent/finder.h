/* Finds the cgroups that Slurm makes for jobs, and notices when they come and go.
 *
 *     version 1   CONTROLLER/slurm[_NODE]/uid_N/job_N
 *     version 2   NAME.slice/[NODE_]slurmstepd.scope/job_N, or an opaque id in place of job_N */
#pragma once

#include <sys/types.h>

#include "collect/root.h"
#include "wire/batch.h"

/* Where a job's processes are listed, the first is preferred. */
enum hierarchy {
    HIERARCHY_UNIFIED,
    HIERARCHY_FREEZER,
    HIERARCHY_CPUACCT,
    HIERARCHY_MEMORY,
    HIERARCHY_CPUSET,
    HIERARCHY_CPU,
    HIERARCHY_COUNT
};

/* The texts last for the visit. */
struct place {
    enum hierarchy hierarchy;
    const char *path; /* within the hierarchy */
    const char *name; /* the job's id, or the opaque one */
    const char *node; /* "" unless the path names it */
    bool is_opaque;
    int64_t uid;    /* -1 unless the path names it */
    uint64_t inode; /* differs when a cgroup is made again */
};

struct finder {
    struct root *root;
    const char *root_path;
    const char *mounts[HIERARCHY_COUNT]; /* relative to the root; NULL where there is none */
    int notices;                         /* an inotify descriptor, or -1 */
    bool is_deaf;                        /* changes may come without a notice */

    /* Those that Slurm's folders named at the last scan, each with its NUL. "" for no name. */
    struct buffer nodes;
};

void finder_open(struct finder *finder, struct root *root, const char *root_path);
void finder_close(struct finder *finder);

/* Visits each job's cgroups, in the order of `enum hierarchy`. */
void finder_scan(struct finder *finder, void (*visit)(void *context, const struct place *place),
                 void *context);
/* Reads the waiting notices. True if they call for a scan. */
bool finder_has_news(struct finder *finder);
bool finder_knows_node(const struct finder *finder, const char *node);
