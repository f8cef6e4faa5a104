/* The threads of a process: how long they queue for a core, and what they wait for. */
#pragma once

#include "collect/process.h"

struct thread {
    pid_t id;
    char state;
    bool stirred; /* it may have run, and so have forked, since the last time */
    int64_t run_ns, queued_ns, switches;
    struct kept_file schedstat_file, stat_file, children_file;
};

/* Over all threads of the job. */
struct thread_totals {
    bool has_schedstat;
    size_t followed;
    int64_t queued_ns, switches;
};

/* Brings the process's threads, and its counts of them, up to date with its stat. Unless
 * `thorough`, a thread that has not run is taken to be as it was. */
void threads_update(struct root *root, struct process *process, struct thread_totals *totals,
                    bool thorough);
void threads_release(struct root *root, struct process *process, struct thread_totals *totals);

/* The id of a thread that has not ended, the leader if possible. */
pid_t threads_find_live(const struct process *process);
