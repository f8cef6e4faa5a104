/* Finds the ranks among a job's processes, by the variables that launchers give them, and notes
 * where each runs. It needs no probe. */
#pragma once

#include "collect/cores.h"
#include "collect/tree.h"
#include "model/launch.h"

enum {
    LAUNCH_KEY_BYTES = 96,
    /* A script of 500 launches on 128 cores. Further ranks are measured, but not listed. */
    MAX_RANKS = 1 << 16,
};

struct rank_name {
    char launch[LAUNCH_KEY_BYTES]; /* the same on all nodes of one launch */
    int32_t number;
};

/* All processes that have one rank's variables: a program, its wrappers and its children. */
struct rank {
    struct rank_name name;
    enum launcher launcher;
    int32_t launch_size; /* 0 if unknown */
    uint32_t serial;     /* counts the node's ranks, from 0 */
    pid_t pid;           /* of its busiest process */
    double cpu_s;
    double threads; /* the most that were busy at once; NaN at first */
    /* Where its threads were allowed to run at that time. */
    struct cpu_list cpus;
    double cores;
    bool changed; /* in more than its CPU time; for the caller to clear */
    bool ended;

    /* Private. */
    struct {
        int64_t cpu_ns, top_cpu_ns, busy_ns, top_run_ns, threads;
        struct cpu_list cpus;
    } sums;
    int64_t looked_ns, looked_busy_ns;
    UT_hash_handle hh;
};

/* Set the first group; the rest starts at zero. */
struct ranks {
    /* Called for each new rank, with its environment as NUL-ended strings. */
    void (*found)(void *context, const struct rank *rank, const char *environment, size_t bytes);
    void *context;

    struct rank *items; /* follow hh.next */
    uint32_t count;     /* of all that were ever found */
    /* Programs that start work on other nodes, such as mpirun or ssh, without those below them. */
    int64_t launcher_count;
    int64_t first_ns, look_due_ns;
};

/* Call this after each sample. */
void ranks_update(struct ranks *ranks, struct tree *tree, int64_t now_ns);
void ranks_forget_ended(struct ranks *ranks);
void ranks_release(struct ranks *ranks);

/* The value of a variable in a run of NUL-ended strings, or NULL. */
const char *environment_block_get(const char *environment, size_t bytes, const char *name);
