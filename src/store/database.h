/* The SQLite file that a record is: its tables, its rows as fields, and its checksums. */
#pragma once

#include <sqlite3.h>

#include "base/error.h"
#include "model/series.h"
#include "wire/block.h"

enum {
    RECORD_APPLICATION_ID = 0x536f6e64, /* "Sond" */
    /* Raised only for a change that an older reader would misread. New tables and columns are not.
     */
    RECORD_VERSION = 1,
    /* Of one value or row: twice the longest frame. */
    RECORD_MAX_VALUE_BYTES = 32 << 20,
};

/* The tables of descriptions, in the order in which a reader needs them. */
enum table {
    TABLE_JOB,
    TABLE_NODES,
    TABLE_PROGRAMS,
    TABLE_SERIES,
    TABLE_UNAVAILABLE,
    TABLE_WARNINGS,
    TABLE_ANCHORS,
    /* Only a record of a run with the probe has these: see io_tables.h. */
    TABLE_IO,
    TABLE_MOUNTS,
    /* The first records lack these. */
    TABLE_PLACEMENTS,
    TABLE_VARIABLES,
    TABLE_COUNT,
    TABLE_FIRST_OPTIONAL = TABLE_IO
};

struct database;

/* Begins a record in a new file or, with a NULL path, in SQLite's own temporary space. */
struct database *database_create(const char *path, struct error *error);
/* The same with pages that suit a record of many megabytes. */
struct database *database_create_large(const char *path, struct error *error);
/* Opens a finished record without locks. */
struct database *database_open(const char *path, struct error *error);
void database_close(struct database *database);

/* Adds a row, or replaces the one with the same key. Fields with no column are left out. */
int database_insert(struct database *database, enum table table, struct bytes fields,
                    struct error *error);
/* Adds a series' block of that number. */
int database_insert_block(struct database *database, int64_t series, int64_t number,
                          const int64_t *times_us, const int64_t *values, size_t rows,
                          struct error *error);
/* The same for one that is encoded already. */
int database_insert_encoded(struct database *database, int64_t series, int64_t number,
                            int64_t first_us, int64_t last_us, struct bytes data,
                            struct error *error);
/* Stores the tables' checksums and commits. */
int database_finish(struct database *database, struct error *error);

/* Calls `visit` with each row, once the table has matched its checksum. Stops at its first -1. */
int database_each_row(struct database *database, enum table table,
                      int (*visit)(struct bytes fields, void *context, struct error *error),
                      void *context, struct error *error);

/* What a reader of rows gives, besides 0 and -1. */
enum {
    ROW_DAMAGED = 1
};

struct table_scan {
    const char *table, *sql;
    size_t shared_bytes; /* of each row, that a join may repeat in others */
    int (*read_row)(sqlite3_stmt *row, void *context, struct error *error);
    void *context;
};

/* Reads rows until one gives other than 0. The caller checks them against their checksum. */
int database_scan(struct database *database, const struct table_scan *scan, struct error *error);
struct bytes database_column_bytes(sqlite3_stmt *row, int column);
/* Runs a statement that selects a block's checksum and data by its owner and number. The caller
 * resets it once it has used the data. Gives 0, ROW_DAMAGED or -1. */
int database_select_block(struct database *database, sqlite3_stmt *select, int64_t owner,
                          int64_t number, struct bytes *data, struct error *error);

/* For tables too large to go through fields. The caller finalizes its statements. */
int database_run(struct database *database, const char *sql, struct error *error);
sqlite3_stmt *database_prepare(struct database *database, struct error *error, const char *format,
                               ...) __attribute__((format(printf, 3, 4)));
/* Runs a statement that gives no rows, and readies it for the next use. */
int database_execute(struct database *database, sqlite3_stmt *statement, struct error *error);
/* Puts the record's path before a failure that came to light after it was opened. Gives -1. */
int database_name_in(const struct database *database, struct error *error);
bool database_lacks_table(struct database *database, const char *table);
/* It covers the block's place too, so that a damaged index cannot pass one block for another. */
uint32_t database_block_checksum(int64_t series, int64_t number, struct bytes data);
int database_store_checksum(struct database *database, const char *table, uint32_t checksum,
                            struct error *error);
int database_verify_checksum(struct database *database, const char *table, uint32_t checksum,
                             struct error *error);

/* The `source` of a series whose `read_block` is database_read_block(). */
struct stored_series {
    struct database *database;
    int64_t id, block_count;
    double quantum;
};

/* From stored times and values to the model's. */
void database_fill_block(struct sample_block *block, const int64_t *times_us, const int64_t *values,
                         size_t rows, double quantum);
/* The same from a block of one column. -1 if that is malformed. */
int database_decode_block(struct block_codec *codec, struct bytes data, double quantum,
                          struct sample_block *block);
int database_read_block(const struct series *series, size_t index, struct sample_block *block,
                        struct error *error);
