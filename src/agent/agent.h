/* The daemon that measures every job on a node. See docs/agent.md. */
#pragma once

#include "agent/courier.h"

struct agent_options {
    const char *spool, *root;
    const char *cluster, *node; /* NULL to find them */
    const char *skip;           /* NULL, or keys of sources */
    struct courier_options courier;
    int64_t interval_ns; /* 0 to adapt */
    int64_t send_every_ns, spool_bytes;
    double budget_cores;
    bool hooks; /* it passes on what Slurm's hooks leave, and measures nothing */
};

enum agent_ending {
    AGENT_FAILED = -1,
    AGENT_STOPPED,  /* by SIGTERM or SIGINT */
    AGENT_OUTDATED, /* the node has a new source, which only a new process can measure */
};

enum agent_ending agent_run(const struct agent_options *options, struct error *error);
