/* What is known of a job whose start or end a hook has told, and the notes that follow from it. */
#pragma once

#include "agent/spool.h"
#include "base/hash.h"
#include "model/account.h"

/* Hidden, so that `sonde import` passes them by. */
#define TIDINGS_HOOK_FOLDER ".hooks"
#define TIDINGS_RUN_FOLDER ".runs" /* the last note of each job that runs */

/* One file that a hook has left: ID.PID.start or ID.PID.end. */
struct hook_call {
    char file[64];
    bool is_end;
    double unix_s;
};

struct tidings {
    char id[24];
    struct hook_call *calls;
    size_t call_count;

    /* What the controller said in this round. More than one description is a user's forgery. */
    struct buffer answer;
    int answers;

    int tries;
    int64_t due_ns;
    UT_hash_handle hh;
};

struct tidings_desk {
    struct spool *spool;
    int hook_folder, run_folder;
    const char *cluster, *node;
};

/* Spools notes and removes the hooks' files that are dealt with. With `answers` 0, the controller
 * has forgotten the job. False if the job is to be asked about again. */
bool tidings_settle(struct tidings *tidings, const struct tidings_desk *desk);
