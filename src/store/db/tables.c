#include "store/db/tables.h"

#include <stddef.h>

#include "base/array.h"

/* These names are in stores: a member that is renamed must keep its column's old name. */
#define COLUMN(row, member, type)                        \
    {                                                    \
#member, DB_##type, offsetof(struct row, member) \
    }
#define TABLE(title, row, keys)                                                             \
    .name = (title), .columns = row##_columns, .column_count = ARRAY_LENGTH(row##_columns), \
    .key_count = (keys), .row_bytes = sizeof(struct row)

static const struct db_column content_row_columns[] = {
    COLUMN(content_row, hash, INTEGER),
    COLUMN(content_row, data, BYTES),
    COLUMN(content_row, version, INTEGER),
};
const struct db_table layout_table = {TABLE("layouts", content_row, 1), .is_bulky = true};
const struct db_table body_table = {TABLE("bodies", content_row, 1), .is_bulky = true};

static const struct db_column block_row_columns[] = {
    COLUMN(block_row, job, TEXT),
    COLUMN(block_row, node, TEXT),
    COLUMN(block_row, first_unix_us, INTEGER),
    COLUMN(block_row, cluster, TEXT),
    COLUMN(block_row, checksum, INTEGER),
    COLUMN(block_row, last_unix_us, INTEGER),
    COLUMN(block_row, origin_unix_us, INTEGER),
    COLUMN(block_row, layout, INTEGER),
    COLUMN(block_row, data, BYTES),
    COLUMN(block_row, version, INTEGER),
};
const struct db_table block_table = {TABLE("blocks", block_row, 5), .indexes = {"last_unix_us"},
                                     .expires_by = "last_unix_us", .is_bulky = true};

static const struct db_column note_row_columns[] = {
    COLUMN(note_row, id, TEXT),
    COLUMN(note_row, cluster, TEXT),
    COLUMN(note_row, source, TEXT),
    COLUMN(note_row, origin, TEXT),
    COLUMN(note_row, start_unix_ms, INTEGER),
    COLUMN(note_row, heard_unix_s, NUMBER),
    COLUMN(note_row, fields, BYTES),
    COLUMN(note_row, version, INTEGER),
};
const struct db_table note_table = {TABLE("notes", note_row, 5)};

static const struct db_column node_row_columns[] = {
    COLUMN(node_row, cluster, TEXT),        COLUMN(node_row, node, TEXT),
    COLUMN(node_row, heard_unix_s, NUMBER), COLUMN(node_row, fields, BYTES),
    COLUMN(node_row, version, INTEGER),
};
const struct db_table node_table = {TABLE("nodes", node_row, 2), .indexes = {"node"}};

static const struct db_column digest_row_columns[] = {
    COLUMN(digest_row, id, TEXT),
    COLUMN(digest_row, cluster, TEXT),
    COLUMN(digest_row, start_unix_ms, INTEGER),
    COLUMN(digest_row, text, BYTES),
    COLUMN(digest_row, json, BYTES),
    COLUMN(digest_row, sketch, BYTES),
    COLUMN(digest_row, version, INTEGER),
};
const struct db_table digest_table = {TABLE("digests", digest_row, 3), .is_bulky = true};

static const struct db_column job_row_columns[] = {
    COLUMN(job_row, start_unix_ms, INTEGER),
    COLUMN(job_row, cluster, TEXT),
    COLUMN(job_row, id, TEXT),
    COLUMN(job_row, alias, TEXT),
    COLUMN(job_row, name, TEXT),
    COLUMN(job_row, command, TEXT),
    COLUMN(job_row, partition, TEXT),
    COLUMN(job_row, user, TEXT),
    COLUMN(job_row, account, TEXT),
    COLUMN(job_row, scheduler, TEXT),
    COLUMN(job_row, state, TEXT),
    COLUMN(job_row, node_list, TEXT),
    COLUMN(job_row, has_start, INTEGER),
    COLUMN(job_row, complete, INTEGER),
    COLUMN(job_row, has_series, INTEGER),
    COLUMN(job_row, is_staged, INTEGER),
    COLUMN(job_row, end_unix_s, NUMBER),
    COLUMN(job_row, duration_s, NUMBER),
    COLUMN(job_row, time_limit_s, NUMBER),
    COLUMN(job_row, wait_s, NUMBER),
    COLUMN(job_row, exit_code, NUMBER),
    COLUMN(job_row, nodes, NUMBER),
    COLUMN(job_row, cores, NUMBER),
    COLUMN(job_row, gpus, NUMBER),
    COLUMN(job_row, core_s, NUMBER),
    COLUMN(job_row, wasted_core_s, NUMBER),
    COLUMN(job_row, wasted_gpu_s, NUMBER),
    COLUMN(job_row, period_s, NUMBER),
    COLUMN(job_row, cpu_percent, NUMBER),
    COLUMN(job_row, gpu_percent, NUMBER),
    COLUMN(job_row, fit, TEXT),
    COLUMN(job_row, findings, TEXT),
    COLUMN(job_row, figures, BYTES),
    COLUMN(job_row, version, INTEGER),
};
const struct db_table job_table = {TABLE("jobs", job_row, 3),
                                   .indexes = {"id", "user", "wasted_core_s", "wasted_gpu_s"}};

static const struct db_column load_row_columns[] = {
    COLUMN(load_row, step_s, INTEGER), COLUMN(load_row, start_unix_s, INTEGER),
    COLUMN(load_row, cluster, TEXT),   COLUMN(load_row, partition, TEXT),
    COLUMN(load_row, figures, BYTES),  COLUMN(load_row, version, INTEGER),
};
const struct db_table load_table = {TABLE("loads", load_row, 4)};

static const struct db_column entry_row_columns[] = {
    COLUMN(entry_row, kind, TEXT),
    COLUMN(entry_row, name, TEXT),
    COLUMN(entry_row, data, BYTES),
    COLUMN(entry_row, version, INTEGER),
};
const struct db_table entry_table = {TABLE("entries", entry_row, 2), .is_bulky = true};

static const struct db_column task_row_columns[] = {
    COLUMN(task_row, kind, TEXT),
    COLUMN(task_row, subject, TEXT),
    COLUMN(task_row, due_unix_s, NUMBER),
    COLUMN(task_row, version, INTEGER),
};
const struct db_table task_table = {TABLE("tasks", task_row, 2), .is_queue = true};

const struct db_table *const db_tables[] = {
    &layout_table, &body_table, &block_table, &note_table, &node_table, &digest_table,
    &job_table,    &load_table, &entry_table, &task_table, NULL,
};
