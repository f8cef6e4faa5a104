#include "store/merge_part.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/units.h"
#include "store/description.h"
#include "store/liveness.h"
#include "wire/frame.h"

/* A channel's samples on their way from the part's short blocks to the record's long ones. */
struct column {
    struct buffer fields;
    struct stored_series stored;
    int64_t samples;
    size_t rows;
    int64_t times_us[BLOCK_MAX_ROWS], values[BLOCK_MAX_ROWS];
};

struct copy {
    struct merge *merge;
    const struct part *part;
    struct node *node;
    double offset_s;
    struct column *columns[BLOCK_MAX_COLUMNS]; /* by channel */
    struct buffer programs;                    /* the fields of each, after their length */
    struct buffer unavailable, row;
    struct block_codec codec;
    int64_t last_us, lost_samples;
    bool ended;
};

/* Adds the fields in `row`, with the node's number, to a table. */
static int insert_row(struct copy *copy, enum table table, struct error *error)
{
    fields_put_integer(&copy->row, "node", (int64_t)copy->node->index);
    int status = database_insert(copy->merge->database, table, bytes_of(&copy->row), error);
    buffer_clear(&copy->row);
    return status;
}

static int add_anchor(struct copy *copy, struct anchor anchor, struct error *error)
{
    anchor_put(&copy->row, &anchor);
    return insert_row(copy, TABLE_ANCHORS, error);
}

static int add_channel(struct copy *copy, struct bytes fields, struct error *error)
{
    uint64_t channel = (uint64_t)fields_integer(fields, "channel");

    if (channel >= BLOCK_MAX_COLUMNS || copy->columns[channel])
        return MALFORMED;
    struct column *column = copy->columns[channel] = calloc(1, sizeof(*column));
    if (!column)
        return error_no_memory(error);
    buffer_append(&column->fields, fields.data, fields.length);
    column->stored.database = copy->merge->database;
    column->stored.id = copy->merge->series_count++;
    return column->fields.failed ? error_no_memory(error) : 0;
}

static int store_block(struct column *column, struct error *error)
{
    struct stored_series *stored = &column->stored;
    size_t rows = column->rows;

    column->rows = 0;
    column->samples += (int64_t)rows;
    return rows ? database_insert_block(stored->database, stored->id, stored->block_count++,
                                        column->times_us, column->values, rows, error)
                : 0;
}

static int add_samples(struct copy *copy, struct bytes block, struct error *error)
{
    int64_t times_us[BLOCK_MAX_ROWS], values[BLOCK_MAX_ROWS];
    struct block_reader reader;
    uint64_t channel;
    int status;

    if (block_open(&copy->codec, block, &reader, times_us) < 0)
        return MALFORMED;
    while ((status = block_next_column(&reader, &channel, values)) > 0) {
        struct column *column = channel < BLOCK_MAX_COLUMNS ? copy->columns[channel] : NULL;
        if (!column)
            return MALFORMED;
        for (size_t i = 0; i < reader.rows; i++) {
            column->times_us[column->rows] = times_us[i];
            column->values[column->rows++] = values[i];
            if (column->rows == BLOCK_MAX_ROWS && store_block(column, error) < 0)
                return -1;
        }
    }
    if (times_us[reader.rows - 1] > copy->last_us)
        copy->last_us = times_us[reader.rows - 1];
    return status < 0 ? MALFORMED : 0;
}

static void add_program(struct copy *copy, struct bytes fields)
{
    /* Each list replaces the last: a process that has since run another program has moved. */
    if (fields_integer(fields, "first"))
        buffer_clear(&copy->programs);
    bytes_put_counted(&copy->programs, fields);
}

static void describe_job(struct copy *copy, struct bytes fields)
{
    struct job *job = copy->merge->job;
    double start_unix_s = job->start_unix_s;

    if (copy->part->header.leads && copy->node->index == 0) {
        description_read_job(fields, job);
        job->start_unix_s = start_unix_s;
    }
}

static int add_frame(struct copy *copy, const struct frame *frame, struct error *error)
{
    struct bytes payload = frame->payload;

    if (frame->type == FRAME_SAMPLES)
        return add_samples(copy, payload, error);
    if (frame->type >= FRAME_IO && frame->type <= FRAME_EVENTS)
        return merge_io_add_frame(&copy->merge->io, frame, error);
    if (frame->type >= FRAME_HEADER && frame->type <= FRAME_END && !fields_valid(payload))
        return MALFORMED;
    switch (frame->type) {
    case FRAME_ANCHOR:
        return add_anchor(copy, anchor_from_fields(payload), error);
    case FRAME_CHANNEL:
        return add_channel(copy, payload, error);
    case FRAME_JOB:
        describe_job(copy, payload);
        break;
    case FRAME_NODE:
        description_read_node(payload, copy->node);
        break;
    case FRAME_PROGRAM:
        add_program(copy, payload);
        break;
    case FRAME_UNAVAILABLE:
        buffer_clear(&copy->unavailable);
        buffer_append(&copy->unavailable, payload.data, payload.length);
        break;
    case FRAME_LOSS:
        copy->lost_samples += (uint32_t)fields_integer(payload, "samples");
        break;
    case FRAME_END:
        copy->ended = true;
        break;
    default:
        break;
    }
    return 0;
}

/* 0 if the frames stop cleanly, MALFORMED if at a fault, or -1. */
static int add_frames(struct copy *copy, struct error *error)
{
    FILE *in = fopen(copy->part->path, "re");
    struct buffer storage = {0};
    struct part_header header;

    if (!in)
        return error_errno(error, "cannot open %s", copy->part->name);
    int status = part_read_header(in, &header, error);
    while (status == 0 && !copy->ended) {
        struct frame frame;
        enum frame_result result = frame_read(in, &storage, &frame, error);
        if (result != FRAME_READ) {
            status = result == FRAME_TORN ? MALFORMED : result == FRAME_NONE ? 0 : -1;
            break;
        }
        status = add_frame(copy, &frame, error);
    }
    buffer_release(&storage);
    fclose(in);
    return status;
}

/* Reads the stored series back as the analysis will, for those who query a record with SQL. */
static int put_summary(struct copy *copy, struct column *column, struct error *error)
{
    struct bytes fields = bytes_of(&column->fields);
    struct series series = {.name = fields_text(fields, "name"),
                            .node = copy->node,
                            .read_block = database_read_block,
                            .source = &column->stored};
    double lowest = INFINITY, highest = -INFINITY, integral = 0, covered_s = 0;
    struct series_cursor cursor;
    struct span span;
    int status;

    if (!description_is_series(fields))
        return 0;
    series.metric = metric_find(series.name);
    column->stored.quantum = description_read_series(fields, &series);
    series_cursor_start(&cursor, &series);
    while ((status = series_cursor_next(&cursor, &span, error)) > 0) {
        lowest = span.value < lowest ? span.value : lowest;
        highest = span.value > highest ? span.value : highest;
        integral += span.value * (span.end_s - span.start_s);
        covered_s += span.end_s - span.start_s;
    }
    fields_put_number(&copy->row, "covered_s", covered_s);
    if (covered_s > 0) {
        fields_put_number(&copy->row, "min", lowest);
        fields_put_number(&copy->row, "avg", integral / covered_s);
        fields_put_number(&copy->row, "max", highest);
    }
    return status;
}

static int store_series(struct copy *copy, struct column *column, struct error *error)
{
    buffer_append(&copy->row, column->fields.data, column->fields.length);
    if (store_block(column, error) < 0 || put_summary(copy, column, error) < 0)
        return -1;
    fields_put_integer(&copy->row, "series", column->stored.id);
    fields_put_integer(&copy->row, "blocks", column->stored.block_count);
    fields_put_integer(&copy->row, "samples", column->samples);
    fields_put_number(&copy->row, "offset_s", copy->offset_s);
    return insert_row(copy, TABLE_SERIES, error);
}

static int store_node(struct copy *copy, struct error *error)
{
    struct bytes programs = bytes_of(&copy->programs), unavailable = bytes_of(&copy->unavailable);
    struct field field;

    if (programs.failed || unavailable.failed)
        return error_no_memory(error);
    for (size_t i = 0; i < BLOCK_MAX_COLUMNS; i++)
        if (copy->columns[i] && store_series(copy, copy->columns[i], error) < 0)
            return -1;
    while (programs.length) {
        struct bytes fields = bytes_take_counted(&programs);
        buffer_append(&copy->row, fields.data, fields.length);
        if (insert_row(copy, TABLE_PROGRAMS, error) < 0)
            return -1;
    }
    while (fields_next(&unavailable, &field)) {
        fields_put_text(&copy->row, "metric", field.name);
        fields_put_text(&copy->row, "reason", field.text);
        if (insert_row(copy, TABLE_UNAVAILABLE, error) < 0)
            return -1;
    }
    description_put_node(&copy->row, copy->node);
    fields_put_text(&copy->row, "name", copy->node->name);
    fields_put_text(&copy->row, "boot_id", copy->part->header.recorder.boot_id);
    fields_put_integer(&copy->row, "complete", copy->ended);
    return insert_row(copy, TABLE_NODES, error);
}

static void note_ending(const struct copy *copy, bool torn)
{
    const struct part *part = copy->part;
    struct merge *merge = copy->merge;
    double last_s = fmax(copy->offset_s + (double)copy->last_us / 1e6, 0);
    bool live = !copy->ended && part_is_live(&part->header, part->modified_unix_s);

    merge->last_sample_s = fmax(merge->last_sample_s, last_s);
    merge->any_live |= live;
    merge->any_unended |= !copy->ended;
    merge->lead_ended |= copy->ended && part->header.leads;
    /* A live recorder may be in the middle of a write. */
    if (torn && !live)
        job_warn(merge->job, "The part from %s is cut or damaged: all after %s is lost.",
                 copy->node->name, units_duration(last_s).text);
    else if (!copy->ended && !live && merge->lead_ended)
        job_warn(merge->job, "The part from %s stops after %s, with no end mark.", copy->node->name,
                 units_duration(last_s).text);
    if (copy->lost_samples)
        job_warn(merge->job, "%lld samples from %s were lost while its part could not be written.",
                 (long long)copy->lost_samples, copy->node->name);
}

int merge_part(struct merge *merge, const struct part *part, struct error *error)
{
    struct copy copy = {
        .merge = merge,
        .part = part,
        .node = job_node(merge->job, part->header.node),
        .offset_s = (double)part->header.origin.unix_ns / 1e9 - merge->job->start_unix_s,
    };
    int status = copy.node ? add_anchor(&copy, part->header.origin, error) : error_no_memory(error);

    if (status == 0)
        merge_io_begin_part(&merge->io, copy.node, copy.offset_s);
    if (status == 0 && (status = add_frames(&copy, error)) >= 0) {
        note_ending(&copy, status == MALFORMED);
        status = store_node(&copy, error);
        if (status == 0)
            status = merge_io_end_part(&merge->io, merge->job, error);
    }
    for (size_t i = 0; i < BLOCK_MAX_COLUMNS; i++) {
        if (copy.columns[i])
            buffer_release(&copy.columns[i]->fields);
        free(copy.columns[i]);
    }
    buffer_release(&copy.programs);
    buffer_release(&copy.unavailable);
    buffer_release(&copy.row);
    block_codec_release(&copy.codec);
    return status;
}
