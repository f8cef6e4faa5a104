/* One entry of a listing, a job or a step, from the texts of its fields to an account. */
#pragma once

#include "formats/accounting/accounting.h"
#include "formats/accounting/moment.h"
#include "model/slurm_words.h"

enum entry_field {
    /* Texts. */
    ENTRY_ID,
    ENTRY_RAW_ID,
    ENTRY_NAME,
    ENTRY_COMMAND,
    ENTRY_SUBMIT_LINE,
    ENTRY_USER,
    ENTRY_ACCOUNT,
    ENTRY_PARTITION,
    ENTRY_CLUSTER,
    ENTRY_STATE,
    ENTRY_EXIT,
    ENTRY_NODE_LIST,
    ENTRY_ALLOCATED, /* cpu=4,mem=800M,node=2 */
    ENTRY_USAGE,     /* the same for what a step's tasks used together */
    ENTRY_REQUESTED_MEMORY,
    /* Moments. */
    ENTRY_SUBMIT,
    ENTRY_START,
    ENTRY_END,
    /* Numbers. */
    ENTRY_ELAPSED,
    ENTRY_SUSPENDED,
    ENTRY_LIMIT, /* a bare number is in minutes */
    ENTRY_LIMIT_S,
    ENTRY_CPU_TIME,
    ENTRY_USER_TIME,
    ENTRY_SYSTEM_TIME,
    ENTRY_NODES,
    ENTRY_CPUS,
    ENTRY_CORES,
    ENTRY_GPUS,
    ENTRY_TASKS,
    ENTRY_TASK_PEAK,
    ENTRY_TASK_MEAN_PEAK,
    ENTRY_MEMORY_LIMIT,
    ENTRY_MEMORY_PEAK,
    ENTRY_SHARED,
    ENTRY_FIELD_COUNT
};

/* Slurm's "trackable resources". */
struct resources {
    double cpu; /* CPUs that were allocated, or seconds that were used */
    double memory_bytes, nodes, gpus;
};

struct entry {
    const char *texts[ENTRY_FIELD_COUNT]; /* NULL if absent, or a way of writing "none" */
    double numbers[ENTRY_FIELD_COUNT];    /* of a node list, its length */
    struct moment submit, start, end;
    bool says_no_start;
    const struct slurm_state *slurm_state;
    enum job_state state;
    double signal;
    char memory_basis; /* of the request: 'n' for each node, 'c' for each CPU, or 0 for all */
    struct resources allocated, usage;
};

void entry_clear(struct entry *entry);
/* Keeps `text`. False if that is no value of the field. */
bool entry_set(struct entry *entry, enum entry_field field, const char *text,
               struct zone_cache *zones);
/* "a length of time" and so on, for a message. */
const char *entry_expected(enum entry_field field);

/* Reads "2896K" or "1.5G"; a bare number counts `bare_bytes` each. Gives the end, or NULL. */
const char *entry_scan_bytes(const char *text, double bare_bytes, double *bytes);
bool entry_parse_resources(const char *text, bool is_usage, struct resources *resources);

/* The account of a job's own entry; its texts are the entry's. Gives NULL, or why there is none.
 * `doubt` gets NULL, or what is uncertain about it. */
const char *entry_account(struct entry *entry, struct account *account, const char **doubt);
