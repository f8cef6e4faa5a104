/* Follows all descendants of the recorder, and of the processes that it has adopted. */
#pragma once

#include <sys/resource.h>

#include "collect/ledger.h"
#include "collect/sampler.h"
#include "collect/threads.h"

struct tree {
    struct root *root;
    const char *unavailable; /* why the job's processes cannot be seen, or NULL */
    enum probe_presence (*find_probe)(void *context, pid_t pid); /* may be NULL */
    void *context;
    struct process recorder;
    pid_t helper;            /* see struct sampler_options */
    const struct bank *bank; /* which has helpers too */
    /* Parents come before their children: that is how they are found, and orphans only move up. */
    struct process *processes;
    struct ledger ledger;
    struct thread_totals thread_totals;
    int64_t sample; /* counts the updates */

    /* At the last update. */
    int64_t live_threads, running_threads, io_threads;

    /* The most that any one process is known to have had resident: in all, in mapped files, and in
     * all less the most that it was seen to have in mapped files. */
    int64_t highest_resident_bytes, highest_file_bytes, highest_unmapped_bytes;

    bool has_children_files;
    struct kept_file last_pid_file;
    int64_t last_pids[2]; /* the newest id on the machine at the last two updates */
    int64_t visit;
    int64_t io_before_reap[TALLY_COUNT];
    bool knows_io_before_reap;
};

/* `tree` must be zeroed, but for `find_probe`. Children that the recorder already has are no part
 * of the job. */
void tree_open(struct tree *tree, struct root *root, pid_t recorder);
void tree_close(struct tree *tree);

void tree_update(struct tree *tree);
void tree_before_reap(struct tree *tree, pid_t pid);
void tree_after_reap(struct tree *tree, pid_t pid, const struct rusage *usage);

/* See sampler_adopt() and the two calls after it. */
void tree_adopt(struct tree *tree, pid_t pid, bool fosters);
void tree_settle(struct tree *tree, pid_t pid);
size_t tree_children(const struct tree *tree, pid_t pid, pid_t *children, size_t room);

/* A process of the job, or NULL. */
struct process *tree_find(const struct tree *tree, pid_t pid);
bool tree_is_stranger(const struct tree *tree, pid_t pid);
/* The job's process after this one, the first after NULL, and NULL after the last. */
struct process *tree_next(const struct tree *tree, const struct process *process);
