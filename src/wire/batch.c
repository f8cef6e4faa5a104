#include "wire/batch.h"

#include <string.h>

#include "wire/block.h"
#include "wire/fields.h"
#include "wire/frame.h"

static void put_and_release(struct buffer *out, enum frame_type type, struct buffer *payload)
{
    frame_put(out, type, bytes_of(payload));
    buffer_release(payload);
}

void batch_put_sender(struct buffer *out, const char *cluster, const char *node)
{
    struct buffer fields = {0};

    fields_put_integer(&fields, "version", BATCH_VERSION);
    fields_put_text(&fields, "cluster", cluster);
    fields_put_text(&fields, "node", node);
    put_and_release(out, FRAME_SENDER, &fields);
}

void batch_put_layout(struct buffer *out, struct bytes layout)
{
    frame_put(out, FRAME_LAYOUT, layout);
}

void batch_put_block(struct buffer *out, const char *job, int64_t origin_unix_us,
                     struct bytes block)
{
    struct buffer payload = {.failed = block.failed};

    buffer_append(&payload, job, strlen(job) + 1);
    bytes_put_signed(&payload, origin_unix_us);
    buffer_append(&payload, block.data, block.length);
    put_and_release(out, FRAME_BLOCK, &payload);
}

void batch_put_note(struct buffer *out, struct bytes fields)
{
    frame_put(out, FRAME_NOTE, fields);
}

static bool is_name(const char *text)
{
    return text && strlen(text) < BATCH_MAX_NAME_BYTES;
}

static int read_sender(struct batch_reader *reader, struct bytes fields, struct error *error)
{
    int64_t version = fields_integer(fields, "version");

    if (version > BATCH_VERSION)
        return error_set(error, "it is of a newer Sonde (batch format %lld; this one reads %d)",
                         (long long)version, BATCH_VERSION);
    reader->cluster = fields_text(fields, "cluster");
    reader->node = fields_text(fields, "node");
    reader->layout = (struct bytes){0};
    if (!is_name(reader->cluster) || !is_name(reader->node) || !*reader->node)
        return error_set(error, "its cluster or node is missing, or longer than %d bytes",
                         BATCH_MAX_NAME_BYTES - 1);
    return 0;
}

static int read_block(struct batch_reader *reader, struct bytes payload, struct error *error)
{
    reader->job = bytes_take_text(&payload);
    reader->origin_unix_us = bytes_take_signed(&payload);
    reader->contents = payload;
    if (payload.failed || !is_name(reader->job))
        return error_set(error, "a block has a malformed job id");
    return reader->layout.length ? BATCH_BLOCK : error_set(error, "a block has no layout");
}

int batch_next(struct batch_reader *reader, struct error *error)
{
    struct frame frame;
    enum frame_result result;

    while ((result = frame_take(&reader->rest, &frame)) == FRAME_READ) {
        if (frame.type == FRAME_SENDER) {
            if (read_sender(reader, frame.payload, error) < 0)
                return -1;
        } else if (!reader->node) {
            return error_set(error, "it does not begin with its sender");
        } else if (frame.type == FRAME_LAYOUT) {
            reader->layout = frame.payload;
        } else if (frame.type == FRAME_BLOCK) {
            return read_block(reader, frame.payload, error);
        } else if (frame.type == FRAME_NOTE) {
            reader->contents = frame.payload;
            return fields_valid(frame.payload) ? BATCH_NOTE
                                               : error_set(error, "a note is malformed");
        }
    }
    return result == FRAME_NONE ? 0 : error_set(error, "a frame is cut short or damaged");
}

uint64_t batch_unpacked_bytes(struct bytes batches)
{
    struct batch_reader reader = {.rest = batches};
    struct error ignored;
    uint64_t bytes = 0;

    for (int kind; (kind = batch_next(&reader, &ignored)) > 0;)
        if (kind == BATCH_BLOCK)
            bytes += reader.layout.length + block_unpacked_bytes(reader.contents);
    return bytes;
}
