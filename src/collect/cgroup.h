/* The recorder's control groups, of version 1 or 2: their limits, and whether they are the job's.
 */
#pragma once

#include "collect/tree.h"

enum {
    CGROUP_PATH_BYTES = 1024,
    MAX_ANCESTORS = 32,
};

struct cgroup {
    int version;                    /* 0 where there is none */
    char path[CGROUP_PATH_BYTES];   /* within its hierarchy */
    char folder[CGROUP_PATH_BYTES]; /* relative to the root */
    size_t mount_length;            /* of the part of `folder` that is the mount point */
    /* Why its usage is not the job's, or NULL if it is. Once set, this stays. */
    const char *shared;
};

struct cgroups {
    struct cgroup cpu, accounting, memory; /* all the same in version 2 */

    /* The tightest limits on the way to the top, or NaN. */
    double quota_cores, quota_period_s, memory_limit_bytes;
    struct cgroup quota_holder;

    /* The recorder's ancestors, with their CPU time at the start. */
    struct ancestor {
        pid_t pid;
        int64_t cpu_ns;
    } ancestors[MAX_ANCESTORS];
    size_t ancestor_count;
};

void cgroups_open(struct cgroups *cgroups, const struct tree *tree);
/* Looks for other work that has joined. Call it after each update of the tree. */
void cgroups_check(struct cgroups *cgroups, const struct tree *tree, double elapsed_s);

/* Reads one of the cgroup's files, as root_read() does. */
const char *cgroup_read(struct root *root, const struct cgroup *cgroup, struct kept_file *kept,
                        const char *name);
