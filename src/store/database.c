#include "store/database.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "model/job.h"
#include "wire/fields.h"

_Static_assert((int)BLOCK_MAX_ROWS <= (int)SAMPLE_BLOCK_LENGTH, "a stored block fits the model's");

static const char *const table_names[TABLE_COUNT] = {
    [TABLE_JOB] = "job",
    [TABLE_NODES] = "nodes",
    [TABLE_PROGRAMS] = "programs",
    [TABLE_SERIES] = "series",
    [TABLE_UNAVAILABLE] = "unavailable",
    [TABLE_WARNINGS] = "warnings",
    [TABLE_ANCHORS] = "anchors",
    [TABLE_IO] = "io",
    [TABLE_MOUNTS] = "mounts",
    [TABLE_PLACEMENTS] = "placements",
    [TABLE_VARIABLES] = "variables",
};

/* Nobody sees the file until it is whole, so it needs no journal. Most tables fit one small page.
 * The gaps take the page size, the application id, the version, and a node's figures. */
static const char SCHEMA[] =
    "PRAGMA page_size = %d; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;"
    "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d;"
    "CREATE TABLE job (run_id TEXT, written_by TEXT, id TEXT, name TEXT, command TEXT,"
    " cluster TEXT, partition TEXT, user TEXT, account TEXT, scheduler TEXT, start_unix_s REAL,"
    " duration_s REAL, state TEXT, exit_code REAL, signal REAL, complete INTEGER,"
    " time_limit_s REAL, memory_is_default INTEGER, shares_nodes INTEGER,"
    " awaits_ending INTEGER, launcher TEXT);"
    "CREATE TABLE nodes (node INTEGER PRIMARY KEY, name TEXT, boot_id TEXT, complete INTEGER,"
    " status TEXT%s);"
    "CREATE TABLE programs (node INTEGER, name TEXT, user_s REAL, system_s REAL, processes REAL);"
    "CREATE TABLE series (series INTEGER PRIMARY KEY, node INTEGER, name TEXT, device TEXT,"
    " unit TEXT, scope TEXT, kind TEXT, factor REAL, quantum REAL, step_s REAL, offset_s REAL,"
    " blocks INTEGER, samples INTEGER, covered_s REAL, min REAL, avg REAL, max REAL,"
    " spans INTEGER, dropped INTEGER);"
    "CREATE TABLE placements (launch INTEGER, rank INTEGER, node INTEGER, pid INTEGER, cpus TEXT,"
    " cores REAL, threads REAL, cpu_s REAL);"
    "CREATE TABLE variables (name TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;"
    "CREATE TABLE unavailable (metric TEXT PRIMARY KEY, reason TEXT) WITHOUT ROWID;"
    "CREATE TABLE warnings (text TEXT);"
    "CREATE TABLE anchors (node INTEGER, cycles INTEGER, monotonic_ns INTEGER, unix_ns INTEGER);"
    "CREATE TABLE checksums (name TEXT PRIMARY KEY, checksum INTEGER) WITHOUT ROWID;"
    "CREATE TABLE blocks (series INTEGER, number INTEGER, first_us INTEGER, last_us INTEGER,"
    " checksum INTEGER, data BLOB);"
    "CREATE UNIQUE INDEX blocks_by_series ON blocks (series, number, first_us, last_us);";
static const char INSERT_BLOCK[] = "INSERT INTO blocks VALUES (?, ?, ?, ?, ?, ?)";
static const char SELECT_BLOCK[] =
    "SELECT checksum, data FROM blocks WHERE series = ? AND number = ?";

/* Virtual tables and generated columns would run the file's own programs. */
static const char SELECT_PROGRAMS[] =
    "SELECT 1 FROM sqlite_master WHERE type LIKE 'table' AND"
    " (sql LIKE '%VIRTUAL%' OR upper(sql) GLOB '*[^A-Z0-9_]AS[^A-Z0-9_]*')";

enum {
    /* That a row takes in the file, besides its texts and blobs. */
    LEAST_ROW_BYTES = 4,
    /* Of a column, with its NUL. */
    MAX_NAME_BYTES = 64,
    /* Of a table. The widest has 21. */
    MAX_COLUMNS = 128,
    MAX_SQL_BYTES = 8 << 10,
    /* Of SQLite's machine, for one row. The schema takes under 1,000, and a lookup by key 20. */
    STEPS_PER_ROUND = 1000,
    MAX_ROUNDS = 8,
};

struct database {
    sqlite3 *sqlite;
    char *path; /* of a finished record, for failures that come to light after it was opened */
    uint64_t file_bytes; /* of such a record */
    int rounds;          /* since a row was last asked for */
    sqlite3_stmt *inserts[TABLE_COUNT], *insert_block, *select_block;
    struct block_codec codec;
    struct buffer scratch;
};

/* Describes SQLite's last failure, and gives -1. */
static int database_fail(struct database *database, struct error *error)
{
    int code = sqlite3_errcode(database->sqlite), cause = sqlite3_system_errno(database->sqlite);

    if (code == SQLITE_NOMEM)
        return error_no_memory(error);
    if (code == SQLITE_INTERRUPT)
        return error_set(error, "the record is damaged: a table lacks its key, or has no end");
    if (code == SQLITE_FULL)
        return error_set(error, "%s", strerror(ENOSPC));
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && cause)
        return error_set(error, "%s", strerror(cause));
    return error_set(error, "%s%s", database->path ? "the record is damaged: " : "",
                     sqlite3_errmsg(database->sqlite));
}

int database_name_in(const struct database *database, struct error *error)
{
    return database->path ? error_prefix(error, "%s", database->path) : -1;
}

static int keep_path(sqlite3_vfs *system, const char *path, int room, char *out)
{
    (void)system;
    return memccpy(out, path, '\0', (size_t)room) ? SQLITE_OK : SQLITE_CANTOPEN;
}

/* SQLite's own file layer without locks, and without its limit of 512 bytes on an absolute path. */
static sqlite3_vfs layer;

static void register_layer(void)
{
    layer = *sqlite3_vfs_find("unix-none");
    layer.zName = "sonde";
    layer.mxPathname = PATH_MAX;
    layer.xFullPathname = keep_path;
    sqlite3_vfs_register(&layer, false);
}

static const char *file_layer(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, register_layer);
    return layer.zName;
}

static struct database *open_file(const char *path, bool finished, struct error *error)
{
    int flags = finished ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
    struct database *database = calloc(1, sizeof(*database));

    if (!database || (finished && !(database->path = strdup(path)))) {
        free(database);
        error_format(error, "out of memory");
        return NULL;
    }
    struct buffer *uri = &database->scratch;
    buffer_add(uri, "file:");
    for (const unsigned char *byte = (const unsigned char *)path; *byte; byte++)
        buffer_printf(uri, isalnum(*byte) ? "%c" : "%%%02x", *byte);
    buffer_add(uri, finished ? "?immutable=1" : "");
    if (uri->failed ||
        sqlite3_open_v2(uri->data, &database->sqlite, flags | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX,
                        file_layer()) != SQLITE_OK) {
        database_fail(database, error);
        database_close(database);
        return NULL;
    }
    return database;
}

void database_close(struct database *database)
{
    if (!database)
        return;
    for (size_t i = 0; i < TABLE_COUNT; i++)
        sqlite3_finalize(database->inserts[i]);
    sqlite3_finalize(database->insert_block);
    sqlite3_finalize(database->select_block);
    sqlite3_close(database->sqlite);
    block_codec_release(&database->codec);
    buffer_release(&database->scratch);
    free(database->path);
    free(database);
}

sqlite3_stmt *database_prepare(struct database *database, struct error *error, const char *format,
                               ...)
{
    struct buffer sql = {0};
    sqlite3_stmt *statement = NULL;
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&sql, format, arguments);
    va_end(arguments);
    if (sql.failed)
        error_format(error, "out of memory");
    else if (sqlite3_prepare_v2(database->sqlite, sql.data, -1, &statement, NULL) != SQLITE_OK)
        database_fail(database, error);
    buffer_release(&sql);
    return statement;
}

int database_execute(struct database *database, sqlite3_stmt *statement, struct error *error)
{
    int status = sqlite3_step(statement) == SQLITE_DONE ? 0 : database_fail(database, error);

    sqlite3_reset(statement);
    sqlite3_clear_bindings(statement);
    return status;
}

int database_run(struct database *database, const char *sql, struct error *error)
{
    return sqlite3_exec(database->sqlite, sql, NULL, NULL, NULL) == SQLITE_OK
               ? 0
               : database_fail(database, error);
}

static int create_tables(struct database *database, int page_bytes, struct error *error)
{
    struct buffer figures = {0}, sql = {0};
    int status = 0;

    for (size_t i = 0; i < node_figure_count; i++)
        buffer_printf(&figures, ", %s REAL", node_figures[i].name);
    buffer_printf(&sql, SCHEMA, page_bytes, RECORD_APPLICATION_ID, RECORD_VERSION,
                  buffer_text(&figures));
    if (figures.failed || sql.failed)
        status = error_no_memory(error);
    else
        status = database_run(database, sql.data, error);
    buffer_release(&figures);
    buffer_release(&sql);
    return status;
}

static struct database *create(const char *path, int page_bytes, struct error *error)
{
    struct database *database = open_file(path ? path : "", false, error);

    if (database && create_tables(database, page_bytes, error) == 0 &&
        (database->insert_block = database_prepare(database, error, INSERT_BLOCK)) &&
        (database->select_block = database_prepare(database, error, SELECT_BLOCK)))
        return database;
    database_close(database);
    return NULL;
}

struct database *database_create(const char *path, struct error *error)
{
    return create(path, 1024, error);
}

/* SQLite writes each page with a call of its own. */
struct database *database_create_large(const char *path, struct error *error)
{
    return create(path, 32768, error);
}

static int progress_cb(void *context)
{
    struct database *database = context;

    return ++database->rounds > MAX_ROUNDS;
}

static int next_row(struct database *database, sqlite3_stmt *statement)
{
    database->rounds = 0;
    return sqlite3_step(statement);
}

/* A server opens the records of any user, so reading one must take no more than its size allows. */
static int confine(struct database *database, struct error *error)
{
    struct stat file;

    if (stat(database->path, &file) < 0)
        return error_errno(error, "cannot open");
    database->file_bytes = (uint64_t)file.st_size;
    sqlite3_limit(database->sqlite, SQLITE_LIMIT_LENGTH, RECORD_MAX_VALUE_BYTES);
    sqlite3_limit(database->sqlite, SQLITE_LIMIT_COLUMN, MAX_COLUMNS);
    sqlite3_limit(database->sqlite, SQLITE_LIMIT_SQL_LENGTH, MAX_SQL_BYTES);
    sqlite3_progress_handler(database->sqlite, STEPS_PER_ROUND, progress_cb, database);
#ifdef SQLITE_DBCONFIG_ENABLE_VIEW /* a view in place of a table could run for ever */
    sqlite3_db_config(database->sqlite, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
#endif

    sqlite3_stmt *programs = database_prepare(database, error, "%s", SELECT_PROGRAMS);
    if (!programs)
        return -1;

    int step = next_row(database, programs);
    int status = step == SQLITE_DONE ? 0
                 : step == SQLITE_ROW
                     ? error_set(error, "the record is damaged: it has a table that is computed")
                     : database_fail(database, error);
    sqlite3_finalize(programs);
    return status;
}

struct database *database_open(const char *path, struct error *error)
{
    /* The file layer follows no link in a path's last part. */
    struct stat status;
    char *target =
        lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    struct database *database = open_file(target ? target : path, true, error);

    free(target);
    if (database && confine(database, error) == 0 &&
        (database->select_block = database_prepare(database, error, SELECT_BLOCK)))
        return database;
    database_close(database);
    return NULL;
}

/* An INSERT whose parameters are named after the table's columns. */
static sqlite3_stmt *prepare_insert(struct database *database, const char *table,
                                    struct error *error)
{
    sqlite3_stmt *columns = database_prepare(database, error, "SELECT * FROM %s", table);
    struct buffer *parameters = &database->scratch;

    if (!columns)
        return NULL;
    buffer_clear(parameters);
    for (int i = 0; i < sqlite3_column_count(columns); i++)
        buffer_printf(parameters, "%s:%s", i ? ", " : "", sqlite3_column_name(columns, i));
    sqlite3_finalize(columns);
    return database_prepare(database, error, "REPLACE INTO %s VALUES (%s)", table,
                            buffer_text(parameters));
}

int database_insert(struct database *database, enum table table, struct bytes fields,
                    struct error *error)
{
    sqlite3_stmt **insert = &database->inserts[table];
    struct field field;

    if (fields.failed)
        return error_no_memory(error);
    if (!*insert && !(*insert = prepare_insert(database, table_names[table], error)))
        return -1;
    while (fields_next(&fields, &field)) {
        char parameter[1 + MAX_NAME_BYTES];
        snprintf(parameter, sizeof(parameter), ":%s", field.name);
        int index = sqlite3_bind_parameter_index(*insert, parameter);
        if (index && field.type == FIELD_TEXT)
            sqlite3_bind_text(*insert, index, field.text, -1, SQLITE_STATIC);
        else if (index && field.type == FIELD_INTEGER)
            sqlite3_bind_int64(*insert, index, field.integer);
        else if (index)
            sqlite3_bind_double(*insert, index, field.number);
    }
    return database_execute(database, *insert, error);
}

uint32_t database_block_checksum(int64_t series, int64_t number, struct bytes data)
{
    uint8_t place[2 * VARINT_MAX_BYTES];
    uint8_t *end = varint_write(varint_write(place, (uint64_t)series), (uint64_t)number);

    return bytes_checksum(bytes_checksum(0, (struct bytes){place, (size_t)(end - place), false}),
                          data);
}

int database_insert_encoded(struct database *database, int64_t series, int64_t number,
                            int64_t first_us, int64_t last_us, struct bytes data,
                            struct error *error)
{
    sqlite3_stmt *insert = database->insert_block;

    if (data.failed)
        return error_no_memory(error);
    sqlite3_bind_int64(insert, 1, series);
    sqlite3_bind_int64(insert, 2, number);
    sqlite3_bind_int64(insert, 3, first_us);
    sqlite3_bind_int64(insert, 4, last_us);
    sqlite3_bind_int64(insert, 5, database_block_checksum(series, number, data));
    sqlite3_bind_blob64(insert, 6, data.data, data.length, SQLITE_STATIC);
    return database_execute(database, insert, error);
}

int database_insert_block(struct database *database, int64_t series, int64_t number,
                          const int64_t *times_us, const int64_t *values, size_t rows,
                          struct error *error)
{
    struct buffer *data = &database->scratch;

    buffer_clear(data);
    block_begin(&database->codec, times_us, rows);
    block_add_column(&database->codec, 0, values);
    block_end(&database->codec, data);
    return database_insert_encoded(database, series, number, times_us[0], times_us[rows - 1],
                                   bytes_of(data), error);
}

void database_fill_block(struct sample_block *block, const int64_t *times_us, const int64_t *values,
                         size_t rows, double quantum)
{
    block->count = rows;
    for (size_t i = 0; i < rows; i++) {
        block->times_s[i] = (double)times_us[i] / 1e6;
        block->values[i] = values[i] == BLOCK_MISSING ? NAN : (double)values[i] * quantum;
    }
}

int database_decode_block(struct block_codec *codec, struct bytes data, double quantum,
                          struct sample_block *block)
{
    int64_t times_us[BLOCK_MAX_ROWS], values[BLOCK_MAX_ROWS];
    struct block_reader reader;
    uint64_t channel;

    if (block_open(codec, data, &reader, times_us) < 0 ||
        block_next_column(&reader, &channel, values) <= 0)
        return -1;
    database_fill_block(block, times_us, values, reader.rows, quantum);
    return 0;
}

struct bytes database_column_bytes(sqlite3_stmt *row, int column)
{
    const uint8_t *data = sqlite3_column_blob(row, column);

    return (struct bytes){data, data ? (size_t)sqlite3_column_bytes(row, column) : 0, false};
}

int database_select_block(struct database *database, sqlite3_stmt *select, int64_t owner,
                          int64_t number, struct bytes *data, struct error *error)
{
    sqlite3_bind_int64(select, 1, owner);
    sqlite3_bind_int64(select, 2, number);

    int step = next_row(database, select);
    if (step != SQLITE_ROW)
        return step == SQLITE_DONE ? ROW_DAMAGED : database_fail(database, error);
    *data = database_column_bytes(select, 1);
    return sqlite3_column_int64(select, 0) == database_block_checksum(owner, number, *data)
               ? 0
               : ROW_DAMAGED;
}

int database_read_block(const struct series *series, size_t index, struct sample_block *block,
                        struct error *error)
{
    const struct stored_series *stored = series->source;
    struct database *database = stored->database;
    struct bytes data = {0};

    if ((int64_t)index >= stored->block_count)
        return 0;

    int status = database_select_block(database, database->select_block, stored->id, (int64_t)index,
                                       &data, error);
    if (status == ROW_DAMAGED ||
        (status == 0 && database_decode_block(&database->codec, data, stored->quantum, block) < 0))
        status = error_set(error, "the record is damaged in the samples of %s", series->name);
    sqlite3_reset(database->select_block);
    return status < 0 ? database_name_in(database, error) : 1;
}

static size_t stored_bytes(sqlite3_stmt *row, size_t shared_bytes)
{
    size_t bytes = 0;

    for (int i = sqlite3_column_count(row); i-- > 0;) {
        int type = sqlite3_column_type(row, i);
        if (type == SQLITE_TEXT || type == SQLITE_BLOB)
            bytes += (size_t)sqlite3_column_bytes(row, i);
    }
    return LEAST_ROW_BYTES + (bytes > shared_bytes ? bytes - shared_bytes : 0);
}

static int fail_in_table(const char *table, struct error *error)
{
    return error_set(error, "the record is damaged in its table \"%s\"", table);
}

int database_scan(struct database *database, const struct table_scan *scan, struct error *error)
{
    sqlite3_stmt *rows = database_prepare(database, error, "%s", scan->sql);
    uint64_t read_bytes = 0;
    int status = rows ? 0 : -1;

    for (int step; status == 0 && (step = next_row(database, rows)) != SQLITE_DONE;) {
        /* Pages that lead to one another, or a column's default, give more than the file holds. */
        if (step != SQLITE_ROW)
            status = database_fail(database, error);
        else if (database->path &&
                 (read_bytes += stored_bytes(rows, scan->shared_bytes)) > database->file_bytes)
            status = ROW_DAMAGED;
        else
            status = scan->read_row(rows, scan->context, error);
    }
    sqlite3_finalize(rows);
    return status == ROW_DAMAGED ? fail_in_table(scan->table, error) : status;
}

static void put_row(struct buffer *out, sqlite3_stmt *row)
{
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        const char *name = sqlite3_column_name(row, i);
        int type = sqlite3_column_type(row, i);
        if (!name)
            out->failed = true;
        else if (strnlen(name, MAX_NAME_BYTES) == MAX_NAME_BYTES)
            continue;
        else if (type == SQLITE_TEXT)
            fields_put_text(out, name, (const char *)sqlite3_column_text(row, i));
        else if (type == SQLITE_INTEGER)
            fields_put_integer(out, name, sqlite3_column_int64(row, i));
        else if (type == SQLITE_FLOAT)
            fields_put_number(out, name, sqlite3_column_double(row, i));
    }
}

struct fields_pass {
    int (*visit)(struct bytes fields, void *context, struct error *error);
    void *context;
    struct buffer fields;
};

static int visit_as_fields(sqlite3_stmt *row, void *context, struct error *error)
{
    struct fields_pass *pass = context;

    buffer_clear(&pass->fields);
    put_row(&pass->fields, row);
    return pass->fields.failed ? error_no_memory(error)
                               : pass->visit(bytes_of(&pass->fields), pass->context, error);
}

static int scan(struct database *database, enum table table,
                int (*visit)(struct bytes fields, void *context, struct error *error),
                void *context, struct error *error)
{
    struct fields_pass pass = {visit, context, {0}};
    char sql[64];

    snprintf(sql, sizeof(sql), "SELECT * FROM %s", table_names[table]);

    int status = database_scan(
        database, &(struct table_scan){table_names[table], sql, 0, visit_as_fields, &pass}, error);
    buffer_release(&pass.fields);
    return status;
}

static int add_to_checksum(struct bytes fields, void *context, struct error *error)
{
    uint32_t *checksum = context;

    (void)error;
    /* The zero makes a row of nothing but NULLs count, which is what a damaged page can give. */
    *checksum = bytes_checksum(bytes_checksum(*checksum, fields),
                               (struct bytes){(const uint8_t *)"", 1, false});
    return 0;
}

int database_store_checksum(struct database *database, const char *table, uint32_t checksum,
                            struct error *error)
{
    sqlite3_stmt *insert = database_prepare(
        database, error, "INSERT INTO checksums VALUES ('%s', %u)", table, checksum);
    int status = insert ? database_execute(database, insert, error) : -1;

    sqlite3_finalize(insert);
    return status;
}

int database_verify_checksum(struct database *database, const char *table, uint32_t checksum,
                             struct error *error)
{
    sqlite3_stmt *stored = database_prepare(
        database, error, "SELECT checksum FROM checksums WHERE name = '%s'", table);

    if (!stored)
        return -1;
    bool same =
        next_row(database, stored) == SQLITE_ROW && sqlite3_column_int64(stored, 0) == checksum;
    sqlite3_finalize(stored);
    return same ? 0 : fail_in_table(table, error);
}

/* A table whose name is damaged still has its checksum, and so is not taken for absent. */
bool database_lacks_table(struct database *database, const char *table)
{
    struct error ignored;
    sqlite3_stmt *traces = database_prepare(database, &ignored,
                                            "SELECT 1 FROM sqlite_master WHERE name = '%s' UNION "
                                            "SELECT 1 FROM checksums WHERE name = '%s'",
                                            table, table);
    bool absent = traces && next_row(database, traces) == SQLITE_DONE;
    sqlite3_finalize(traces);
    return absent;
}

static bool is_absent(struct database *database, enum table table)
{
    return table >= TABLE_FIRST_OPTIONAL && database_lacks_table(database, table_names[table]);
}

int database_finish(struct database *database, struct error *error)
{
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        uint32_t checksum = 0;
        if (!is_absent(database, table) &&
            (scan(database, table, add_to_checksum, &checksum, error) < 0 ||
             database_store_checksum(database, table_names[table], checksum, error) < 0))
            return -1;
    }
    return database_run(database, "COMMIT", error);
}

int database_each_row(struct database *database, enum table table,
                      int (*visit)(struct bytes fields, void *context, struct error *error),
                      void *context, struct error *error)
{
    uint32_t checksum = 0;

    if (is_absent(database, table))
        return 0;
    if (scan(database, table, add_to_checksum, &checksum, error) < 0 ||
        database_verify_checksum(database, table_names[table], checksum, error) < 0)
        return -1;
    return scan(database, table, visit, context, error);
}
