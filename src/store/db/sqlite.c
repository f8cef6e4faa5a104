/* The cluster store in one SQLite file, which several processes may use at once. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "store/db/backend.h"
#include "store/db/tables.h"

enum {
    PATIENCE_MS = 30000,
    MOST_KEPT_STATEMENTS = 256,
    /* So that expiry never keeps the agents' blocks waiting for long. */
    ROWS_PER_EXPIRY = 5000,
};

/* A full sync, because an agent deletes what has been acknowledged. Checkpoints are rare, so that
 * the pages of an index that every node writes to are copied once for many changes. */
static const char SETTINGS[] = "PRAGMA synchronous = FULL; PRAGMA cache_size = -49152;"
                               "PRAGMA wal_autocheckpoint = 16384;"
                               "PRAGMA journal_size_limit = 134217728";

struct kept {
    sqlite3_stmt *statement;
    UT_hash_handle hh; /* by its text */
};

struct connection {
    sqlite3 *sqlite;
    struct kept *kept;
    struct buffer sql;
    const struct db_table *last_table;
    sqlite3_stmt *last_put;
};

static int fail(const struct connection *connection, struct error *error)
{
    int code = sqlite3_errcode(connection->sqlite),
        cause = sqlite3_system_errno(connection->sqlite);
    bool has_cause = cause && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN);

    if (code == SQLITE_NOTADB)
        return error_set(error, "is not a store of Sonde's");
    return error_set(error, "%s%s%s", sqlite3_errmsg(connection->sqlite), has_cause ? ": " : "",
                     has_cause ? strerror(cause) : "");
}

static int run(struct connection *connection, const char *sql, struct error *error)
{
    return sqlite3_exec(connection->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK
               ? 0
               : fail(connection, error);
}

/* Takes the text in `connection->sql`, and empties that. Hand the result to put_away(). */
static sqlite3_stmt *prepare(struct connection *connection, bool *is_kept, struct error *error)
{
    const char *sql = buffer_text(&connection->sql);
    size_t length = connection->sql.length;
    sqlite3_stmt *statement = NULL;
    struct kept *kept;

    HASH_FIND(hh, connection->kept, sql, length, kept);
    *is_kept = kept && !sqlite3_stmt_busy(kept->statement);
    if (*is_kept) {
        statement = kept->statement;
    } else if (connection->sql.failed) {
        (void)error_no_memory(error);
    } else if (sqlite3_prepare_v2(connection->sqlite, sql, -1, &statement, NULL) != SQLITE_OK) {
        fail(connection, error);
    } else if (!kept && HASH_COUNT(connection->kept) < MOST_KEPT_STATEMENTS &&
               (kept = calloc(1, sizeof(*kept)))) {
        kept->statement = statement;
        HASH_ADD_KEYPTR(hh, connection->kept, sqlite3_sql(statement), length, kept);
        if (!(*is_kept = HASH_ADDED(kept)))
            free(kept);
    }
    buffer_clear(&connection->sql);
    return statement;
}

static void put_away(sqlite3_stmt *statement, bool is_kept)
{
    (is_kept ? sqlite3_reset : sqlite3_finalize)(statement);
}

static void add_names(struct buffer *sql, const struct db_column *columns, size_t count)
{
    for (size_t i = 0; i < count; i++)
        buffer_printf(sql, "%s\"%s\"", i ? "," : "", columns[i].name);
}

static void write_table(struct buffer *sql, const struct db_table *table)
{
    static const char *const types[] = {
        [DB_TEXT] = "TEXT", [DB_INTEGER] = "INT", [DB_NUMBER] = "REAL", [DB_BYTES] = "BLOB"};

    buffer_printf(sql, "CREATE TABLE %s (", table->name);
    for (size_t i = 0; i < table->column_count; i++)
        buffer_printf(sql, "\"%s\" %s, ", table->columns[i].name, types[table->columns[i].type]);
    buffer_add(sql, "PRIMARY KEY (");
    add_names(sql, table->columns, table->key_count);
    buffer_add(sql, table->is_bulky ? "));" : ")) WITHOUT ROWID;");
    for (size_t i = 0; i < DB_MAX_INDEXES && table->indexes[i]; i++)
        buffer_printf(sql, "CREATE INDEX %s_by_%s ON %s (\"%s\");", table->name, table->indexes[i],
                      table->name, table->indexes[i]);
}

struct identity {
    int application, version, tables;
};

static int read_identity(struct connection *connection, struct identity *identity,
                         struct error *error)
{
    static const char sql[] = "SELECT application_id, user_version, (SELECT count(*) FROM "
                              "sqlite_master) FROM pragma_application_id, pragma_user_version";
    sqlite3_stmt *statement = NULL;
    int status = sqlite3_prepare_v2(connection->sqlite, sql, -1, &statement, NULL) == SQLITE_OK &&
                         sqlite3_step(statement) == SQLITE_ROW
                     ? 0
                     : fail(connection, error);

    if (status == 0)
        *identity =
            (struct identity){sqlite3_column_int(statement, 0), sqlite3_column_int(statement, 1),
                              sqlite3_column_int(statement, 2)};
    sqlite3_finalize(statement);
    return status;
}

/* Another process may be doing the same. */
static int create_tables(struct connection *connection, struct identity *identity,
                         struct error *error)
{
    struct buffer *sql = &connection->sql;

    if (run(connection, "PRAGMA page_size = 8192; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE",
            error) < 0 ||
        read_identity(connection, identity, error) < 0)
        return -1;
    if (!identity->tables) {
        *identity = (struct identity){DB_APPLICATION_ID, DB_FORMAT_VERSION, 1};
        for (size_t i = 0; db_tables[i]; i++)
            write_table(sql, db_tables[i]);
        buffer_printf(sql, "PRAGMA application_id = %d; PRAGMA user_version = %d;",
                      DB_APPLICATION_ID, DB_FORMAT_VERSION);
    }
    buffer_add(sql, "COMMIT");
    int status = sql->failed ? error_no_memory(error) : run(connection, sql->data, error);
    buffer_clear(sql);
    return status;
}

static int check_identity(struct connection *connection, enum db_mode mode, struct error *error)
{
    struct identity identity = {0};

    if (read_identity(connection, &identity, error) < 0 ||
        (!identity.tables && mode == DB_CREATE && create_tables(connection, &identity, error) < 0))
        return -1;
    if (identity.application != DB_APPLICATION_ID)
        return error_set(error, "is not a store of Sonde's; `sonde import --db NEW` makes one");
    if (identity.version > DB_FORMAT_VERSION)
        return error_set(error, "was written by a newer Sonde (store format %d; this one reads %d)",
                         identity.version, DB_FORMAT_VERSION);
    return 0;
}

static void close_connection(void *state)
{
    struct connection *connection = state;
    struct kept *kept = connection->kept;

    HASH_CLEAR(hh, connection->kept);
    while (kept) {
        struct kept *next = kept->hh.next;
        sqlite3_finalize(kept->statement);
        free(kept);
        kept = next;
    }
    sqlite3_close(connection->sqlite);
    buffer_release(&connection->sql);
    free(connection);
}

/* It holds everybody's jobs, so it starts out private. Only a new file is opened here: closing a
 * descriptor of one that is in use would drop this process's locks. */
static int make_file(const char *path, enum db_mode mode, struct error *error)
{
    int file = mode == DB_CREATE ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;

    if (file >= 0)
        close(file);
    else if (mode == DB_CREATE && errno != EEXIST)
        return error_errno(error, "cannot create");
    return access(path, mode == DB_CREATE ? R_OK | W_OK : R_OK) < 0
               ? error_errno(error, "cannot open")
               : 0;
}

/* SQLite's own handler soon looks only ten times a second, and misses the pauses of an import. */
static int busy_cb(void *context, int tries)
{
    (void)context;
    usleep(1000);
    return tries < PATIENCE_MS;
}

static void *open_connection(const char *path, enum db_mode mode, struct error *error)
{
    if (make_file(path, mode, error) < 0)
        return NULL;

    /* SQLite gives a meaning of its own to names such as ":memory:". */
    char *full_path = realpath(path, NULL);
    struct connection *connection = full_path ? calloc(1, sizeof(*connection)) : NULL;
    if (!connection) {
        error_format_errno(error, "cannot open");
        free(full_path);
        return NULL;
    }
    int status = sqlite3_open_v2(full_path, &connection->sqlite,
                                 SQLITE_OPEN_READWRITE | SQLITE_OPEN_NOMUTEX, NULL) == SQLITE_OK
                     ? sqlite3_busy_handler(connection->sqlite, busy_cb, NULL)
                     : fail(connection, error);
    free(full_path);
    if (status == 0 && run(connection, SETTINGS, error) == 0 &&
        check_identity(connection, mode, error) == 0)
        return connection;
    close_connection(connection);
    return NULL;
}

static void bind_cell(sqlite3_stmt *statement, int place, const struct db_column *column,
                      const void *row)
{
    if (column->type == DB_TEXT) {
        const char *text = DB_CELL(const char *, row, column);
        sqlite3_bind_text(statement, place, text ? text : "", -1, SQLITE_STATIC);
    } else if (column->type == DB_INTEGER) {
        sqlite3_bind_int64(statement, place, DB_CELL(int64_t, row, column));
    } else if (column->type == DB_NUMBER) {
        sqlite3_bind_double(statement, place, DB_CELL(double, row, column)); /* NaN is NULL */
    } else {
        struct bytes data = DB_CELL(struct bytes, row, column);
        sqlite3_bind_blob64(statement, place, data.data, data.length, SQLITE_STATIC);
    }
}

static int change(struct connection *connection, sqlite3_stmt *statement, bool is_kept,
                  struct error *error)
{
    int status =
        sqlite3_get_autocommit(connection->sqlite) ? run(connection, "BEGIN IMMEDIATE", error) : 0;

    if (status == 0 && sqlite3_step(statement) != SQLITE_DONE)
        status = fail(connection, error);
    put_away(statement, is_kept);
    return status;
}

static void write_put(struct buffer *sql, const struct db_table *table)
{
    buffer_printf(sql, "INSERT INTO %s (", table->name);
    add_names(sql, table->columns, table->column_count);
    for (size_t i = 0; i < table->column_count; i++)
        buffer_add(sql, i ? ",?" : ") VALUES (?");
    buffer_add(sql, ") ON CONFLICT (");
    add_names(sql, table->columns, table->key_count);
    for (size_t i = table->key_count; i < table->column_count; i++)
        buffer_printf(sql, "%s\"%s\" = ?%zu", i > table->key_count ? ", " : ") DO UPDATE SET ",
                      table->columns[i].name, i + 1);
    buffer_add(sql, " WHERE excluded.version >= version");
}

static int put(void *state, const struct db_table *table, const void *row, struct error *error)
{
    struct connection *connection = state;
    sqlite3_stmt *statement = connection->last_put;
    bool is_kept = true;

    if (table != connection->last_table) {
        write_put(&connection->sql, table);
        if (!(statement = prepare(connection, &is_kept, error)))
            return -1;
        connection->last_table = is_kept ? table : NULL;
        connection->last_put = statement;
    }
    for (size_t i = 0; i < table->column_count; i++)
        bind_cell(statement, (int)i + 1, &table->columns[i], row);
    return change(connection, statement, is_kept, error);
}

static int remove_row(void *state, const struct db_table *table, const void *row,
                      struct error *error)
{
    struct connection *connection = state;
    bool is_kept;

    buffer_printf(&connection->sql, "DELETE FROM %s WHERE version <= ?", table->name);
    for (size_t i = 0; i < table->key_count; i++)
        buffer_printf(&connection->sql, " AND \"%s\" = ?", table->columns[i].name);
    sqlite3_stmt *statement = prepare(connection, &is_kept, error);
    if (!statement)
        return -1;
    bind_cell(statement, 1, &table->columns[table->column_count - 1], row);
    for (size_t i = 0; i < table->key_count; i++)
        bind_cell(statement, (int)i + 2, &table->columns[i], row);
    return change(connection, statement, is_kept, error);
}

static int commit(void *state, struct error *error)
{
    struct connection *connection = state;

    return sqlite3_get_autocommit(connection->sqlite) ? 0 : run(connection, "COMMIT", error);
}

static void abandon(void *state)
{
    struct connection *connection = state;

    if (!sqlite3_get_autocommit(connection->sqlite))
        sqlite3_exec(connection->sqlite, "ROLLBACK", NULL, NULL, NULL);
}

static void write_test(struct buffer *sql, const struct db_column *column,
                       const struct db_condition *condition)
{
    static const char *const formats[] = {
        [DB_EQUALS] = "\"%s\" = ?",    [DB_ANY_OF] = "\"%s\" = ?",
        [DB_BELOW] = "\"%s\" < ?",     [DB_ABOVE] = "\"%s\" > ?",
        [DB_AT_LEAST] = "\"%s\" >= ?", [DB_CONTAINS] = "\"%s\" LIKE ? ESCAPE '\\'",
    };

    buffer_printf(sql, formats[condition->test], column->name);
}

static void write_select(struct buffer *sql, const struct db_query *query,
                         const struct db_columns *columns)
{
    struct db_columns order = db_find_columns(query->table, query->order ? query->order : "");

    for (size_t i = 0; i < columns->count; i++)
        buffer_printf(sql, "%s\"%s\"", i ? "," : "SELECT ", columns->items[i]->name);
    buffer_printf(sql, " FROM %s", query->table->name);
    db_write_where(sql, query, write_test);
    for (size_t i = 0; i < order.count; i++) {
        buffer_add(sql, i ? ", " : " ORDER BY ");
        if (order.items[i]->type == DB_NUMBER && !query->descending)
            buffer_printf(sql, "\"%s\" IS NULL, ", order.items[i]->name);
        buffer_printf(sql, "\"%s\"%s", order.items[i]->name, query->descending ? " DESC" : "");
    }
    if (query->limit)
        buffer_printf(sql, " LIMIT %zu OFFSET %zu", query->limit, query->offset);
}

static void bind_pattern(sqlite3_stmt *statement, int place, const char *text)
{
    struct buffer pattern = {0};

    buffer_add(&pattern, "%");
    for (; *text; text++)
        buffer_printf(&pattern, "%s%c", strchr("%_\\", *text) ? "\\" : "", *text);
    buffer_add(&pattern, "%");
    sqlite3_bind_text(statement, place, buffer_take(&pattern), -1, free);
}

/* Gives the place of the DB_ANY_OF, from 1, or 0. */
static int bind_conditions(sqlite3_stmt *statement, const struct db_query *query)
{
    int list_place = 0;

    for (int place = 1; place <= DB_MAX_CONDITIONS && query->where[place - 1].column; place++) {
        const struct db_condition *condition = &query->where[place - 1];
        enum db_type type = db_find_columns(query->table, condition->column).items[0]->type;
        if (condition->test == DB_ANY_OF)
            list_place = place;
        else if (condition->test == DB_CONTAINS)
            bind_pattern(statement, place, condition->text);
        else if (type == DB_TEXT)
            sqlite3_bind_text(statement, place, condition->text, -1, SQLITE_STATIC);
        else if (type == DB_INTEGER)
            sqlite3_bind_int64(statement, place, condition->integer);
        else
            sqlite3_bind_double(statement, place, condition->number);
    }
    return list_place;
}

static void read_row(sqlite3_stmt *statement, const struct db_columns *columns, void *row)
{
    for (size_t i = 0; i < columns->count; i++) {
        const struct db_column *column = columns->items[i];
        sqlite3_value *value = sqlite3_column_value(statement, (int)i);
        if (column->type == DB_TEXT) {
            const char *text = (const char *)sqlite3_value_text(value);
            DB_CELL(const char *, row, column) = text ? text : "";
        } else if (column->type == DB_INTEGER) {
            DB_CELL(int64_t, row, column) = sqlite3_value_int64(value);
        } else if (column->type == DB_NUMBER) {
            DB_CELL(double, row, column) =
                sqlite3_value_type(value) == SQLITE_NULL ? NAN : sqlite3_value_double(value);
        } else {
            const uint8_t *data = sqlite3_value_blob(value);
            DB_CELL(struct bytes, row, column) =
                (struct bytes){data, (size_t)sqlite3_value_bytes(value), false};
        }
    }
}

static int select_rows(void *state, const struct db_query *query, db_visitor *visit, void *context,
                       struct error *error)
{
    struct connection *connection = state;
    struct db_columns columns = db_find_columns(query->table, query->columns);
    bool is_kept;

    write_select(&connection->sql, query, &columns);
    sqlite3_stmt *statement = prepare(connection, &is_kept, error);
    if (!statement)
        return -1;
    void *row = db_empty_row(query->table);
    int list_place = bind_conditions(statement, query), status = row ? 0 : error_no_memory(error);
    const struct db_condition *list = list_place ? &query->where[list_place - 1] : NULL;

    for (size_t i = 0; status == 0 && i < (list ? list->text_count : 1); i++) {
        int result = SQLITE_DONE;
        if (list)
            sqlite3_bind_text(statement, list_place, list->texts[i], -1, SQLITE_STATIC);
        while (status == 0 && (result = sqlite3_step(statement)) == SQLITE_ROW) {
            read_row(statement, &columns, row);
            status = visit(row, context, error);
        }
        if (status == 0 && result != SQLITE_DONE)
            status = fail(connection, error);
        sqlite3_reset(statement);
    }
    put_away(statement, is_kept);
    free(row);
    return status;
}

static int expire(void *state, const struct db_table *table, int64_t before_unix_us,
                  struct error *error)
{
    struct connection *connection = state;
    bool is_kept;

    do {
        buffer_printf(&connection->sql,
                      "DELETE FROM %s WHERE rowid IN (SELECT rowid FROM %s WHERE %s < ? LIMIT %d)",
                      table->name, table->name, table->expires_by, ROWS_PER_EXPIRY);
        sqlite3_stmt *statement = prepare(connection, &is_kept, error);
        if (!statement)
            return -1;
        sqlite3_bind_int64(statement, 1, before_unix_us);
        if (change(connection, statement, is_kept, error) < 0 || commit(connection, error) < 0)
            return -1;
        usleep(DB_TURN_US);
    } while (sqlite3_changes(connection->sqlite) == ROWS_PER_EXPIRY);
    return 0;
}

/* Counting its memory takes SQLite a lock for each allocation. */
void db_prepare_process(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

const struct db_backend sqlite_backend = {
    .open = open_connection,
    .close = close_connection,
    .put = put,
    .remove = remove_row,
    .commit = commit,
    .abandon = abandon,
    .select = select_rows,
    .expire = expire,
};
