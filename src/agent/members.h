/* The processes in a job's cgroup and in those below it, and what they have used. */
#pragma once

#include "collect/footprint.h"

enum {
    /* A batch script, the step that holds the allocation, and two tasks. */
    MAX_SENTINELS = 4
};

struct members {
    struct process *processes; /* the older first, and so parents before their children */
    size_t listed;             /* at the last listing, with those that cannot be seen */
    int64_t sample;
    struct thread_totals thread_totals;
    struct footprint footprint;

    /* Slurm removes a cgroup, and its totals, right after the last process ends. So the end of one
     * of these wakes the agent for a sample. */
    struct sentinel {
        pid_t pid;
        int descriptor;
    } sentinels[MAX_SENTINELS];
    size_t sentinel_count;

    /* At the last update. Slurm's own processes add to the totals alone. */
    int64_t totals[TALLY_COUNT];
    int64_t live_threads, running_threads, io_threads;
    bool lost_one, io_readable;
};

/* What all jobs' members share. */
struct census {
    struct root *root;
    struct tree *lent; /* its ledger adds up one job after the other */
    int exits;         /* an epoll descriptor; each sentinel's event carries its `owner` */
    bool has_schedstat;
    struct kept_file load_file;
    int64_t newest_pid; /* on the machine, or -1 */
};

/* -1 when out of memory or descriptors. Close it even then. */
int census_open(struct census *census, struct root *root);
void census_close(struct census *census);
void census_read_newest_pid(struct census *census);

void members_open(struct members *members, const struct census *census);
void members_close(struct members *members, struct census *census);

/* Adds the processes that are new, and notes those that have left. */
void members_list(struct members *members, struct census *census, const char *folder);
/* Reads the known processes. */
void members_update(struct members *members, struct census *census);
void members_post_sentinels(struct members *members, struct census *census, void *owner);
void members_dismiss_sentinels(struct members *members);
/* Anonymous and shared memory, with each page counted once, or NaN while there is no process. */
double members_measure_memory(struct members *members, struct census *census, double interval_s,
                              double *swap_bytes);
