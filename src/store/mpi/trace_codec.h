/* A block of one thread's MPI trace as bytes, the same in parts and records. Its indices are the
 * process's own, and become the job's as it is read. See docs/file-formats.md. */
#pragma once

#include "model/mpi.h"
#include "store/mpi/index_list.h"
#include "wire/block.h"

enum {
    TRACE_SHAPE_SLOTS = 255,
    TRACE_SHAPE_HASH_BITS = 11,
};

/* All of an event but its times and payload. Loops repeat a few of these, so a block spells each
 * out once and then names it with a byte. Tags and requests often count up, and so are steps. */
struct trace_shape {
    uint32_t head;          /* the kind and some flags */
    uint32_t first, second; /* region and site, or peer and communicator */
    uint32_t tag_step;
    uint64_t request_step, amount; /* the latter is a count or bytes */
};

/* What a detail's steps are taken from. */
struct trace_history {
    uint32_t request, tags[TRACE_KIND_COUNT];
};

/* Collects one thread's events. A zeroed encoder is empty. */
struct trace_encoder {
    struct buffer shapes, times;
    size_t count, payload_count;
    int64_t calls;                          /* in this block, with those that were folded */
    int64_t start_ns, end_ns;               /* of the last event, as stored */
    int64_t given_ns;                       /* its start, as given */
    int64_t before_start_ns, before_end_ns; /* of the event before this block */
    struct trace_history history;
    size_t shape_count; /* spelled out in this block */
    struct trace_shape slots[TRACE_SHAPE_SLOTS];
    uint8_t slots_by_hash[1 << TRACE_SHAPE_HASH_BITS]; /* only hints */
};

/* How many calls and states of the profile an event stands for. */
static inline int64_t trace_event_calls(const struct trace_event *event)
{
    if (event->kind == TRACE_CALL)
        return event->count > 1 ? event->count : 1;
    return event->kind == TRACE_ENTER || event->kind == TRACE_INSTANT;
}

void trace_encoder_release(struct trace_encoder *encoder);

static inline bool trace_encoder_full(const struct trace_encoder *encoder)
{
    return encoder->count == TRACE_BLOCK_EVENTS || encoder->payload_count == TRACE_BLOCK_PAYLOADS;
}

/* The block must not be full. `payload` has TRACE_PAYLOAD_BYTES, or is NULL. An event that starts
 * before the last one's end, as after a step of the clock, is moved to that end. */
void trace_encoder_add(struct trace_encoder *encoder, const struct trace_event *event,
                       const char *payload);
/* Appends a block that is not empty, and begins the next. */
void trace_encoder_put(struct trace_encoder *encoder, struct block_codec *codec,
                       struct buffer *out);

/* The job's index for each of a process's own. */
struct trace_maps {
    struct index_list regions, sites, communicators, peers;
    int64_t offset_ns;
};

/* -1 if the bytes are malformed, or hold an index that the maps lack. Only a region must not map
 * to MPI_NONE. */
int trace_decode(struct block_codec *codec, struct bytes in, const struct trace_maps *maps,
                 struct trace_block *block);
