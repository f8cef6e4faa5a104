#include "store/mpi/tables.h"

#include <string.h>

enum {
    MAX_COLUMNS = 10
};

enum column_type {
    INTEGER,
    INDEX, /* an integer, or NULL for MPI_NONE */
    TEXT,
    BLOB,
};

static const char *const SQL_TYPES[] = {
    [INTEGER] = "INTEGER", [INDEX] = "INTEGER", [TEXT] = "TEXT", [BLOB] = "BLOB"};

struct column {
    const char *name;
    enum column_type type;
};

static const struct {
    const char *name;
    struct column columns[MAX_COLUMNS + 1];
} TABLES[MPI_TABLE_COUNT] = {
    [MPI_TABLE_SUMMARY] = {"mpi",
                           {{"library", TEXT}, {"unavailable", TEXT}, {"trace_is_cut", INTEGER}}},
    [MPI_TABLE_REGIONS] =
        {"mpi_regions",
         {{"region", INTEGER}, {"kind", TEXT}, {"name", TEXT}, {"colour", TEXT}, {"format", TEXT}}},
    [MPI_TABLE_SITES] = {"mpi_sites",
                         {{"site", INTEGER},
                          {"object", TEXT},
                          {"address", INTEGER},
                          {"function", TEXT},
                          {"file", TEXT},
                          {"line", INDEX}}},
    [MPI_TABLE_PROCESSES] = {"mpi_processes",
                             {{"process", INTEGER},
                              {"world", INDEX},
                              {"rank", INDEX},
                              {"world_size", INTEGER},
                              {"node", INTEGER},
                              {"pid", INTEGER},
                              {"start_ns", INTEGER},
                              {"end_ns", INTEGER},
                              {"finalized", INTEGER}}},
    [MPI_TABLE_COMMUNICATORS] = {"mpi_communicators",
                                 {{"communicator", INTEGER},
                                  {"size", INTEGER},
                                  {"first_side", INTEGER},
                                  {"members", BLOB}}},
    [MPI_TABLE_INDICES] = {"mpi_indices",
                           {{"process", INTEGER}, {"offset_ns", INTEGER}, {"data", BLOB}}},
    [MPI_TABLE_THREADS] = {"mpi_threads",
                           {{"thread", INTEGER},
                            {"process", INTEGER},
                            {"number", INTEGER},
                            {"blocks", INTEGER},
                            {"events", INTEGER},
                            {"lost_calls", INTEGER}}},
    [MPI_TABLE_CALLS] = {"mpi_calls",
                         {{"process", INTEGER},
                          {"region", INTEGER},
                          {"site", INDEX},
                          {"count", INTEGER},
                          {"bytes", INTEGER},
                          {"time_ns", INTEGER},
                          {"nested_ns", INTEGER}}},
    [MPI_TABLE_PAIRS] =
        {"mpi_pairs",
         {{"origin", INTEGER}, {"target", INTEGER}, {"messages", INTEGER}, {"bytes", INTEGER}}},
    [MPI_TABLE_SIZES] = {"mpi_sizes",
                         {{"process", INTEGER},
                          {"collective", INTEGER},
                          {"min_bytes", INTEGER},
                          {"count", INTEGER}}},
    [MPI_TABLE_HEAT] = {"mpi_heat", {{"process", INTEGER}, {"offset_ns", INTEGER}, {"data", BLOB}}},
    [MPI_TABLE_PENDING] = {"mpi_pending",
                           {{"process", INTEGER},
                            {"thread", INTEGER},
                            {"region", INTEGER},
                            {"site", INDEX},
                            {"peer", INDEX},
                            {"tag", INTEGER},
                            {"since_ns", INTEGER}}},
};

/* Blocks are stored as they come, which fills the pages, and found by the index. */
static const char REST_OF_SCHEMA[] =
    "CREATE TABLE mpi_blocks (thread INTEGER, number INTEGER, checksum INTEGER, data BLOB,"
    " PRIMARY KEY (thread, number));"
    "CREATE VIEW mpi_profile AS SELECT world, rank, name, function, file, line, count, bytes,"
    " time_ns / 1e9 AS time_s FROM mpi_calls JOIN mpi_processes USING (process)"
    " JOIN mpi_regions USING (region) LEFT JOIN mpi_sites USING (site);";
static const char INSERT_BLOCK[] = "INSERT INTO mpi_blocks VALUES (?, ?, ?, ?)";
static const char SELECT_BLOCK[] =
    "SELECT checksum, data FROM mpi_blocks WHERE thread = ? AND number = ?";

struct cell text_cell(const char *text)
{
    return (struct cell){.bytes = {(const uint8_t *)text, text ? strlen(text) : 0, false}};
}

/* The format takes each column's name and type. */
static void list_columns(struct buffer *out, enum mpi_table table, const char *format)
{
    for (const struct column *column = TABLES[table].columns; column->name; column++) {
        buffer_add(out, column == TABLES[table].columns ? "" : ", ");
        buffer_printf(out, format, column->name, SQL_TYPES[column->type]);
    }
}

static int make_tables(struct mpi_tables *tables, struct error *error)
{
    struct buffer *sql = &tables->scratch;

    for (enum mpi_table table = 0; table < MPI_TABLE_COUNT; table++) {
        buffer_clear(sql);
        buffer_printf(sql, "CREATE TABLE %s (", TABLES[table].name);
        list_columns(sql, table, "%s %s");
        buffer_add(sql, ")");
        if (database_run(tables->database, buffer_text(sql), error) < 0)
            return -1;
        buffer_clear(sql);
        list_columns(sql, table, ":%s");
        if (!(tables->inserts[table] =
                  database_prepare(tables->database, error, "INSERT INTO %s VALUES (%s)",
                                   TABLES[table].name, buffer_text(sql))))
            return -1;
    }
    if (database_run(tables->database, REST_OF_SCHEMA, error) < 0)
        return -1;
    return (tables->insert_block = database_prepare(tables->database, error, INSERT_BLOCK)) ? 0
                                                                                            : -1;
}

static uint32_t add_to_checksum(uint32_t checksum, enum mpi_table table, const struct cell *cells)
{
    const struct column *columns = TABLES[table].columns;
    uint8_t numbers[MAX_COLUMNS * VARINT_MAX_BYTES], *end = numbers;

    for (size_t i = 0; columns[i].name; i++) {
        bool is_number = columns[i].type <= INDEX;
        end = varint_write(end,
                           is_number ? zigzag((uint64_t)cells[i].integer) : cells[i].bytes.length);
        if (!is_number)
            checksum = bytes_checksum(checksum, cells[i].bytes);
    }
    return bytes_checksum(checksum, (struct bytes){numbers, (size_t)(end - numbers), false});
}

int mpi_tables_insert(struct mpi_tables *tables, enum mpi_table table, const struct cell *cells,
                      struct error *error)
{
    if (!tables->insert_block && make_tables(tables, error) < 0)
        return -1;

    sqlite3_stmt *insert = tables->inserts[table];
    for (int i = 0; TABLES[table].columns[i].name; i++) {
        enum column_type type = TABLES[table].columns[i].type;
        struct bytes bytes = cells[i].bytes;
        if (bytes.failed)
            return error_no_memory(error);
        if (type == TEXT)
            sqlite3_bind_text(insert, i + 1, (const char *)bytes.data, -1, SQLITE_STATIC);
        else if (type == BLOB)
            sqlite3_bind_blob64(insert, i + 1, bytes.data, bytes.length, SQLITE_STATIC);
        else if (type == INTEGER || cells[i].integer != MPI_NONE)
            sqlite3_bind_int64(insert, i + 1, cells[i].integer);
    }
    tables->checksums[table] = add_to_checksum(tables->checksums[table], table, cells);
    return database_execute(tables->database, insert, error);
}

int mpi_tables_insert_block(struct mpi_tables *tables, int64_t thread, int64_t number,
                            struct bytes data, struct error *error)
{
    if (!tables->insert_block && make_tables(tables, error) < 0)
        return -1;
    sqlite3_bind_int64(tables->insert_block, 1, thread);
    sqlite3_bind_int64(tables->insert_block, 2, number);
    sqlite3_bind_int64(tables->insert_block, 3, database_block_checksum(thread, number, data));
    sqlite3_bind_blob64(tables->insert_block, 4, data.data, data.length, SQLITE_STATIC);
    return database_execute(tables->database, tables->insert_block, error);
}

int mpi_tables_finish(struct mpi_tables *tables, struct error *error)
{
    for (size_t i = 0; tables->insert_block && i < MPI_TABLE_COUNT; i++)
        if (database_store_checksum(tables->database, TABLES[i].name, tables->checksums[i], error) <
            0)
            return -1;
    return 0;
}

void mpi_tables_release(struct mpi_tables *tables)
{
    for (size_t i = 0; i < MPI_TABLE_COUNT; i++)
        sqlite3_finalize(tables->inserts[i]);
    sqlite3_finalize(tables->insert_block);
    buffer_release(&tables->scratch);
}

bool mpi_tables_exist(struct database *database)
{
    return !database_lacks_table(database, TABLES[MPI_TABLE_SUMMARY].name);
}

static struct cell read_cell(sqlite3_stmt *row, int column, enum column_type type)
{
    if (type <= INDEX)
        return INTEGER_CELL(sqlite3_column_type(row, column) == SQLITE_NULL
                                ? MPI_NONE
                                : sqlite3_column_int64(row, column));

    const uint8_t *data =
        type == TEXT ? sqlite3_column_text(row, column) : sqlite3_column_blob(row, column);
    return (struct cell){
        .bytes = {data, data ? (size_t)sqlite3_column_bytes(row, column) : 0, false}};
}

struct pass {
    enum mpi_table table;
    int (*read_row)(void *context, const struct cell *cells, struct error *error);
    void *context;
    uint32_t checksum;
};

static int read_cells(sqlite3_stmt *row, void *context, struct error *error)
{
    struct pass *pass = context;
    const struct column *columns = TABLES[pass->table].columns;
    struct cell cells[MAX_COLUMNS];

    for (int i = 0; columns[i].name; i++)
        cells[i] = read_cell(row, i, columns[i].type);
    pass->checksum = add_to_checksum(pass->checksum, pass->table, cells);
    return pass->read_row(pass->context, cells, error);
}

int mpi_tables_scan(struct database *database, enum mpi_table table,
                    int (*read_row)(void *context, const struct cell *cells, struct error *error),
                    void *context, struct error *error)
{
    const char *name = TABLES[table].name;
    struct pass pass = {table, read_row, context, 0};
    struct buffer sql = {0};

    buffer_add(&sql, "SELECT ");
    list_columns(&sql, table, "%s");
    buffer_printf(&sql, " FROM %s", name);

    int status =
        sql.failed
            ? error_no_memory(error)
            : database_scan(database, &(struct table_scan){name, sql.data, 0, read_cells, &pass},
                            error);
    buffer_release(&sql);
    return status < 0 ? -1 : database_verify_checksum(database, name, pass.checksum, error);
}

int mpi_tables_read_block(struct database *database, sqlite3_stmt **select, int64_t thread,
                          int64_t number, struct bytes *data, struct error *error)
{
    if (!*select && !(*select = database_prepare(database, error, SELECT_BLOCK)))
        return -1;
    return database_select_block(database, *select, thread, number, data, error);
}
