#include "store/merge_io.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "store/io_codec.h"
#include "store/io_tables.h"
#include "wire/fields.h"

enum {
    /* Beyond about 400,000 paths, some are forgotten, and stored again if they come back. */
    KNOWN_PATHS = 1 << 19,
    PATH_PROBES = 8,
};

struct known_path {
    uint32_t hash, id; /* ids start at 1 */
};

/* The parameters of the statements that insert. */
enum {
    AT_NUMBER = 1,
    AT_NODE,
    AT_PID,
    AT_RANK,
    AT_MODULE,
    AT_DATA,
    AT_REST,
};

/* The counters and timers that also have plain columns, for people to query. */
static const struct {
    int counters[5], timers[3];
} plain_columns[IO_MODULE_COUNT] = {
    [IO_POSIX] = {{POSIX_OPENS, POSIX_READS, POSIX_WRITES, POSIX_BYTES_READ, POSIX_BYTES_WRITTEN},
                  {POSIX_F_READ_TIME, POSIX_F_WRITE_TIME, POSIX_F_META_TIME}},
    [IO_MPIIO] = {{-1, -1, -1, MPIIO_BYTES_READ, MPIIO_BYTES_WRITTEN},
                  {MPIIO_F_READ_TIME, MPIIO_F_WRITE_TIME, MPIIO_F_META_TIME}},
    [IO_STDIO] = {{STDIO_OPENS, STDIO_READS, STDIO_WRITES, STDIO_BYTES_READ, STDIO_BYTES_WRITTEN},
                  {STDIO_F_READ_TIME, STDIO_F_WRITE_TIME, STDIO_F_META_TIME}},
};

static int make_tables(struct merge_io *io, struct error *error)
{
    const struct {
        sqlite3_stmt **statement;
        const char *sql;
    } statements[] = {
        {&io->insert_path, "INSERT INTO paths VALUES (?, ?)"},
        {&io->select_path, "SELECT 1 FROM paths WHERE path_id = ? AND path = ?"},
        {&io->insert_file, "REPLACE INTO file_records VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)"},
        {&io->insert_heat, "REPLACE INTO heat VALUES (?, ?, ?, ?, ?, ?)"},
        {&io->insert_events, "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"},
    };

    if (!(io->known_paths = calloc(KNOWN_PATHS, sizeof(*io->known_paths))))
        return error_no_memory(error);
    if (io_tables_create(io->database, error) < 0)
        return -1;
    for (size_t i = 0; i < sizeof(statements) / sizeof(statements[0]); i++)
        if (!(*statements[i].statement =
                  database_prepare(io->database, error, "%s", statements[i].sql)))
            return -1;
    return 0;
}

static void bind_path(sqlite3_stmt *statement, int64_t id, const char *path)
{
    sqlite3_bind_int64(statement, 1, id);
    sqlite3_bind_text(statement, 2, path, -1, SQLITE_STATIC);
}

/* Gives the path's id, or -1. */
static int64_t store_path(struct merge_io *io, const char *path, struct error *error)
{
    uint32_t hash = bytes_checksum(0, (struct bytes){(const uint8_t *)path, strlen(path), false});
    struct known_path *known = NULL;

    for (uint32_t probe = 0; probe < PATH_PROBES; probe++) {
        known = &io->known_paths[(hash + probe) % KNOWN_PATHS];
        if (!known->id)
            break;
        if (known->hash != hash)
            continue;
        bind_path(io->select_path, known->id, path);
        bool same = sqlite3_step(io->select_path) == SQLITE_ROW;
        sqlite3_reset(io->select_path);
        if (same)
            return known->id;
    }
    *known = (struct known_path){hash, (uint32_t)++io->path_count};
    bind_path(io->insert_path, io->path_count, path);
    return database_execute(io->database, io->insert_path, error) < 0 ? -1 : io->path_count;
}

static void bind_place(const struct merge_io *io, sqlite3_stmt *insert, int64_t pid, int64_t rank,
                       struct bytes data)
{
    sqlite3_bind_int64(insert, AT_NODE, (int64_t)io->node->index);
    sqlite3_bind_int64(insert, AT_PID, pid);
    if (rank != IO_NO_RANK)
        sqlite3_bind_int64(insert, AT_RANK, rank);
    sqlite3_bind_blob64(insert, AT_DATA, data.data, data.length, SQLITE_STATIC);
}

/* The parts' numbers follow one another in the record. */
static void bind_key(struct merge_io *io, sqlite3_stmt *insert, uint32_t number,
                     enum io_module module)
{
    int64_t key = io->first_number + number;

    if (key >= io->next_number)
        io->next_number = key + 1;
    sqlite3_bind_int64(insert, AT_NUMBER, key);
    sqlite3_bind_text(insert, AT_MODULE, io_module_names[module].title, -1, SQLITE_STATIC);
}

/* From the part's time to the job's. */
static struct bytes shift_file(struct merge_io *io, struct io_file *file)
{
    const struct counter_names *names = &io_module_names[file->module];

    for (size_t i = 0; i < names->timer_count; i++)
        if (file->timers[i] > 0 && strstr(names->timers[i], "TIMESTAMP"))
            file->timers[i] += io->offset_s;
    buffer_clear(&io->scratch);
    io_codec_put_counters(&io->scratch, file);
    return bytes_of(&io->scratch);
}

static void bind_plain_columns(sqlite3_stmt *insert, const struct io_file *file)
{
    const int *counters = plain_columns[file->module].counters;
    const int *timers = plain_columns[file->module].timers;
    int at = AT_REST + 1;

    for (int i = 0; i < 5; i++, at++)
        if (counters[i] >= 0)
            sqlite3_bind_int64(insert, at, file->counters[counters[i]]);
    for (int i = 0; i < 3; i++, at++)
        sqlite3_bind_double(insert, at, file->timers[timers[i]]);
}

static int add_file(struct merge_io *io, struct bytes *in, struct error *error)
{
    struct io_file file = {0};
    uint32_t number;
    bool known = io_codec_take_key(in, &number, &file.module, &file.process);

    file.path = bytes_take_text(in);
    struct bytes data = bytes_take_counted(in);
    if (in->failed || (known && io_codec_read_counters(data, &file) < 0))
        return MALFORMED;
    if (!known)
        return 0;
    if (io->offset_s != 0 && (data = shift_file(io, &file)).failed)
        return error_no_memory(error);
    int64_t path_id = store_path(io, file.path, error);
    if (path_id < 0)
        return -1;
    bind_key(io, io->insert_file, number, file.module);
    bind_place(io, io->insert_file, file.process.pid, file.process.rank, data);
    sqlite3_bind_int64(io->insert_file, AT_REST, path_id);
    bind_plain_columns(io->insert_file, &file);
    return database_execute(io->database, io->insert_file, error);
}

static int add_heat(struct merge_io *io, struct bytes *in, struct error *error)
{
    int64_t bins[2][IO_MAX_HEAT_BINS];
    struct io_heat heat = {0};
    uint32_t number;
    bool known = io_codec_take_key(in, &number, &heat.module, &heat.process);

    if (io_codec_read_bins(bytes_take_counted(in), &heat, bins) < 0)
        return MALFORMED;
    if (!known)
        return 0;
    heat.start_s += io->offset_s;
    buffer_clear(&io->scratch);
    io_codec_put_bins(&io->scratch, &heat);
    if (io->scratch.failed)
        return error_no_memory(error);
    bind_key(io, io->insert_heat, number, heat.module);
    bind_place(io, io->insert_heat, heat.process.pid, heat.process.rank, bytes_of(&io->scratch));
    return database_execute(io->database, io->insert_heat, error);
}

static int add_batch(struct merge_io *io, const struct frame *frame, struct error *error)
{
    struct bytes entries = block_unpack(&io->codec, frame->payload);
    int status = entries.failed ? MALFORMED : 0;

    while (status == 0 && entries.length)
        status = (frame->type == FRAME_FILES ? add_file : add_heat)(io, &entries, error);
    return status;
}

static int add_events(struct merge_io *io, struct bytes in, struct error *error)
{
    struct events_head head = events_take_head(&in);
    uint64_t offset_ns = (uint64_t)llround(io->offset_s * 1e9);

    if (in.failed)
        return MALFORMED;
    bind_place(io, io->insert_events, head.pid, head.rank, in);
    sqlite3_bind_int64(io->insert_events, AT_MODULE, head.family);
    sqlite3_bind_int64(io->insert_events, AT_REST, head.count);
    sqlite3_bind_int64(io->insert_events, AT_REST + 1,
                       (int64_t)((uint64_t)head.first_ns + offset_ns));
    sqlite3_bind_int64(io->insert_events, AT_REST + 2,
                       (int64_t)((uint64_t)head.last_ns + offset_ns));
    return database_execute(io->database, io->insert_events, error);
}

void merge_io_begin_part(struct merge_io *io, const struct node *node, double offset_s)
{
    io->node = node;
    io->offset_s = offset_s;
    io->first_number = io->next_number;
    buffer_clear(&io->status);
}

int merge_io_add_frame(struct merge_io *io, const struct frame *frame, struct error *error)
{
    if (!io->known_paths && make_tables(io, error) < 0)
        return -1;
    if (frame->type == FRAME_EVENTS)
        return add_events(io, frame->payload, error);
    if (frame->type == FRAME_FILES || frame->type == FRAME_HEAT)
        return add_batch(io, frame, error);
    if (!fields_valid(frame->payload))
        return MALFORMED;
    if (frame->type == FRAME_MOUNT)
        return fields_text(frame->payload, "path")
                   ? database_insert(io->database, TABLE_MOUNTS, frame->payload, error)
                   : MALFORMED;
    buffer_clear(&io->status);
    buffer_append(&io->status, frame->payload.data, frame->payload.length);
    return 0;
}

int merge_io_end_part(struct merge_io *io, struct job *job, struct error *error)
{
    struct io_status status = io_codec_read_status(bytes_of(&io->status));
    /* A part can be cut between its first records and the status that announces them. */
    bool has_records = io->next_number > io->first_number;

    if (!io->status.length && !has_records)
        return 0;
    if (status.warning)
        job_warn(job, "%s", status.warning);
    io->lost_files += (double)status.lost_files;
    io->uncounted_calls += (double)status.uncounted_calls;
    io->lost_events += (double)status.lost_events;
    io->events_past_limit += (double)status.events_past_limit;
    fields_put_integer(&io->status, "probed", status.probed || has_records);
    fields_put_integer(&io->status, "node", (int64_t)io->node->index);
    return database_insert(io->database, TABLE_IO, bytes_of(&io->status), error);
}

int merge_io_finish(struct merge_io *io, struct job *job, struct error *error)
{
    if (io->lost_files > 0)
        job_warn(job,
                 "%.0f file records were lost for lack of room, so file totals may be too low.",
                 io->lost_files);
    if (io->uncounted_calls > 0)
        job_warn(job, "%.0f calls are in no file's counters: the probe found no room in memory.",
                 io->uncounted_calls);
    if (io->lost_events > 0)
        job_warn(job, "The trace lacks %.0f calls that found no room; the counters include them.",
                 io->lost_events);
    if (io->events_past_limit > 0)
        job_warn(job, "The trace lacks %.0f calls past --trace-limit; the counters include them.",
                 io->events_past_limit);
    return io->known_paths ? io_tables_finish(io->database, error) : 0;
}

void merge_io_release(struct merge_io *io)
{
    sqlite3_finalize(io->insert_path);
    sqlite3_finalize(io->select_path);
    sqlite3_finalize(io->insert_file);
    sqlite3_finalize(io->insert_heat);
    sqlite3_finalize(io->insert_events);
    free(io->known_paths);
    block_codec_release(&io->codec);
    buffer_release(&io->scratch);
    buffer_release(&io->status);
}
