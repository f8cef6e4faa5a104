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
    const char *used_node_list; /* on which any step ran, if those are not all */

    enum job_state state;
    double submit_unix_s;
    double never_ran;    /* 1 if it is still queued, or left the queue without starting */
    double start_unix_s; /* NaN for such a job, and in a listing that has no such column */
    double end_unix_s;
    double duration_s; /* without the time for which it was suspended; see account_duration_s() */
    double time_limit_s, exit_code, signal;

    /* What it was given, over all nodes. */
    double nodes, gpus;
    double cpus; /* as the scheduler counts them, which may be in hardware threads */
    double threads_per_core;
    double memory_limit_bytes;
    double memory_is_default, shares_nodes; /* 0 or 1 */

    /* What it used. */
    double cpu_s, user_s, system_s;
    double memory_peak_bytes;      /* on the fullest node */
    double memory_peak_is_bound;   /* 1 if that takes every task for as large as the largest */
    double task_peak_bytes;        /* of the largest task */
    double nodes_used;             /* on which any step ran */
    double averages[METRIC_COUNT]; /* per node; see account_average() */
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

/* The time that it ran or, where the source does not say, the time from its start to its end. */
double account_duration_s(const struct account *account);
/* Physical cores where the threads of a core are known, and otherwise the scheduler's CPUs. */
double account_cores(const struct account *account);
/* An average that is the job's own. On shared nodes, only those of its GPUs are. */
double account_average(const struct account *account, enum metric_id metric);
/* 1 if the job asked for its memory, 0 if that came with the cores, NaN if it may be either. */
double account_asked_for_memory(const struct account *account);

/* Lays an account over a job, and keeps a copy as `job->accounts`. A job that has no measurements
 * is then diagnosed from that alone. Any other gains what it does not know: the user, account,
 * partition and limits, the final state, and the allocated nodes that were not measured. So add
 * the measurements first. Fails only when out of memory. */
int account_describe(const struct account *account, struct job *job, struct error *error);

/* The same for a job that has no measurements, in a time that does not grow with its size: it
 * fills a `struct job` that has no nodes, needs no release, and points into `account`. */
void account_outline(struct account *account, struct job *job);
