#include "store/io_writer.h"

#include <stdlib.h>
#include <string.h>

#include "wire/fields.h"

enum {
    BATCH_BYTES = 1 << 16
};

struct batch {
    struct buffer entries;
    int64_t count;
};

struct io_writer {
    struct part_writer *part;
    struct block_codec codec;
    struct buffer scratch, last_status;
    struct batch files, heat;
    int64_t trace_room_bytes;
    int64_t lost_files, lost_events, events_past_limit;
    struct events events;
};

struct io_writer *io_writer_create(struct part_writer *part, int64_t trace_limit_bytes)
{
    struct io_writer *writer = calloc(1, sizeof(*writer));

    if (writer) {
        writer->part = part;
        writer->trace_room_bytes = trace_limit_bytes;
    }
    return writer;
}

void io_writer_destroy(struct io_writer *writer)
{
    if (!writer)
        return;
    block_codec_release(&writer->codec);
    buffer_release(&writer->scratch);
    buffer_release(&writer->last_status);
    buffer_release(&writer->files.entries);
    buffer_release(&writer->heat.entries);
    events_release(&writer->events);
    free(writer);
}

/* Makes a frame of the scratch. False if that was dropped. */
static bool add_frame(struct io_writer *writer, enum frame_type type)
{
    bool added = part_writer_add_bulk(writer->part, type, bytes_of(&writer->scratch));

    buffer_clear(&writer->scratch);
    return added;
}

/* Gives the number of entries that were lost. */
static int64_t flush_batch(struct io_writer *writer, struct batch *batch, enum frame_type type)
{
    int64_t count = batch->count;

    if (!count)
        return 0;
    block_pack(&writer->codec, bytes_of(&batch->entries), &writer->scratch);
    buffer_clear(&batch->entries);
    batch->count = 0;
    return add_frame(writer, type) ? 0 : count;
}

/* Ends an entry with what is in the scratch. True if the batch is full. */
static bool end_entry(struct io_writer *writer, struct batch *batch)
{
    bytes_put_counted(&batch->entries, bytes_of(&writer->scratch));
    buffer_clear(&writer->scratch);
    batch->count++;
    return batch->entries.length >= BATCH_BYTES;
}

void io_writer_add_file(struct io_writer *writer, uint32_t number, const struct io_file *file)
{
    io_codec_put_key(&writer->files.entries, number, file->module, &file->process);
    buffer_append(&writer->files.entries, file->path, strlen(file->path) + 1);
    io_codec_put_counters(&writer->scratch, file);
    if (end_entry(writer, &writer->files))
        writer->lost_files += flush_batch(writer, &writer->files, FRAME_FILES);
}

void io_writer_add_heat(struct io_writer *writer, uint32_t number, const struct io_heat *heat)
{
    io_codec_put_key(&writer->heat.entries, number, heat->module, &heat->process);
    io_codec_put_bins(&writer->scratch, heat);
    if (end_entry(writer, &writer->heat))
        flush_batch(writer, &writer->heat, FRAME_HEAT);
}

bool io_writer_claim_trace_room(struct io_writer *writer, int64_t bytes)
{
    bool fits = bytes <= writer->trace_room_bytes;

    writer->trace_room_bytes = fits ? writer->trace_room_bytes - bytes : 0;
    return fits;
}

static void flush_events(struct io_writer *writer)
{
    int64_t count = writer->events.head.count;

    if (!count)
        return;
    events_put(&writer->events, &writer->codec, &writer->scratch);
    int64_t bytes = FRAME_HEAD_BYTES + (int64_t)writer->scratch.length;
    if (!io_writer_claim_trace_room(writer, bytes)) {
        writer->events_past_limit += count;
        buffer_clear(&writer->scratch);
    } else if (!add_frame(writer, FRAME_EVENTS)) {
        writer->trace_room_bytes += bytes;
        writer->lost_events += count;
    }
}

void io_writer_add_operation(struct io_writer *writer, const struct io_operation *operation)
{
    const struct events_head *head = &writer->events.head;

    if (events_full(&writer->events) || head->pid != operation->process.pid ||
        head->rank != operation->process.rank)
        flush_events(writer);
    if (writer->trace_room_bytes > 0)
        io_codec_add_operation(&writer->events, operation);
    else
        writer->events_past_limit++;
}

void io_writer_add_mount(struct io_writer *writer, const struct io_mount *mount)
{
    fields_put_text(&writer->scratch, "path", mount->path);
    fields_put_text(&writer->scratch, "type", mount->type);
    add_frame(writer, FRAME_MOUNT);
}

void io_writer_add_status(struct part_writer *part, const struct io_status *status)
{
    struct buffer fields = {0};

    io_codec_put_status(&fields, status);
    part_writer_add_bulk(part, FRAME_IO, bytes_of(&fields));
    buffer_release(&fields);
}

void io_writer_flush(struct io_writer *writer, const struct io_status *status)
{
    struct buffer *last = &writer->last_status, *now = &writer->scratch;
    struct io_status full = *status;

    writer->lost_files += flush_batch(writer, &writer->files, FRAME_FILES);
    flush_batch(writer, &writer->heat, FRAME_HEAT);
    flush_events(writer);

    full.lost_files += writer->lost_files;
    full.lost_events += writer->lost_events;
    full.events_past_limit += writer->events_past_limit;
    io_codec_put_status(now, &full);
    bool changed = now->length != last->length ||
                   memcmp(buffer_text(now), buffer_text(last), now->length) != 0;
    if (changed && part_writer_add_bulk(writer->part, FRAME_IO, bytes_of(now))) {
        buffer_clear(last);
        buffer_append(last, now->data, now->length);
    }
    buffer_clear(now);
}
