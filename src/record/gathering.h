/* The nodes of a launch in which every task is a `sonde run`. None is above the others: the first
 * to claim the record's name leads, and the last to end merges.
 *
 * Each keeps a file in a folder among the parts while it records. Only one rmdir() of that folder
 * can succeed, on NFS and Lustre too, so no node has to wait for another or look at all of them. */
#pragma once

#include "record/destination.h"
#include "record/task.h"

struct gathering {
    struct destination destination;
    const char *run_id;
    char *folder, *own_file;
    size_t node_count;
    bool leads;
};

/* The same in all tasks of one launch that ask for the same record. */
void gathering_name_run(const struct task *task, const struct run_options *options, char id[40]);

enum gathering_result {
    GATHERING_REFUSED = -1, /* the command is not to start */
    GATHERING_JOINED,
    GATHERING_OVER, /* this node is so late that the others have merged */
};

/* `job_id` is the scheduler's, or NULL. Release the gathering whatever the result. */
enum gathering_result gathering_join(struct gathering *gathering, const char *run_id,
                                     const struct task *task, const struct run_options *options,
                                     const char *job_id, struct error *error);
bool gathering_is_complete(const struct gathering *gathering);
/* True for the last node, which is to merge. */
bool gathering_leave(struct gathering *gathering);
void gathering_release(struct gathering *gathering);

/* Removes what killed runs other than `run_id`, which may be NULL, have left beside their parts. */
void gathering_sweep(const char *parts_path, const char *run_id);
