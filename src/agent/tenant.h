/* One job's stay on this node, from when its cgroup is seen until its end has been spooled. */
#pragma once

#include "agent/grant.h"
#include "agent/job_meter.h"
#include "agent/journal.h"
#include "agent/node_meter.h"

/* What all tenants share. */
struct premises {
    struct finder finder;
    struct census census;
    struct node_meter node;
    struct journal journal;
    struct batch_writer writer;
    char cluster[BATCH_MAX_NAME_BYTES];
    bool skips_counters;
};

enum tenancy {
    TENANT_WAITING, /* for a process: the cgroup is new, or was left behind */
    TENANT_RUNNING,
    TENANT_ENDED,
};

struct tenant {
    struct premises *premises;
    enum tenancy tenancy;
    char *name;    /* the cgroup's */
    bool is_fresh; /* the cgroup was made under the agent's eyes, so that all it holds is new */
    int64_t seen_ns, occupied_ns, looked_ns;

    struct memo memo; /* its id, node and start */
    int64_t uid;
    char *user;
    struct grant grant;
    double cores, threads_per_core;
    uint64_t gpus;
    enum job_state state;

    struct job_meter meter;
    struct counters *counters;
    struct channel *channels; /* the meter's, the counters', then all the node's GPUs' */
    double *values, *bases;   /* of the last sample; what each counter is counted from */
    size_t channel_count;
    struct stream stream;

    /* Kept by the roster, but for the last. */
    int64_t due_ns, watch_ns, exit_ns;
    bool is_sighted, is_removed, has_exit, shares_node;
    bool has_news; /* a start or an end that no server knows of */
};

/* NULL when out of memory. */
struct tenant *tenant_create(struct premises *premises, const struct place *place, const char *node,
                             bool is_fresh, int64_t now_ns);
void tenant_destroy(struct tenant *tenant);

/* Looks into a waiting tenant's cgroup, and starts to measure once a job is there. */
void tenant_look(struct tenant *tenant, int64_t now_ns);
/* `is_ending` tells that a process has just ended, perhaps the last. It ends the tenant if no
 * process is left. */
void tenant_sample(struct tenant *tenant, int64_t now_ns, bool is_ending);
/* Follows a change in what the job is given. */
void tenant_survey(struct tenant *tenant);
void tenant_end(struct tenant *tenant, int64_t end_ns);

/* Appends the fields that describe the job on this node. */
void tenant_describe(const struct tenant *tenant, struct buffer *note);
/* Moves the waiting samples, after such a note, into the batch that the writer has begun. */
void tenant_put(struct tenant *tenant, struct bytes note);
