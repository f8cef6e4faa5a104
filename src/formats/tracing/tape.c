#include "formats/tracing/tape.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
    HAS_PAYLOAD = 0x80,
    MAX_EVENT_BYTES = 64, /* the kind, three long numbers, and then a payload or four short ones */
    MAX_BLOCK_BYTES = 32768,
    /* Threads whose events are interleaved get shorter blocks rather than more than this. */
    MAX_OPEN_BYTES = 32 << 20,
    SHORT_BLOCK_EVENTS = 32,
};

static char *put_number(char *at, int64_t number)
{
    uint64_t bits = (uint64_t)number << 1 ^ (uint64_t)(number >> 63);

    for (; bits >= 0x80; bits >>= 7)
        *at++ = (char)(bits | 0x80);
    *at++ = (char)bits;
    return at;
}

static inline int64_t take_number(const unsigned char **at)
{
    uint64_t bits = *(*at)++;

    if (bits & 0x80) {
        bits &= 0x7f;
        for (int shift = 7; (*at)[-1] & 0x80; shift += 7)
            bits |= (uint64_t)(*(*at)++ & 0x7f) << shift;
    }
    return (int64_t)(bits >> 1) ^ -(int64_t)(bits & 1);
}

static char *put_event(char *at, const struct tape_track *track, const struct trace_event *event,
                       const char *payload)
{
    *at++ = (char)(event->kind | (payload ? HAS_PAYLOAD : 0));
    at = put_number(at, event->start_ns - track->last_start_ns);
    at = put_number(at, event->end_ns - track->last_end_ns);
    if (event->kind <= TRACE_INSTANT) {
        at = put_number(put_number(at, event->region), event->count);
        return payload ? mempcpy(at, payload, TRACE_PAYLOAD_BYTES) : at;
    }
    at = put_number(put_number(at, event->peer), event->communicator);
    at = put_number(put_number(at, event->tag), event->request);
    return put_number(at, event->bytes);
}

int tape_append(struct tape *tape, struct tape_track *track, const struct trace_event *event,
                const char *payload, struct error *error)
{
    char *room = buffer_reserve(&track->open, MAX_EVENT_BYTES);

    if (!room)
        return error_no_memory(error);
    size_t bytes = (size_t)(put_event(room, track, event, payload) - room);
    track->open.length += bytes;
    tape->open_bytes += bytes;
    track->last_start_ns = event->start_ns;
    track->last_end_ns = event->end_ns;
    track->event_count++;
    track->open_payloads += payload != NULL;
    bool full = ++track->open_events == TRACE_BLOCK_EVENTS ||
                track->open_payloads == TRACE_BLOCK_PAYLOADS ||
                track->open.length + MAX_EVENT_BYTES > MAX_BLOCK_BYTES ||
                (tape->open_bytes > MAX_OPEN_BYTES && track->open_events >= SHORT_BLOCK_EVENTS);
    return full ? tape_flush(tape, track, error) : 0;
}

int tape_flush(struct tape *tape, struct tape_track *track, struct error *error)
{
    if (!track->open_events)
        return 0;
    struct tape_block *block = ARRAY_APPEND(track->blocks, track->block_count);
    if (!block)
        return error_no_memory(error);
    *block = (struct tape_block){scratch_length(&tape->scratch), (uint32_t)track->open.length};
    int status = scratch_append(&tape->scratch, track->open.data, track->open.length, error);
    tape->open_bytes -= track->open.length;
    buffer_release(&track->open);
    track->open_events = track->open_payloads = 0;
    track->last_start_ns = track->last_end_ns = 0;
    return status;
}

void tape_track_release(struct tape_track *track)
{
    free(track->blocks);
    buffer_release(&track->open);
}

static int compare_ids(const void *first, const void *second)
{
    int32_t a = *(const int32_t *)first, b = *(const int32_t *)second;

    return (a > b) - (a < b);
}

int32_t tape_process(const struct tape *tape, int32_t id)
{
    if (id < 0 || ((size_t)id < tape->id_count && tape->ids[id] == id))
        return id;
    const int32_t *found =
        tape->ids ? bsearch(&id, tape->ids, tape->id_count, sizeof(id), compare_ids) : NULL;
    return found ? (int32_t)(found - tape->ids) : MPI_NONE;
}

int tape_read_block(void *source, const struct trace_thread *thread, size_t index,
                    struct trace_block *block, struct error *error)
{
    const struct tape *tape = source;
    struct tape_block place = tape->tracks[thread->source_key].blocks[index];
    unsigned char packed[MAX_BLOCK_BYTES];
    int64_t start_ns = 0, end_ns = 0;

    if (scratch_read(&tape->scratch, place.offset, packed, place.bytes, error) < 0)
        return -1;
    block->count = block->payload_count = 0;
    for (const unsigned char *at = packed; at < packed + place.bytes;) {
        struct trace_event *event = &block->events[block->count++];
        bool has_payload = *at & HAS_PAYLOAD;
        event->kind = (enum trace_kind)(*at++ & ~HAS_PAYLOAD);
        event->start_ns = start_ns += take_number(&at);
        event->end_ns = end_ns += take_number(&at);
        if (event->kind > TRACE_INSTANT) {
            event->peer = tape_process(tape, (int32_t)take_number(&at));
            event->communicator = (int32_t)take_number(&at);
            event->tag = (int32_t)take_number(&at);
            event->request = (uint32_t)take_number(&at);
            event->bytes = take_number(&at);
            continue;
        }
        event->region = (int32_t)take_number(&at);
        event->count = take_number(&at);
        event->site = event->payload = MPI_NONE;
        if (has_payload) {
            event->payload = (int32_t)block->payload_count;
            memcpy(block->payloads[block->payload_count++], at, TRACE_PAYLOAD_BYTES);
            at += TRACE_PAYLOAD_BYTES;
        }
    }
    return 0;
}

void tape_destroy(void *source)
{
    struct tape *tape = source;

    for (size_t i = 0; i < tape->track_count; i++)
        tape_track_release(&tape->tracks[i]);
    scratch_release(&tape->scratch);
    free(tape->tracks);
    free(tape->ids);
    free(tape);
}
