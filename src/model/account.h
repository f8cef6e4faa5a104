/* One run of a job as a scheduler, or a table of jobs, accounts for it: figures of the whole run,
 * and no series. Unknown numbers are NaN and unknown texts NULL. It owns none of its texts. */
#pragma once

#include "model/job.h"

struct account {
    const char *cluster;
    const char *id;    /* the raw number, where the source has it */
    const char *alias; /* "3_7" or "10+1", where that differs from the id */
    const char *name, *command, *partition, *user, *account, *scheduler;
    const char *node_list;

    enum job_state state;
    double submit_unix_s;
    double start_unix_s; /* NaN for a job that never ran */
    double end_unix_s;
    double duration_s; /* without the time for which it was suspended */
    double time_limit_s, exit_code, signal;

    /* What it was given, over all nodes. */
    double nodes, gpus;
    double cpus; /* as the scheduler counts them, which may be in hardware threads */
    double memory_limit_bytes;
    double memory_is_default, shares_nodes; /* 0 or 1 */

    /* What it used. */
    double cpu_s, user_s, system_s;
    double memory_peak_bytes; /* on the fullest node */
    double nodes_used;        /* on which any step ran */
    double averages[METRIC_COUNT];
};

/* An account of which nothing is known. */
void account_clear(struct account *account);

/* The texts, and the numbers but for `averages`, by their names in stored files. */
struct account_member {
    const char *name;
    size_t offset;
};
extern const struct account_member account_texts[], account_numbers[];
extern const size_t account_text_count, account_number_count;

#define ACCOUNT_TEXT(account, i) (*(const char **)((char *)(account) + account_texts[i].offset))
#define ACCOUNT_NUMBER(account, i) (*(double *)((char *)(account) + account_numbers[i].offset))

/* Takes from `other` whatever `account` does not know. */
void account_fill(struct account *account, const struct account *other);
