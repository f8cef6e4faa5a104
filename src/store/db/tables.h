/* The cluster store's tables. Blocks, notes and bodies are what arrived; jobs, digests and loads
 * are worked out from those, and can be worked out again. A cluster of "" is not known. */
#pragma once

#include "store/db/db.h"

enum {
    DB_APPLICATION_ID = 0x536f4462, /* "SoDb" */
    /* Raised only for a change that an older Sonde would misread. */
    DB_FORMAT_VERSION = 1,
};

/* Bytes that are known by their hash: a block's channels, or a file or sketch that a note names. */
struct content_row {
    int64_t hash;
    struct bytes data;
    int64_t version;
};

struct block_row {
    const char *job; /* "" for the node as a whole */
    const char *node;
    int64_t first_unix_us;
    const char *cluster;
    int64_t checksum; /* which tells a block that came twice from another of the same moment */
    int64_t last_unix_us, origin_unix_us, layout;
    struct bytes data;
    int64_t version;
};

/* What one source says about one run of a job. */
struct note_row {
    const char *id, *cluster, *source;
    const char *origin; /* which node, file or set of columns */
    int64_t start_unix_ms;
    double heard_unix_s;
    struct bytes fields;
    int64_t version;
};

struct node_row {
    const char *cluster, *node;
    double heard_unix_s;
    struct bytes fields;
    int64_t version;
};

struct job_row {
    int64_t start_unix_ms; /* or, without `has_start`, when it was submitted; or 0 */
    const char *cluster, *id;
    const char *alias, *name, *command, *partition, *user, *account, *scheduler, *state;
    const char *node_list;
    int64_t has_start, complete, has_series, is_staged;
    double end_unix_s, duration_s, time_limit_s, wait_s, exit_code;
    double nodes, cores, gpus;
    double core_s, wasted_core_s, wasted_gpu_s;
    double period_s, cpu_percent, gpu_percent;
    const char *fit;      /* see fit_name() */
    const char *findings; /* the ids, causes included, each with a space before and after it */
    struct bytes figures; /* see centre/figures.h */
    int64_t version;
};

/* What stays of a job once its samples have expired. Each part is packed as a block's body is. */
struct digest_row {
    const char *id, *cluster;
    int64_t start_unix_ms;
    struct bytes text, json;
    struct bytes sketch; /* which is packed in its own way */
    int64_t version;
};

/* The nodes of one partition over one step of time, with no regard to jobs. */
struct load_row {
    int64_t step_s, start_unix_s;
    const char *cluster, *partition;
    struct bytes figures;
    int64_t version;
};

/* Work that is still to do. */
struct task_row {
    const char *kind, *subject;
    double due_unix_s;
    int64_t version;
};

/* Small things by name: cluster descriptions, cases, and jobs that are being watched. */
struct entry_row {
    const char *kind, *name;
    struct bytes data;
    int64_t version;
};

extern const struct db_table layout_table, body_table, block_table, note_table, node_table,
    job_table, digest_table, load_table, task_table, entry_table;

/* All of them, each after those that its rows rely on. Ends with NULL. */
extern const struct db_table *const db_tables[];
