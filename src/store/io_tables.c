#include "store/io_tables.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/io_codec.h"

static const char SCHEMA[] =
    "CREATE TABLE io (node INTEGER, probed INTEGER, traced INTEGER, ranks INTEGER,"
    " lost_files INTEGER, uncounted_calls INTEGER, lost_events INTEGER,"
    " events_past_limit INTEGER, side_threads_ms INTEGER, unavailable TEXT);"
    "CREATE TABLE mounts (path TEXT PRIMARY KEY, type TEXT) WITHOUT ROWID;"
    "CREATE TABLE paths (path_id INTEGER PRIMARY KEY, path TEXT);"
    "CREATE TABLE file_records (number INTEGER PRIMARY KEY, node INTEGER, pid INTEGER,"
    " rank INTEGER, module TEXT, data BLOB, path_id INTEGER, opens INTEGER, reads INTEGER,"
    " writes INTEGER, bytes_read INTEGER, bytes_written INTEGER, read_s REAL, write_s REAL,"
    " meta_s REAL);"
    "CREATE VIEW files AS SELECT path, module, node, pid, rank, opens, reads, writes, bytes_read,"
    " bytes_written, read_s, write_s, meta_s FROM file_records JOIN paths USING (path_id);"
    "CREATE TABLE heat (number INTEGER PRIMARY KEY, node INTEGER, pid INTEGER, rank INTEGER,"
    " module TEXT, data BLOB);"
    "CREATE TABLE events (number INTEGER PRIMARY KEY, node INTEGER, pid INTEGER, rank INTEGER,"
    " family INTEGER, data BLOB, count INTEGER, first_ns INTEGER, last_ns INTEGER);"
    "CREATE INDEX events_by_place ON events (node, pid, first_ns, last_ns);";

/* The columns that the queries below give. */
enum {
    COLUMN_NODE,
    COLUMN_PID,
    COLUMN_RANK,
    COLUMN_MODULE,
    COLUMN_FAMILY = COLUMN_MODULE,
    COLUMN_DATA,
    COLUMN_PATH,
    COLUMN_COUNT = COLUMN_PATH,
    COLUMN_FIRST_NS,
};

struct stored_io {
    struct database *database;
    const char **node_names;
    size_t node_count;
};

struct pass {
    const struct stored_io *source;
    const struct io_visitor *visitor;
    struct block_codec codec;
    struct events events;
};

struct large_table {
    const char *name, *query;
    size_t shared_bytes;
    int (*read_row)(struct pass *pass, sqlite3_stmt *row, struct error *error);
};

static struct io_process read_process(const struct pass *pass, sqlite3_stmt *row)
{
    uint64_t node = (uint64_t)sqlite3_column_int64(row, COLUMN_NODE);
    bool has_rank = sqlite3_column_type(row, COLUMN_RANK) != SQLITE_NULL;

    return (struct io_process){
        .rank = has_rank ? sqlite3_column_int(row, COLUMN_RANK) : IO_NO_RANK,
        .pid = sqlite3_column_int(row, COLUMN_PID),
        .node = node < pass->source->node_count ? pass->source->node_names[node] : NULL,
    };
}

/* False for one that only a newer Sonde knows. */
static bool read_module(sqlite3_stmt *row, enum io_module *module)
{
    const char *title = (const char *)sqlite3_column_text(row, COLUMN_MODULE);

    for (*module = 0; title && *module < IO_MODULE_COUNT; ++*module)
        if (strcmp(io_module_names[*module].title, title) == 0)
            return true;
    return false;
}

static int read_file(struct pass *pass, sqlite3_stmt *row, struct error *error)
{
    struct io_file file = {.process = read_process(pass, row),
                           .path = (const char *)sqlite3_column_text(row, COLUMN_PATH)};

    if (!read_module(row, &file.module))
        return 0;
    if (!file.path || io_codec_read_counters(database_column_bytes(row, COLUMN_DATA), &file) < 0)
        return ROW_DAMAGED;
    return pass->visitor->file(pass->visitor->context, &file, error);
}

static int read_heat(struct pass *pass, sqlite3_stmt *row, struct error *error)
{
    struct io_heat heat = {.process = read_process(pass, row)};
    int64_t bins[2][IO_MAX_HEAT_BINS];

    if (!read_module(row, &heat.module))
        return 0;
    if (io_codec_read_bins(database_column_bytes(row, COLUMN_DATA), &heat, bins) < 0)
        return ROW_DAMAGED;
    return pass->visitor->heat(pass->visitor->context, &heat, error);
}

static int read_events(struct pass *pass, sqlite3_stmt *row, struct error *error)
{
    struct io_operation operation = {.process = read_process(pass, row)};
    struct events *events = &pass->events;

    if (sqlite3_column_int64(row, COLUMN_FAMILY) != EVENTS_IO)
        return 0;
    events->head = (struct events_head){.pid = operation.process.pid,
                                        .rank = operation.process.rank,
                                        .count = sqlite3_column_int64(row, COLUMN_COUNT),
                                        .first_ns = sqlite3_column_int64(row, COLUMN_FIRST_NS)};
    if (events_read_body(events, &pass->codec, database_column_bytes(row, COLUMN_DATA)) < 0)
        return ROW_DAMAGED;
    for (size_t i = 0; i < (size_t)events->head.count; i++)
        if (io_codec_read_operation(events, i, &operation) &&
            pass->visitor->operation(pass->visitor->context, &operation, error) < 0)
            return -1;
    return 0;
}

static const struct large_table large_tables[] = {
    {"file_records",
     "SELECT node, pid, rank, module, data, path FROM file_records LEFT JOIN paths"
     " USING (path_id) ORDER BY number",
     2 * PATH_MAX, read_file},
    {"heat", "SELECT node, pid, rank, module, data FROM heat ORDER BY number", 0, read_heat},
    {"events", "SELECT node, pid, rank, family, data, count, first_ns FROM events ORDER BY number",
     0, read_events},
};

static void put_row(struct buffer *out, sqlite3_stmt *row)
{
    for (int i = 0; i < sqlite3_column_count(row); i++) {
        int type = sqlite3_column_type(row, i);
        bytes_put_varint(out, (uint64_t)type);
        if (type == SQLITE_INTEGER)
            bytes_put_signed(out, sqlite3_column_int64(row, i));
        else
            bytes_put_counted(out, database_column_bytes(row, i));
    }
}

struct table_pass {
    const struct large_table *table;
    struct pass *pass;
    struct buffer row;
    uint32_t checksum;
};

static int check_and_read(sqlite3_stmt *row, void *context, struct error *error)
{
    struct table_pass *own = context;

    buffer_clear(&own->row);
    put_row(&own->row, row);
    own->checksum = bytes_checksum(own->checksum, bytes_of(&own->row));
    if (own->row.failed)
        return error_no_memory(error);
    return own->pass ? own->table->read_row(own->pass, row, error) : 0;
}

/* Gives the table's checksum and, with a pass, reads its rows. */
static int scan(struct database *database, const struct large_table *table, struct pass *pass,
                uint32_t *checksum, struct error *error)
{
    struct table_pass own = {.table = table, .pass = pass};
    const struct table_scan request = {table->name, table->query, table->shared_bytes,
                                       check_and_read, &own};
    int status = database_scan(database, &request, error);

    buffer_release(&own.row);
    *checksum = own.checksum;
    return status;
}

int io_tables_create(struct database *database, struct error *error)
{
    return database_run(database, SCHEMA, error);
}

int io_tables_finish(struct database *database, struct error *error)
{
    uint32_t checksum;

    for (size_t i = 0; i < ARRAY_LENGTH(large_tables); i++)
        if (scan(database, &large_tables[i], NULL, &checksum, error) < 0 ||
            database_store_checksum(database, large_tables[i].name, checksum, error) < 0)
            return -1;
    return 0;
}

void *io_tables_source(struct database *database, struct job *job)
{
    if (job->io.source)
        return job->io.source;

    struct stored_io *source = arena_alloc(&job->arena, 1, sizeof(*source));
    const char **names = arena_alloc(&job->arena, job->node_count + 1, sizeof(*names));
    if (!source || !names)
        return NULL;
    for (size_t i = 0; i < job->node_count; i++)
        names[i] = arena_text(&job->arena, job->nodes[i]->name);
    *source = (struct stored_io){database, names, job->node_count};
    return source;
}

int io_tables_visit(void *source, const struct io_visitor *visitor, struct error *error)
{
    const bool wanted[ARRAY_LENGTH(large_tables)] = {visitor->file, visitor->heat,
                                                     visitor->operation};
    struct pass *pass = calloc(1, sizeof(*pass));
    uint32_t checksum;
    int status = 0;

    if (!pass)
        return error_no_memory(error);
    pass->source = source;
    pass->visitor = visitor;

    struct database *database = pass->source->database;
    for (size_t i = 0; status == 0 && i < ARRAY_LENGTH(large_tables); i++)
        if (wanted[i] && (status = scan(database, &large_tables[i], pass, &checksum, error)) == 0)
            status = database_verify_checksum(database, large_tables[i].name, checksum, error);
    block_codec_release(&pass->codec);
    events_release(&pass->events);
    free(pass);
    return status;
}
