/* The jobs on this node: keeps a tenant for each cgroup, and turns their samples into batches. */
#pragma once

#include "agent/tenant.h"

struct roster {
    struct premises premises;
    struct spool *spool;
    struct tenant **tenants; /* in the order in which they came */
    size_t tenant_count;

    char own_name[BATCH_MAX_NAME_BYTES];
    bool own_name_is_given, cluster_is_given;
    /* The names under which Slurm has run jobs here, each with its NUL. As a rule there is one. */
    struct buffer names;
    bool has_own_folder, journal_is_empty;
    int64_t scanned_ns, described_ns;
};

void roster_release(struct roster *roster);

/* Brings the tenants in line with the cgroups. */
void roster_scan(struct roster *roster, int64_t now_ns);
/* Call it when a tenant has started to run. */
void roster_admit(struct roster *roster, struct tenant *tenant);

enum dispatch {
    DISPATCH_NEWS, /* starts, ends and watched jobs: all else makes better blocks by waiting */
    DISPATCH_ALL,
    DISPATCH_LAST,
};

/* Moves samples and notes into the spool, and lets go of the tenants that have ended. */
void roster_dispatch(struct roster *roster, enum dispatch dispatch, int64_t now_ns);
