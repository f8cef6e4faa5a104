#include "store/reader.h"

#include <string.h>

#include "base/array.h"
#include "store/description.h"
#include "store/io_codec.h"
#include "store/io_tables.h"
#include "store/launch_codec.h"
#include "store/mpi/source.h"

/* Names and warnings are found by a search through all, so a flood of them would take hours. */
enum {
    MAX_NODE_SERIES = 2 * BLOCK_MAX_COLUMNS,
    MAX_WARNINGS = 1000,
};

struct reader {
    struct database *database;
    struct job *job;
    size_t mount_room;
};

static int read_job(struct bytes row, void *context, struct error *error)
{
    struct job *job = ((struct reader *)context)->job;

    (void)error;
    description_read_job(row, job);
    job->launch.launcher = launch_codec_read_launch(row).launcher;
    return 0;
}

static int read_node(struct bytes row, void *context, struct error *error)
{
    const char *name = fields_text(row, "name");
    struct node *node = job_node(((struct reader *)context)->job, name ? name : "");

    if (!node)
        return error_no_memory(error);
    if (fields_integer(row, "node") != (int64_t)node->index)
        return error_set(error, "the record is damaged: its nodes are misnumbered");
    description_read_node(row, node);

    node->status = description_read_status(row);
    return 0;
}

static int read_program(struct bytes row, void *context, struct error *error)
{
    struct job *job = ((struct reader *)context)->job;

    return description_read_program(row, job) < 0 ? error_no_memory(error) : 0;
}

static void read_summary(struct bytes row, struct series *series)
{
    double spans = fields_number(row, "spans"), covered_s = fields_number(row, "covered_s");

    series->has_summary = spans >= 0 && spans < 0x1p53;
    if (series->has_summary)
        series->summary = (struct series_totals){
            .integral = spans > 0 ? fields_number(row, "avg") * covered_s : 0,
            .covered_s = covered_s,
            .lowest = fields_number(row, "min"),
            .highest = fields_number(row, "max"),
            .samples = (size_t)spans,
            .dropped = (size_t)fields_integer(row, "dropped"),
        };
}

static int read_series(struct bytes row, void *context, struct error *error)
{
    struct reader *reader = context;
    struct job *job = reader->job;
    uint64_t node = (uint64_t)fields_integer(row, "node");
    const char *unit = fields_text(row, "unit");

    if (node >= job->node_count)
        return error_set(error, "the record is damaged: a series has no node");
    if (job->nodes[node]->series_count == MAX_NODE_SERIES)
        return error_set(error, "the record is damaged: a node has over %d series",
                         MAX_NODE_SERIES);
    if (!description_is_series(row)) {
        job_warn(job, "Series of a kind that only a newer Sonde reads were left out.");
        return 0;
    }
    /* A recorder learns only later which of the node's GPUs are the job's. */
    if (fields_text(row, "device") && fields_number(row, "spans") == 0 &&
        fields_number(row, "dropped") == 0)
        return 0;
    struct stored_series *stored = arena_alloc(&job->arena, 1, sizeof(*stored));
    struct series *series =
        job_series(job, job->nodes[node], fields_text(row, "name"), fields_text(row, "device"));
    if (!stored || !series)
        return error_no_memory(error);
    *stored = (struct stored_series){
        .database = reader->database,
        .id = fields_integer(row, "series"),
        .block_count = fields_integer(row, "blocks"),
        .quantum = description_read_series(row, series),
    };
    if (series->metric == METRIC_FOREIGN && unit)
        series->unit = arena_text(&job->arena, unit);
    series->offset_s = fields_number(row, "offset_s");
    series->read_block = database_read_block;
    series->source = stored;
    read_summary(row, series);
    return 0;
}

static int read_unavailable(struct bytes row, void *context, struct error *error)
{
    struct job *job = ((struct reader *)context)->job;
    const char *name = fields_text(row, "metric");
    enum metric_id id = name ? metric_find(name) : METRIC_FOREIGN;

    (void)error;
    if (id != METRIC_FOREIGN)
        job->unavailable[id] = arena_text(&job->arena, fields_text(row, "reason"));
    return 0;
}

static int read_warning(struct bytes row, void *context, struct error *error)
{
    struct job *job = ((struct reader *)context)->job;
    const char *text = fields_text(row, "text");

    (void)error;
    if (text && job->warning_count <= MAX_WARNINGS)
        job_warn(job, "%s",
                 job->warning_count < MAX_WARNINGS ? text : "Further warnings are left out.");
    return 0;
}

static int read_io(struct bytes row, void *context, struct error *error)
{
    struct reader *reader = context;
    struct job_io *io = &reader->job->io;
    struct io_status status = io_codec_read_status(row);

    (void)error;
    if (status.probed) {
        io->visit = io_tables_visit;
        io->source = io_tables_source(reader->database, reader->job);
        io->source_format = "sonde";
        io->unavailable = NULL;
    } else if (!io->visit) {
        io->unavailable = arena_text(&reader->job->arena, status.unavailable);
    }
    io->traced |= status.traced;
    io->side_threads_s += status.side_threads_ms > 0 ? (double)status.side_threads_ms / 1e3 : 0;
    io->truncated |= status.lost_files > 0 || status.uncounted_calls > 0;
    io->ranks = status.ranks > io->ranks ? status.ranks : io->ranks;
    return 0;
}

static int read_mount(struct bytes row, void *context, struct error *error)
{
    struct reader *reader = context;
    struct arena *arena = &reader->job->arena;
    struct job_io *io = &reader->job->io;
    const char *path = fields_text(row, "path"), *type = fields_text(row, "type");

    if (!path || !type)
        return 0;
    if (io->mount_count == reader->mount_room) {
        reader->mount_room = 2 * reader->mount_room + 16;
        struct io_mount *mounts = arena_alloc(arena, reader->mount_room, sizeof(*mounts));
        if (!mounts)
            return error_no_memory(error);
        if (io->mount_count)
            memcpy(mounts, io->mounts, io->mount_count * sizeof(*mounts));
        io->mounts = mounts;
    }
    io->mounts[io->mount_count++] =
        (struct io_mount){arena_text(arena, path), arena_text(arena, type)};
    return 0;
}

static int read_placement(struct bytes row, void *context, struct error *error)
{
    struct job *job = ((struct reader *)context)->job;
    struct job_launch *launch = &job->launch;
    uint64_t node = (uint64_t)fields_integer(row, "node");

    if (node >= job->node_count)
        return error_set(error, "the record is damaged: a rank has no node");
    struct placement *placement = ARRAY_APPEND(launch->placements, launch->placement_count);
    if (!placement)
        return error_no_memory(error);
    *placement = launch_codec_read_placement(row);
    placement->node = job->nodes[node];
    placement->cpus = arena_text(&job->arena, placement->cpus);
    return 0;
}

static int read_variable(struct bytes row, void *context, struct error *error)
{
    struct job *job = ((struct reader *)context)->job;
    struct job_launch *launch = &job->launch;
    struct variable read = {arena_text(&job->arena, fields_text(row, "name")),
                            arena_text(&job->arena, fields_text(row, "value"))};

    if (!read.name || !read.value)
        return 0;
    if (strcmp(read.name, "LOADEDMODULES") == 0) {
        launch->modules = read.value;
        return 0;
    }
    struct variable *variable = ARRAY_APPEND(launch->variables, launch->variable_count);
    if (!variable)
        return error_no_memory(error);
    *variable = read;
    return 0;
}

static int (*const row_readers[TABLE_COUNT])(struct bytes, void *, struct error *) = {
    [TABLE_JOB] = read_job,
    [TABLE_NODES] = read_node,
    [TABLE_PROGRAMS] = read_program,
    [TABLE_SERIES] = read_series,
    [TABLE_UNAVAILABLE] = read_unavailable,
    [TABLE_WARNINGS] = read_warning,
    [TABLE_IO] = read_io,
    [TABLE_MOUNTS] = read_mount,
    [TABLE_PLACEMENTS] = read_placement,
    [TABLE_VARIABLES] = read_variable,
};

static void close_database(void *database)
{
    database_close(database);
}

struct job *reader_load(struct database *database, struct error *error)
{
    struct reader reader = {.database = database, .job = job_create()};
    int status = 0;

    if (!reader.job)
        database_close(database);
    if (!reader.job || job_adopt(reader.job, database, close_database) < 0)
        status = error_no_memory(error);
    for (enum table table = 0; status == 0 && table < TABLE_COUNT; table++)
        if (row_readers[table])
            status = database_each_row(database, table, row_readers[table], &reader, error);
    if (status == 0)
        status = mpi_source_load(database, reader.job, error);
    if (status == 0 && reader.job->arena.failed)
        status = error_no_memory(error);
    if (status == 0)
        return reader.job;
    job_destroy(reader.job);
    return NULL;
}
