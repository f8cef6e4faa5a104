#include "store/mpi/trace_codec.h"

#include <string.h>

/* An event's first byte is its kind, plus these. */
enum {
    KIND_MASK = 15,
    IS_FOLDED = 16,
    HAS_PAYLOAD = 32,
    HAS_OWN_TIME = 16, /* of a detail */
};

enum {
    /* Indices are stored plus this, which makes MPI_ANY 0 and MPI_NONE 1. */
    INDEX_BIAS = -MPI_ANY,
    MAX_SHAPE_BYTES = 1 + 5 * VARINT_MAX_BYTES + TRACE_PAYLOAD_BYTES,
    /* Times stay under 2^60 ns, 36 years, so that no sum of a few can overflow. */
    TIME_BITS = 60,
};

_Static_assert((int)TRACE_KIND_COUNT <= KIND_MASK + 1, "a kind fits its bits");

void trace_encoder_release(struct trace_encoder *encoder)
{
    buffer_release(&encoder->shapes);
    buffer_release(&encoder->times);
}

static uint8_t *room_in(struct buffer *buffer, size_t bytes)
{
    return (uint8_t *)(buffer->capacity - buffer->length > bytes ? buffer->data + buffer->length
                                                                 : buffer_reserve(buffer, bytes));
}

static uint8_t *write_index(uint8_t *out, int32_t index)
{
    return varint_write(out, (uint32_t)index + INDEX_BIAS);
}

static uint8_t *write_step(uint8_t *out, uint32_t *last, uint32_t value)
{
    int64_t step = (int32_t)(value - *last);

    *last = value;
    return varint_write(out, zigzag((uint64_t)step));
}

static uint8_t *write_region(struct trace_encoder *encoder, uint8_t *out,
                             const struct trace_event *event, const char *payload)
{
    bool folded = event->kind == TRACE_CALL && event->count > 1;

    *out++ = (uint8_t)(event->kind | (folded ? IS_FOLDED : 0) | (payload ? HAS_PAYLOAD : 0));
    out = write_index(write_index(out, event->region), event->site);
    if (folded)
        out = varint_write(out, (uint64_t)event->count);
    if (payload) {
        out = mempcpy(out, payload, TRACE_PAYLOAD_BYTES);
        encoder->payload_count++;
    }
    encoder->calls += trace_event_calls(event);
    return out;
}

static uint8_t *write_detail(struct trace_history *history, uint8_t *out,
                             const struct trace_event *event, bool timed)
{
    *out++ = (uint8_t)(event->kind | (timed ? HAS_OWN_TIME : 0));
    out = write_index(write_index(out, event->peer), event->communicator);
    out = write_step(out, &history->tags[event->kind], (uint32_t)event->tag);
    out = varint_write(out, event->bytes > 0 ? (uint64_t)event->bytes : 0);
    if (!event->request)
        return varint_write(out, 0);

    int64_t step = (int32_t)(event->request - history->request);
    history->request = event->request;
    return varint_write(out, zigzag((uint64_t)step) + 1);
}

static int64_t clamp_ns(int64_t time_ns, int64_t earliest_ns)
{
    const int64_t latest_ns = (INT64_C(1) << TIME_BITS) - 1;

    return time_ns < earliest_ns ? earliest_ns : time_ns > latest_ns ? latest_ns : time_ns;
}

static uint8_t *write_times(struct trace_encoder *encoder, uint8_t *out,
                            const struct trace_event *event)
{
    int64_t start_ns = clamp_ns(event->start_ns, encoder->end_ns);

    out = varint_write(out, (uint64_t)(start_ns - encoder->end_ns));
    encoder->given_ns = event->start_ns;
    encoder->start_ns = encoder->end_ns = start_ns;
    if (event->kind != TRACE_CALL)
        return out;
    encoder->end_ns = clamp_ns(event->end_ns, start_ns);
    return varint_write(out, (uint64_t)(encoder->end_ns - start_ns));
}

void trace_encoder_add(struct trace_encoder *encoder, const struct trace_event *event,
                       const char *payload)
{
    uint8_t *shape = room_in(&encoder->shapes, MAX_SHAPE_BYTES);
    uint8_t *times = room_in(&encoder->times, 2 * (size_t)VARINT_MAX_BYTES);
    bool is_detail = event->kind > TRACE_INSTANT;
    bool timed =
        !is_detail || (event->start_ns == event->end_ns && event->start_ns != encoder->given_ns);

    encoder->count++;
    if (!shape || !times)
        return;
    uint8_t *end = is_detail ? write_detail(&encoder->history, shape, event, timed)
                             : write_region(encoder, shape, event, payload);
    encoder->shapes.length += (size_t)(end - shape);
    if (timed)
        encoder->times.length += (size_t)(write_times(encoder, times, event) - times);
}

/* Shapes repeat, and shrink to almost nothing. Times are mostly noise, and are left as they are. */
void trace_encoder_put(struct trace_encoder *encoder, struct block_codec *codec, struct buffer *out)
{
    bytes_put_varint(out, encoder->count);
    bytes_put_varint(out, (uint64_t)encoder->before_start_ns);
    bytes_put_varint(out, (uint64_t)(encoder->before_end_ns - encoder->before_start_ns));
    bytes_put_counted(out, bytes_of(&encoder->times));
    block_pack(codec, bytes_of(&encoder->shapes), out);

    buffer_clear(&encoder->shapes);
    buffer_clear(&encoder->times);
    encoder->count = encoder->payload_count = 0;
    encoder->calls = 0;
    encoder->before_start_ns = encoder->start_ns;
    encoder->before_end_ns = encoder->end_ns;
    encoder->history = (struct trace_history){0};
}

struct cursor {
    const uint8_t *at, *end;
};

/* Faults are collected, and looked at once for each block. */
struct decoder {
    struct cursor shapes, times;
    uint64_t start_ns, end_ns, time_bits;
    bool failed;
};

static inline uint64_t take(struct decoder *decoder, struct cursor *in)
{
    if (__builtin_expect(in->at < in->end && *in->at < 0x80, 1))
        return *in->at++;

    struct bytes rest = {in->at, (size_t)(in->end - in->at), false};
    uint64_t value = bytes_take_varint(&rest);
    decoder->failed |= rest.failed;
    in->at = in->end - rest.length;
    return value;
}

static inline int32_t take_index(struct decoder *decoder, const struct index_list *map,
                                 int32_t lowest)
{
    uint64_t index = take(decoder, &decoder->shapes) - INDEX_BIAS;

    if (index < map->count)
        return map->indices[index];
    decoder->failed |= (int64_t)index >= 0 || (int64_t)index < lowest;
    return (int32_t)index;
}

static inline void advance(struct decoder *decoder)
{
    uint64_t step_ns = take(decoder, &decoder->times);

    decoder->end_ns += step_ns;
    decoder->time_bits |= step_ns | decoder->end_ns;
}

static inline void take_times(struct decoder *decoder, bool has_length)
{
    advance(decoder);
    decoder->start_ns = decoder->end_ns;
    if (has_length)
        advance(decoder);
}

static inline void take_region(struct decoder *decoder, uint64_t head,
                               const struct trace_maps *maps, struct trace_event *event,
                               struct trace_block *block)
{
    struct cursor *in = &decoder->shapes;

    take_times(decoder, event->kind == TRACE_CALL);
    event->region = take_index(decoder, &maps->regions, 0);
    event->site = take_index(decoder, &maps->sites, MPI_NONE);
    event->count = head & IS_FOLDED ? (int64_t)take(decoder, in) : 1;
    event->payload = MPI_NONE;
    decoder->failed |= event->region < 0 || event->count < 1;
    if (!(head & HAS_PAYLOAD))
        return;
    if (in->end - in->at < TRACE_PAYLOAD_BYTES || block->payload_count == TRACE_BLOCK_PAYLOADS) {
        decoder->failed = true;
        return;
    }
    event->payload = (int32_t)block->payload_count;
    memcpy(block->payloads[block->payload_count++], in->at, TRACE_PAYLOAD_BYTES);
    in->at += TRACE_PAYLOAD_BYTES;
}

static inline void take_detail(struct decoder *decoder, uint64_t head,
                               const struct trace_maps *maps, struct trace_event *event,
                               struct trace_history *history)
{
    struct cursor *in = &decoder->shapes;

    if (head & HAS_OWN_TIME)
        take_times(decoder, false);
    event->peer = take_index(decoder, &maps->peers, MPI_ANY);
    event->communicator = take_index(decoder, &maps->communicators, MPI_NONE);
    event->tag = (int32_t)(history->tags[event->kind] += (uint32_t)unzigzag(take(decoder, in)));
    event->bytes = (int64_t)take(decoder, in);
    uint64_t step = take(decoder, in);
    event->request = step ? (history->request += (uint32_t)unzigzag(step - 1)) : 0;
    decoder->failed |= event->bytes < 0;
}

static struct cursor cursor_of(struct bytes bytes)
{
    return (struct cursor){bytes.data, bytes.data + bytes.length};
}

int trace_decode(struct block_codec *codec, struct bytes in, const struct trace_maps *maps,
                 struct trace_block *block)
{
    uint64_t count = bytes_take_varint(&in), start_ns = bytes_take_varint(&in);
    uint64_t length_ns = bytes_take_varint(&in), offset_ns = (uint64_t)maps->offset_ns;
    struct bytes times = bytes_take_counted(&in), shapes = block_unpack(codec, in);
    struct trace_history history = {0};

    block->count = block->payload_count = 0;
    if (times.failed || shapes.failed || count < 1 || count > TRACE_BLOCK_EVENTS)
        return -1;
    struct decoder decoder = {.shapes = cursor_of(shapes),
                              .times = cursor_of(times),
                              .start_ns = start_ns,
                              .end_ns = start_ns + length_ns,
                              .time_bits = start_ns | length_ns};
    for (struct trace_event *event = block->events; event < block->events + count; event++) {
        uint64_t head = take(&decoder, &decoder.shapes);
        if ((head & KIND_MASK) >= TRACE_KIND_COUNT)
            return -1;
        event->kind = head & KIND_MASK;
        if (event->kind > TRACE_INSTANT)
            take_detail(&decoder, head, maps, event, &history);
        else
            take_region(&decoder, head, maps, event, block);
        event->start_ns = (int64_t)(decoder.start_ns + offset_ns);
        event->end_ns = (int64_t)(decoder.end_ns + offset_ns);
    }
    if (decoder.failed || decoder.time_bits >> TIME_BITS ||
        decoder.shapes.at != decoder.shapes.end || decoder.times.at != decoder.times.end)
        return -1;
    block->count = count;
    return 0;
}
