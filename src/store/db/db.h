/* The cluster store, which `--db` names: keyed rows that can be put any number of times. Its back
 * ends need no transactions, because a row is only ever replaced whole, by a higher version.
 * A connection belongs to one thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"
#include "wire/bytes.h"

enum db_type {
    DB_TEXT,    /* const char *: NULL is stored, and read back, as "" */
    DB_INTEGER, /* int64_t */
    DB_NUMBER,  /* double, with NaN for unknown */
    DB_BYTES,   /* struct bytes */
};

struct db_column {
    const char *name;
    enum db_type type;
    size_t offset; /* in the table's row struct */
};

enum {
    DB_MAX_INDEXES = 6,
    DB_MAX_COLUMNS = 48,
    DB_MAX_CONDITIONS = 24,
    /* A pause between commits that gives other writers their turn. */
    DB_TURN_US = 2500,
};

/* The first `key_count` columns are the key, and the last is the integer "version". */
struct db_table {
    const char *name;
    const struct db_column *columns;
    size_t column_count, key_count, row_bytes;
    const char *indexes[DB_MAX_INDEXES]; /* other columns that rows are looked up or sorted by */
    /* A column of Unix microseconds, for db_expire(). Such rows are never changed or removed. */
    const char *expires_by;
    bool is_bulky; /* rows take kilobytes */
    /* Rows have versions from db_new_version(), and are soon removed. One may come back. */
    bool is_queue;
};

enum db_test {
    DB_EQUALS = 1,
    DB_BELOW,
    DB_ABOVE,
    DB_AT_LEAST,
    DB_CONTAINS, /* a text, in either case of ASCII letters */
    /* One of `texts`, which are distinct. A query has at most one such condition, and then no
     * limit. Its rows come text by text if its order starts with that column. */
    DB_ANY_OF,
};

struct db_condition {
    const char *column;
    enum db_test test;
    const char *text; /* the value, in the member for the column's type */
    int64_t integer;
    double number;
    const char *const *texts;
    size_t text_count;
    bool or_next; /* this or the next must hold */
};

/* Lists of columns have commas between the names. */
struct db_query {
    const struct db_table *table;
    const char *columns; /* NULL for all; the others read as "", 0 or NaN */
    struct db_condition where[DB_MAX_CONDITIONS]; /* up to one with no column */
    const char *order;                            /* unknown numbers come last */
    bool descending;
    size_t limit, offset; /* a limit of 0 is none */
};

/* The row lives until this returns. Any result but 0 ends the query, and is its result. */
typedef int db_visitor(const void *row, void *context, struct error *error);

enum db_mode {
    DB_EXISTING,
    DB_CREATE, /* which makes the store, or its tables, where they are missing */
};

struct db;

/* Optional, and before any other thread starts: it makes the store faster. */
void db_prepare_process(void);

bool db_is_url(const char *address);
/* `address` is a file, or a ClickHouse server's URL. Errors name it, without any password. */
struct db *db_open(const char *address, enum db_mode mode, struct error *error);
/* Drops what was not committed. */
void db_close(struct db *db);

/* Adds the row, unless one with its key has a higher version. */
int db_put(struct db *db, const struct db_table *table, const void *row, struct error *error);
/* Removes the row with this one's key, unless it has a higher version. A later put needs a version
 * at least 2 higher. */
int db_remove(struct db *db, const struct db_table *table, const void *row, struct error *error);
/* Makes the changes so far visible to this connection's queries, and has them stored no later than
 * any that follow. Unlike a commit it costs SQLite nothing. */
int db_barrier(struct db *db, struct error *error);
/* Once this succeeds, the changes outlast a crash. After a failure, some may have been made. */
int db_commit(struct db *db, struct error *error);
/* Drops what it can of the changes since the last commit. Call it after any failure to write. */
void db_abandon(struct db *db);

/* Visits all rows that match, or fails: never some of them. A visitor may make further queries. */
int db_select(struct db *db, const struct db_query *query, db_visitor *visit, void *context,
              struct error *error);
/* Gives 1 if any row matches, 0, or -1. */
int db_any(struct db *db, const struct db_query *query, struct error *error);
/* Removes, for good, rows from before that time. A back end may keep up to a day more. */
int db_expire(struct db *db, const struct db_table *table, int64_t before_unix_us,
              struct error *error);

/* A version for a row that is written now: even, and higher than the last that this process got. */
int64_t db_new_version(void);
