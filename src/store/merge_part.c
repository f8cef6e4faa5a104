#include "store/merge_part.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "wire/frame.h"

enum {
    /* A shorter time before or after a part is no gap. */
    MIN_REST_US = 1000,
};

/* Between the anchors that a record keeps. A part has one each second at first. */
static const double ANCHOR_DISTANCE_NS = 60e9, MIN_CLOCK_STEP_NS = 1e6;

struct copy {
    struct merge *merge;
    struct outline *outline;
    struct series_writer *columns[BLOCK_MAX_COLUMNS]; /* by channel */
    bool unwanted[BLOCK_MAX_COLUMNS];
    struct buffer programs; /* the fields of each, after their length */
    struct buffer unavailable, rank_times, row;
    struct block_codec codec;
    struct anchor kept_anchor, last_anchor;
    int64_t last_us, lost_samples;
    size_t sample_frames;
    bool ended;
};

/* Adds the fields in `row`, with the node's number, to a table. */
static int insert_row(struct copy *copy, enum table table, struct error *error)
{
    fields_put_integer(&copy->row, "node", (int64_t)copy->merge->node->index);
    int status = database_insert(copy->merge->database, table, bytes_of(&copy->row), error);
    buffer_clear(&copy->row);
    return status;
}

static int keep_anchor(struct copy *copy, struct anchor anchor, struct error *error)
{
    copy->kept_anchor = copy->last_anchor = anchor;
    anchor_put(&copy->row, &anchor);
    return insert_row(copy, TABLE_ANCHORS, error);
}

static int add_anchor(struct copy *copy, struct anchor anchor, struct error *error)
{
    double distance_ns = (double)anchor.monotonic_ns - (double)copy->kept_anchor.monotonic_ns;
    double step_ns = (double)anchor.unix_ns - (double)copy->kept_anchor.unix_ns - distance_ns;

    copy->last_anchor = anchor;
    return distance_ns >= ANCHOR_DISTANCE_NS || fabs(step_ns) > MIN_CLOCK_STEP_NS
               ? keep_anchor(copy, anchor, error)
               : 0;
}

static int add_channel(struct copy *copy, struct bytes fields, struct error *error)
{
    struct merge *merge = copy->merge;
    uint64_t channel = (uint64_t)fields_integer(fields, "channel");

    if (channel >= BLOCK_MAX_COLUMNS || copy->columns[channel])
        return MALFORMED;
    /* A recorder cannot know at its start whether ranks will come. */
    const char *name = fields_text(fields, "name");
    if (!copy->outline->has_mpi_ranks && name && metric_find(name) == METRIC_MPI_TIME) {
        copy->unwanted[channel] = true;
        return 0;
    }
    struct database *database =
        merge->stitch ? stitch_database(merge->stitch, error) : merge->database;
    if (!database)
        return -1;
    copy->columns[channel] =
        series_writer_create(database, merge->series_count++, fields, merge->node,
                             copy->outline->node.cores, copy->outline->offset_s);
    return copy->columns[channel] ? 0 : error_no_memory(error);
}

/* A node that waits for its launch, or is done with it, is idle and not unmeasured. */
static bool rests(const struct copy *copy, const struct series_writer *column, int64_t value)
{
    return copy->merge->is_whole && !copy->merge->stitch && value != BLOCK_MISSING &&
           series_rests_at_zero(&column->series);
}

static int add_rest_before(struct copy *copy, struct series_writer *column, int64_t time_us,
                           int64_t value, struct error *error)
{
    int64_t start_us = block_quantize(-copy->outline->offset_s, 1e-6);

    if (!rests(copy, column, value) || start_us == BLOCK_MISSING ||
        start_us + MIN_REST_US > time_us)
        return 0;
    value = column->series.kind == SERIES_COUNTER ? value : 0;
    return series_writer_add(column, start_us, value, error) < 0
               ? -1
               : series_writer_add(column, time_us - 1, value, error);
}

static int add_rest_after(struct copy *copy, struct series_writer *column, struct error *error)
{
    int64_t end_us = block_quantize(copy->merge->job->duration_s - copy->outline->offset_s, 1e-6);
    int64_t value = column->rows ? column->values[column->rows - 1] : BLOCK_MISSING;

    if (!copy->ended || !rests(copy, column, value) || end_us == BLOCK_MISSING ||
        end_us - MIN_REST_US < copy->last_us)
        return 0;
    return series_writer_add(column, end_us, column->series.kind == SERIES_COUNTER ? value : 0,
                             error);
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
        struct series_writer *column = channel < BLOCK_MAX_COLUMNS ? copy->columns[channel] : NULL;
        if (channel < BLOCK_MAX_COLUMNS && copy->unwanted[channel])
            continue;
        if (!column)
            return MALFORMED;
        if (!column->rows && !column->samples &&
            add_rest_before(copy, column, times_us[0], values[0], error) < 0)
            return -1;
        for (size_t i = 0; i < reader.rows; i++)
            if (series_writer_add(column, times_us[i], values[i], error) < 0)
                return -1;
    }
    if (times_us[reader.rows - 1] > copy->last_us)
        copy->last_us = times_us[reader.rows - 1];
    return status < 0 ? MALFORMED : 0;
}

static int add_seal(struct copy *copy, struct bytes seal, struct error *error)
{
    struct sealed_block block;

    /* A running job may have added it since its outline was read. */
    if (copy->sample_frames > copy->outline->sealed_frames)
        return 0;
    while (seal.length) {
        struct series_writer *column =
            seal_take_block(&seal, &block) ? copy->columns[block.channel] : NULL;
        if (!column)
            return MALFORMED;
        if ((!column->samples &&
             add_rest_before(copy, column, block.first_us, block.first_value, error) < 0) ||
            series_writer_add_sealed(column, &block, error) < 0)
            return -1;
        copy->last_us = block.last_us;
    }
    return 0;
}

static void add_program(struct copy *copy, struct bytes fields)
{
    /* Each list replaces the last: a process that has since run another program has moved. */
    if (fields_integer(fields, "first"))
        buffer_clear(&copy->programs);
    bytes_put_counted(&copy->programs, fields);
}

static int add_frame(struct copy *copy, const struct frame *frame, struct error *error)
{
    struct bytes payload = frame->payload;

    if (frame->type == FRAME_SAMPLES)
        return copy->sample_frames++ < copy->outline->sealed_frames
                   ? 0
                   : add_samples(copy, payload, error);
    if (frame->type == FRAME_SEAL)
        return add_seal(copy, payload, error);
    if (frame->type >= FRAME_IO && frame->type <= FRAME_EVENTS)
        return merge_io_add_frame(&copy->merge->io, frame, error);
    if (merge_mpi_takes(frame))
        return merge_mpi_add_frame(&copy->merge->mpi, frame, error);
    if (frame->type >= FRAME_HEADER && frame->type <= FRAME_END && !fields_valid(payload))
        return MALFORMED;
    switch (frame->type) {
    case FRAME_ANCHOR:
        return add_anchor(copy, anchor_from_fields(payload), error);
    case FRAME_CHANNEL:
        return add_channel(copy, payload, error);
    case FRAME_PLACEMENT:
        launches_add_placement(copy->merge->launches, payload);
        break;
    case FRAME_PLACEMENT_TIMES:
        buffer_clear(&copy->rank_times);
        buffer_append(&copy->rank_times, payload.data, payload.length);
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
    struct part_stream stream;
    int status = part_stream_open(&stream, copy->outline->part, error);

    while (status == 0 && !copy->ended) {
        struct frame frame;
        uint64_t unused =
            copy->sample_frames < copy->outline->sealed_frames ? FRAME_BIT(FRAME_SAMPLES) : 0;
        enum frame_result result = frame_skim(stream.in, &stream.storage, unused, &frame, error);
        if (result != FRAME_READ) {
            status = result == FRAME_TORN ? MALFORMED : result == FRAME_NONE ? 0 : -1;
            break;
        }
        status = add_frame(copy, &frame, error);
    }
    part_stream_close(&stream);
    return status;
}

static int store_series(struct copy *copy, struct series_writer *column, struct error *error)
{
    if (copy->merge->stitch)
        return stitch_add(copy->merge->stitch, column, copy->outline, error);
    return add_rest_after(copy, column, error) < 0 ? -1 : series_writer_finish(column, error);
}

static int store_rest(struct copy *copy, struct error *error)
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
        if (strcmp(field.name, "warning") == 0) {
            job_warn(copy->merge->job, "%s", field.text ? field.text : "");
            continue;
        }
        fields_put_text(&copy->row, "metric", field.name);
        fields_put_text(&copy->row, "reason", field.text);
        if (insert_row(copy, TABLE_UNAVAILABLE, error) < 0)
            return -1;
    }
    if (copy->last_anchor.monotonic_ns != copy->kept_anchor.monotonic_ns &&
        keep_anchor(copy, copy->last_anchor, error) < 0)
        return -1;
    launches_add_times(copy->merge->launches, bytes_of(&copy->rank_times));
    return launches_end_part(copy->merge->launches, copy->merge->node, copy->merge->database,
                             error);
}

static void note_ending(const struct copy *copy, bool torn)
{
    struct outline *outline = copy->outline;

    outline->torn = torn;
    outline->ended = copy->ended;
    outline->length_s = (double)copy->last_us / 1e6;
    if (copy->lost_samples && !copy->merge->lost_samples)
        copy->merge->first_loser = copy->merge->node;
    copy->merge->losers += copy->lost_samples > 0;
    copy->merge->lost_samples += copy->lost_samples;
}

int merge_part(struct merge *merge, struct outline *outline, struct error *error)
{
    struct copy copy = {.merge = merge, .outline = outline};
    int status = keep_anchor(&copy, outline->part->header.origin, error);

    merge_mpi_begin_part(&merge->mpi, merge->node, outline->offset_s);
    if (status == 0)
        merge_io_begin_part(&merge->io, merge->node, outline->offset_s);
    if (status == 0 && (status = add_frames(&copy, error)) >= 0) {
        note_ending(&copy, status == MALFORMED);
        status = store_rest(&copy, error);
        if (status == 0)
            status = merge_io_end_part(&merge->io, merge->job, error);
    }
    for (size_t i = 0; i < BLOCK_MAX_COLUMNS; i++)
        series_writer_destroy(copy.columns[i]);
    buffer_release(&copy.programs);
    buffer_release(&copy.unavailable);
    buffer_release(&copy.rank_times);
    buffer_release(&copy.row);
    block_codec_release(&copy.codec);
    return status;
}
