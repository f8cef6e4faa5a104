#include "store/part_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/file.h"
#include "store/description.h"
#include "store/parts.h"
#include "store/seal.h"
#include "wire/block.h"

enum {
    ROWS_PER_BLOCK = 128,
    MAX_NAME_TRIES = 28,
    /* At 220 bytes a sample, this outlasts a full disk for an hour, and a long job's for ten. */
    MAX_WAITING_BYTES = 1 << 20,
    /* Bulk is written when this much waits, and leaves the rest of the room to samples. */
    MAX_WAITING_BULK_BYTES = MAX_WAITING_BYTES / 4,
};

struct column {
    double quantum;
    int64_t values[ROWS_PER_BLOCK];
};

struct part_writer {
    char *path, rescue_path[32];
    int fd, rescue_fd;
    off_t written_bytes;
    struct buffer waiting, payload, last_node, last_unavailable;
    struct block_codec codec;

    struct column *columns;
    size_t column_count, rows, measured_rows;
    int64_t times_us[ROWS_PER_BLOCK];
    struct sealer sealer;
    int64_t unreported_losses;
    bool unbounded;
};

/* A node has one part for each launch. Ever wider steps keep the tries few. */
static void create_file(struct part_writer *writer, const char *folder,
                        const struct part_header *header)
{
    for (int tries = 0, number = 1; tries < MAX_NAME_TRIES; tries++) {
        free(writer->path);
        if (!(writer->path = parts_name(folder, header, number)))
            return;
        writer->fd = open(writer->path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
        if (writer->fd >= 0 || errno != EEXIST || header->leads)
            return;
        number += 1 + (int)(header->recorder.start_ticks % (1 << tries));
    }
}

struct part_writer *part_writer_create(const char *folder, const struct part_header *header,
                                       struct error *error)
{
    struct part_writer *writer = calloc(1, sizeof(*writer));

    if (!writer) {
        error_format(error, "out of memory");
        return NULL;
    }
    writer->fd = writer->rescue_fd = -1;
    description_read_node((struct bytes){0}, &writer->sealer.node);
    create_file(writer, folder, header);
    if (writer->fd < 0) {
        error_format_errno(error, "cannot write in %s", folder);
        part_writer_destroy(writer);
        return NULL;
    }
    return writer;
}

void part_writer_begin(struct part_writer *writer, const struct part_header *header)
{
    part_put_header(&writer->waiting, header);
}

void part_writer_destroy(struct part_writer *writer)
{
    if (!writer)
        return;
    if (writer->fd >= 0)
        close(writer->fd);
    if (writer->rescue_fd >= 0)
        close(writer->rescue_fd);
    buffer_release(&writer->waiting);
    buffer_release(&writer->payload);
    buffer_release(&writer->last_node);
    buffer_release(&writer->last_unavailable);
    block_codec_release(&writer->codec);
    sealer_release(&writer->sealer);
    free(writer->columns);
    free(writer->path);
    free(writer);
}

const char *part_writer_path(const struct part_writer *writer)
{
    return writer->path;
}

static bool has_room(const struct part_writer *writer)
{
    return writer->unbounded || writer->waiting.length < MAX_WAITING_BYTES;
}

/* Makes a frame of what was put in `payload`. */
static void add_frame(struct part_writer *writer, enum frame_type type)
{
    frame_put(&writer->waiting, type, bytes_of(&writer->payload));
    buffer_clear(&writer->payload);
}

static void add_frame_if_new(struct part_writer *writer, enum frame_type type, struct buffer *last)
{
    struct buffer *payload = &writer->payload;

    if (last->length == payload->length && !last->failed &&
        memcmp(buffer_text(last), buffer_text(payload), last->length) == 0) {
        buffer_clear(payload);
        return;
    }
    buffer_clear(last);
    buffer_append(last, payload->data, payload->length);
    add_frame(writer, type);
}

int part_writer_add_channel(struct part_writer *writer, const struct series *series, double quantum,
                            struct error *error)
{
    if (writer->column_count == BLOCK_MAX_COLUMNS)
        return error_set(error, "a part holds at most %d series", BLOCK_MAX_COLUMNS);
    struct column *column = sealer_add_channel(&writer->sealer, series, quantum) < 0
                                ? NULL
                                : ARRAY_APPEND(writer->columns, writer->column_count);
    if (!column)
        return error_no_memory(error);
    column->quantum = quantum;
    fields_put_integer(&writer->payload, "channel", (int64_t)writer->column_count - 1);
    description_put_series(&writer->payload, series, quantum);
    add_frame(writer, FRAME_CHANNEL);
    return 0;
}

static void add_row(struct part_writer *writer, int64_t time_us, const double *values)
{
    for (size_t i = 0; i < writer->column_count; i++) {
        struct column *column = &writer->columns[i];
        column->values[writer->rows] =
            values ? block_quantize(values[i], column->quantum) : BLOCK_MISSING;
    }
    writer->times_us[writer->rows++] = time_us;
    writer->measured_rows += values != NULL;
}

/* A seal covers the frames of samples between it and the one before. */
static void keep_for_seal(struct part_writer *writer, size_t rows)
{
    struct sealer *sealer = &writer->sealer;

    if (sealer->rows + rows > BLOCK_MAX_ROWS) {
        sealer_seal(sealer, &writer->codec, &writer->payload);
        add_frame(writer, FRAME_SEAL);
    }
    memcpy(sealer->times_us + sealer->rows, writer->times_us, rows * sizeof(int64_t));
    for (size_t i = 0; i < writer->column_count; i++)
        memcpy(sealer->channels[i].values + sealer->rows, writer->columns[i].values,
               rows * sizeof(int64_t));
    sealer->rows += rows;
}

static void add_block(struct part_writer *writer)
{
    size_t rows = writer->rows, measured_rows = writer->measured_rows;

    writer->rows = writer->measured_rows = 0;
    if (!rows)
        return;
    if (!has_room(writer)) {
        writer->unreported_losses += (int64_t)measured_rows;
        add_row(writer, writer->times_us[rows - 1], NULL);
        return;
    }
    if (writer->unreported_losses) {
        fields_put_integer(&writer->payload, "samples", writer->unreported_losses);
        add_frame(writer, FRAME_LOSS);
        writer->unreported_losses = 0;
    }
    keep_for_seal(writer, rows);
    block_begin(&writer->codec, writer->times_us, rows);
    for (size_t i = 0; i < writer->column_count; i++)
        block_add_column(&writer->codec, i, writer->columns[i].values);
    block_end(&writer->codec, &writer->payload);
    add_frame(writer, FRAME_SAMPLES);
}

void part_writer_add_sample(struct part_writer *writer, int64_t time_us, const double *values)
{
    if (writer->rows == ROWS_PER_BLOCK)
        add_block(writer);
    add_row(writer, time_us, values);
}

void part_writer_add_anchor(struct part_writer *writer, const struct anchor *anchor)
{
    if (has_room(writer)) {
        anchor_put(&writer->payload, anchor);
        add_frame(writer, FRAME_ANCHOR);
    }
}

void part_writer_describe_job(struct part_writer *writer, const struct job *job)
{
    description_put_job(&writer->payload, job);
    add_frame(writer, FRAME_JOB);
}

void part_writer_describe_node(struct part_writer *writer, const struct job *job,
                               const struct node *node)
{
    if (!has_room(writer))
        return;
    description_put_node(&writer->payload, node);
    description_read_node(bytes_of(&writer->payload), &writer->sealer.node);
    add_frame_if_new(writer, FRAME_NODE, &writer->last_node);
    for (size_t id = 0; id < METRIC_COUNT; id++)
        fields_put_text(&writer->payload, metric_catalogue[id].name, job->unavailable[id]);
    for (size_t i = 0; i < job->warning_count; i++)
        fields_put_text(&writer->payload, "warning", job->warnings[i]);
    add_frame_if_new(writer, FRAME_UNAVAILABLE, &writer->last_unavailable);
    for (size_t i = 0; i < job->program_count; i++) {
        fields_put_integer(&writer->payload, "first", i == 0);
        description_put_program(&writer->payload, &job->programs[i]);
        add_frame(writer, FRAME_PROGRAM);
    }
}

void part_writer_add_note(struct part_writer *writer, enum frame_type type, struct bytes payload)
{
    if (has_room(writer) && !payload.failed && payload.length <= FRAME_MAX_PAYLOAD_BYTES)
        frame_put(&writer->waiting, type, payload);
}

void part_writer_lift_bound(struct part_writer *writer)
{
    writer->unbounded = true;
}

void part_writer_end(struct part_writer *writer)
{
    add_block(writer);
    add_frame(writer, FRAME_END);
}

static void write_waiting(struct part_writer *writer)
{
    struct buffer *waiting = &writer->waiting;
    size_t done = file_write_at(writer->fd, waiting->data, waiting->length, writer->written_bytes);

    if (done) {
        writer->written_bytes += (off_t)done;
        waiting->length -= done;
        memmove(waiting->data, waiting->data + done, waiting->length + 1);
    }
}

bool part_writer_add_bulk(struct part_writer *writer, enum frame_type type, struct bytes payload)
{
    if (writer->waiting.length >= MAX_WAITING_BULK_BYTES)
        write_waiting(writer);
    if (payload.failed || (writer->waiting.length >= MAX_WAITING_BULK_BYTES && !writer->unbounded))
        return false;
    frame_put(&writer->waiting, type, payload);
    return true;
}

int part_writer_flush(struct part_writer *writer, struct error *error)
{
    const struct buffer *waiting = &writer->waiting;

    add_block(writer);
    write_waiting(writer);
    if (waiting->length)
        return error_errno(error, "cannot write %s", writer->path);
    return waiting->failed ? error_no_memory(error) : 0;
}

bool part_writer_is_whole(const struct part_writer *writer)
{
    struct stat status;

    return !writer->waiting.length && stat(writer->path, &status) == 0 &&
           status.st_size == writer->written_bytes;
}

const char *part_writer_rescue(struct part_writer *writer)
{
    off_t offset = 0;

    if ((writer->rescue_fd = memfd_create("part", MFD_CLOEXEC)) < 0)
        return NULL;
    while (offset < writer->written_bytes) {
        size_t left = (size_t)(writer->written_bytes - offset);
        if (sendfile(writer->rescue_fd, writer->fd, &offset, left) <= 0)
            return NULL;
    }
    if (file_write_at(writer->rescue_fd, writer->waiting.data, writer->waiting.length, offset) <
        writer->waiting.length)
        return NULL;
    snprintf(writer->rescue_path, sizeof(writer->rescue_path), "/proc/self/fd/%d",
             writer->rescue_fd);
    return writer->rescue_path;
}
