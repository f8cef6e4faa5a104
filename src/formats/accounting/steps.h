/* Folds the steps of a job into its account. */
#pragma once

#include "base/buffer.h"
#include "model/account.h"

enum step_kind {
    STEP_TASKS,  /* started by srun */
    STEP_SCRIPT, /* the batch script, or an interactive shell: one task, on the first node */
    STEP_EXTERN, /* on every node, for whatever comes in through ssh */
};

/* Unknown numbers are NaN. */
struct step {
    enum step_kind kind;
    double start_unix_s, end_unix_s;
    double nodes, tasks;
    double cpu_s, user_s, system_s;
    double sampled_cpu_s;   /* which also has the children that a signal killed */
    double task_peak_bytes; /* of the largest task */
    double peak_sum_bytes;  /* of all tasks */
    bool ran_out_of_memory;
    const char *node_list; /* or NULL */
};

/* A zeroed one is empty. */
struct steps {
    size_t count;
    bool is_partial; /* a step could not be read */
    bool ran_out_of_memory, lacks_nodes, lacks_tasks, peak_is_bound;
    double cpu_s, user_s, system_s, extern_cpu_s;
    double task_peak_bytes, node_peak_bytes, script_bytes, most_nodes;
    struct buffer changes; /* of memory, as steps start and end */
    struct buffer lists;   /* of nodes, with commas between */
    size_t last_list;      /* where the last of those starts */
    struct buffer used_list;
};

/* By what follows the dot in a step's id, or by its name. */
enum step_kind step_kind_of(const char *label);

void steps_add(struct steps *steps, const struct step *step);
/* For reading_doubt(): why the steps cannot be used in full, or NULL. */
const char *steps_doubt(const struct steps *steps);
/* The account's `used_node_list` lasts until the next call. -1 when out of memory. */
int steps_fold(struct steps *steps, struct account *account);
/* Forgets the steps, and keeps the memory for the next job's. */
void steps_clear(struct steps *steps);
void steps_release(struct steps *steps);
