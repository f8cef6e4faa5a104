#include "store/reader.h"

#include "store/description.h"

struct reader {
    struct database *database;
    struct job *job;
};

static int read_job(struct bytes row, void *context, struct error *error)
{
    (void)error;
    description_read_job(row, ((struct reader *)context)->job);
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
    return 0;
}

static int read_program(struct bytes row, void *context, struct error *error)
{
    struct job *job = ((struct reader *)context)->job;

    return description_read_program(row, job) < 0 ? error_no_memory(error) : 0;
}

static int read_series(struct bytes row, void *context, struct error *error)
{
    struct reader *reader = context;
    struct job *job = reader->job;
    uint64_t node = (uint64_t)fields_integer(row, "node");
    const char *unit = fields_text(row, "unit");

    if (node >= job->node_count)
        return error_set(error, "the record is damaged: a series has no node");
    if (!description_is_series(row)) {
        job_warn(job, "Series of a kind that only a newer Sonde reads were left out.");
        return 0;
    }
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
    const char *text = fields_text(row, "text");

    (void)error;
    if (text)
        job_warn(((struct reader *)context)->job, "%s", text);
    return 0;
}

static int (*const row_readers[TABLE_COUNT])(struct bytes, void *, struct error *) = {
    [TABLE_JOB] = read_job,
    [TABLE_NODES] = read_node,
    [TABLE_PROGRAMS] = read_program,
    [TABLE_SERIES] = read_series,
    [TABLE_UNAVAILABLE] = read_unavailable,
    [TABLE_WARNINGS] = read_warning,
};

static void close_database(void *database)
{
    database_close(database);
}

struct job *reader_load(struct database *database, struct error *error)
{
    struct reader reader = {database, job_create()};
    int status = 0;

    if (!reader.job)
        database_close(database);
    if (!reader.job || job_adopt(reader.job, database, close_database) < 0)
        status = error_no_memory(error);
    for (enum table table = 0; status == 0 && table < TABLE_COUNT; table++)
        if (row_readers[table])
            status = database_each_row(database, table, row_readers[table], &reader, error);
    if (status == 0 && reader.job->arena.failed)
        status = error_no_memory(error);
    if (status == 0)
        return reader.job;
    job_destroy(reader.job);
    return NULL;
}
