/* A back end is one file that defines a `struct db_backend`, and one row of the table in db.c. */
#pragma once

#include "base/buffer.h"
#include "store/db/db.h"

/* The operations are those of db.h. Their errors do not name the store. */
struct db_backend {
    bool (*recognises)(const char *address);
    void *(*open)(const char *address, enum db_mode mode, struct error *error);
    void (*close)(void *connection);
    int (*put)(void *connection, const struct db_table *table, const void *row,
               struct error *error);
    int (*remove)(void *connection, const struct db_table *table, const void *row,
                  struct error *error);
    int (*barrier)(void *connection, struct error *error); /* may be NULL */
    int (*commit)(void *connection, struct error *error);
    void (*abandon)(void *connection);
    int (*select)(void *connection, const struct db_query *query, db_visitor *visit, void *context,
                  struct error *error);
    int (*expire)(void *connection, const struct db_table *table, int64_t before_unix_us,
                  struct error *error);
};

#define DB_CELL(type, row, column) (*(type *)((char *)(row) + (column)->offset))

/* Some of a table's columns. */
struct db_columns {
    const struct db_column *items[DB_MAX_COLUMNS];
    size_t count;
};

/* The columns of a list as in a query, or all of them for NULL. Each must be the table's. */
struct db_columns db_find_columns(const struct db_table *table, const char *list);
/* A row with every cell empty, for free(), or NULL. */
void *db_empty_row(const struct db_table *table);

/* Appends " WHERE ..." if the query has conditions; `write_test` appends one of them. */
void db_write_where(struct buffer *sql, const struct db_query *query,
                    void (*write_test)(struct buffer *sql, const struct db_column *column,
                                       const struct db_condition *condition));
