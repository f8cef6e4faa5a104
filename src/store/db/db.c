#include "store/db/db.h"

#include <assert.h>
#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "store/db/backend.h"

extern const struct db_backend clickhouse_backend, sqlite_backend;

/* The last takes any address. */
static const struct db_backend *const backends[] = {&clickhouse_backend, &sqlite_backend};

struct db {
    const struct db_backend *backend;
    void *connection;
    struct buffer name;
};

/* Leaves out a URL's "user:password@" and its query. */
static void write_name(struct buffer *name, const char *address)
{
    const char *host = strstr(address, "://");

    if (!host) {
        buffer_add(name, address);
        return;
    }
    host += strlen("://");
    const char *at = strrchr(host, '@'), *shown = at ? at + 1 : host;
    buffer_append(name, address, (size_t)(host - address));
    if (memchr(host, '?', (size_t)(shown - host))) /* either side may be the password */
        buffer_add(name, "...");
    else
        buffer_append(name, shown, strcspn(shown, "?"));
}

bool db_is_url(const char *address)
{
    size_t length = strspn(address, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ+");

    return length && strncmp(address + length, "://", strlen("://")) == 0;
}

static int named(const struct db *db, int status, struct error *error)
{
    return status < 0 ? error_prefix(error, "%s", buffer_text(&db->name)) : status;
}

struct db *db_open(const char *address, enum db_mode mode, struct error *error)
{
    struct db *db = calloc(1, sizeof(*db));
    size_t i = 0;

    if (!db) {
        (void)error_no_memory(error);
        return NULL;
    }
    while (i + 1 < ARRAY_LENGTH(backends) && !backends[i]->recognises(address))
        i++;
    db->backend = backends[i];
    write_name(&db->name, address);
    if ((db->connection = db->backend->open(address, mode, error)))
        return db;
    named(db, -1, error);
    db_close(db);
    return NULL;
}

void db_close(struct db *db)
{
    if (!db)
        return;
    if (db->connection)
        db->backend->close(db->connection);
    buffer_release(&db->name);
    free(db);
}

int db_put(struct db *db, const struct db_table *table, const void *row, struct error *error)
{
    return named(db, db->backend->put(db->connection, table, row, error), error);
}

int db_remove(struct db *db, const struct db_table *table, const void *row, struct error *error)
{
    return named(db, db->backend->remove(db->connection, table, row, error), error);
}

int db_barrier(struct db *db, struct error *error)
{
    return db->backend->barrier ? named(db, db->backend->barrier(db->connection, error), error) : 0;
}

int db_commit(struct db *db, struct error *error)
{
    return named(db, db->backend->commit(db->connection, error), error);
}

void db_abandon(struct db *db)
{
    db->backend->abandon(db->connection);
}

struct visit {
    db_visitor *visit;
    void *context;
    bool failed;
};

static int visit_cb(const void *row, void *context, struct error *error)
{
    struct visit *visit = context;
    int status = visit->visit(row, visit->context, error);

    visit->failed = status < 0;
    return status;
}

int db_select(struct db *db, const struct db_query *query, db_visitor *visit, void *context,
              struct error *error)
{
    struct visit watched = {visit, context, false};
    int status = db->backend->select(db->connection, query, visit_cb, &watched, error);

    return watched.failed ? -1 : named(db, status, error);
}

static int any_cb(const void *row, void *context, struct error *error)
{
    (void)row, (void)context, (void)error;
    return 1;
}

int db_any(struct db *db, const struct db_query *query, struct error *error)
{
    struct db_query one = *query;

    one.limit = 1;
    return db_select(db, &one, any_cb, NULL, error);
}

int db_expire(struct db *db, const struct db_table *table, int64_t before_unix_us,
              struct error *error)
{
    return named(db, db->backend->expire(db->connection, table, before_unix_us, error), error);
}

int64_t db_new_version(void)
{
    static _Atomic int64_t last;
    int64_t now = clock_unix_ns() & ~INT64_C(1), seen = atomic_load(&last), version;

    do
        version = now > seen ? now : seen + 2;
    while (!atomic_compare_exchange_weak(&last, &seen, version));
    return version;
}

struct db_columns db_find_columns(const struct db_table *table, const char *list)
{
    struct db_columns found = {0};

    for (; !list && found.count < table->column_count; found.count++)
        found.items[found.count] = &table->columns[found.count];
    for (; list && *list; list += *list == ',') {
        size_t length = strcspn(list, ","), i = 0;
        while (i < table->column_count && (strncmp(table->columns[i].name, list, length) != 0 ||
                                           table->columns[i].name[length]))
            i++;
        assert(i < table->column_count);
        found.items[found.count++] = &table->columns[i];
        list += length;
    }
    return found;
}

void *db_empty_row(const struct db_table *table)
{
    void *row = calloc(1, table->row_bytes);

    for (size_t i = 0; row && i < table->column_count; i++) {
        const struct db_column *column = &table->columns[i];
        if (column->type == DB_TEXT)
            DB_CELL(const char *, row, column) = "";
        else if (column->type == DB_NUMBER)
            DB_CELL(double, row, column) = NAN;
    }
    return row;
}

void db_write_where(struct buffer *sql, const struct db_query *query,
                    void (*write_test)(struct buffer *sql, const struct db_column *column,
                                       const struct db_condition *condition))
{
    const struct db_condition *where = query->where;

    for (size_t i = 0; i < DB_MAX_CONDITIONS && where[i].column; i++) {
        buffer_add(sql, !i ? " WHERE (" : where[i - 1].or_next ? " OR " : " AND (");
        write_test(sql, db_find_columns(query->table, where[i].column).items[0], &where[i]);
        buffer_add(sql, where[i].or_next ? "" : ")");
    }
}
