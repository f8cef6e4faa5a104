#include "store/mpi/trace_codec.h"

#include <endian.h>
#include <string.h>

/* A shape's head is its kind, plus these. */
enum {
    KIND_MASK = 15,
    HAS_TIME = 16,
    HAS_PAYLOAD = 32,
    HAS_REQUEST = 64,
};

enum {
    /* In place of a slot's number: a shape follows, and takes the next slot, or else the oldest. */
    NEW_SHAPE = TRACE_SHAPE_SLOTS,
    /* Indices are stored plus this, which makes MPI_ANY 0 and MPI_NONE 1. */
    INDEX_BIAS = -MPI_ANY,
    MAX_SHAPE_BYTES = 1 + 6 * VARINT_MAX_BYTES + TRACE_PAYLOAD_BYTES,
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

static struct trace_shape shape_of_region(const struct trace_event *event, bool has_payload)
{
    return (struct trace_shape){
        .head = event->kind | HAS_TIME | (has_payload ? HAS_PAYLOAD : 0),
        .first = (uint32_t)event->region + INDEX_BIAS,
        .second = (uint32_t)event->site + INDEX_BIAS,
        .amount = event->kind == TRACE_CALL && event->count > 1 ? (uint64_t)event->count : 1,
    };
}

static struct trace_shape shape_of_detail(struct trace_encoder *encoder,
                                          const struct trace_event *event)
{
    struct trace_history *history = &encoder->history;
    bool has_time = event->start_ns == event->end_ns && event->start_ns != encoder->given_ns;
    struct trace_shape shape = {
        .head = event->kind | (has_time ? HAS_TIME : 0) | (event->request ? HAS_REQUEST : 0),
        .first = (uint32_t)event->peer + INDEX_BIAS,
        .second = (uint32_t)event->communicator + INDEX_BIAS,
        .tag_step = (uint32_t)event->tag - history->tags[event->kind],
        .request_step = event->request ? event->request - history->request : 0,
        .amount = event->bytes > 0 ? (uint64_t)event->bytes : 0,
    };

    history->tags[event->kind] += shape.tag_step;
    history->request += (uint32_t)shape.request_step;
    return shape;
}

static uint8_t *write_step(uint8_t *out, uint64_t step)
{
    return varint_write(out, zigzag((uint64_t)(int64_t)(int32_t)step));
}

static bool are_alike(const struct trace_shape *a, const struct trace_shape *b)
{
    return !((a->head ^ b->head) | (a->first ^ b->first) | (a->second ^ b->second) |
             (a->tag_step ^ b->tag_step) | (a->request_step ^ b->request_step) |
             (a->amount ^ b->amount));
}

static uint8_t *write_shape(struct trace_encoder *encoder, uint8_t *out, struct trace_shape shape)
{
    uint64_t mix = shape.head + ((uint64_t)shape.first << 7) + ((uint64_t)shape.second << 20) +
                   ((uint64_t)shape.tag_step << 32) + (shape.request_step << 41) +
                   shape.amount * 0x10001003;
    uint8_t *hint =
        &encoder->slots_by_hash[mix * 0x9e3779b97f4a7c15 >> (64 - TRACE_SHAPE_HASH_BITS)];

    if (*hint < encoder->shape_count && are_alike(&encoder->slots[*hint], &shape)) {
        *out = *hint;
        return out + 1;
    }
    *hint = (uint8_t)(encoder->shape_count++ % TRACE_SHAPE_SLOTS);
    encoder->slots[*hint] = shape;
    *out++ = NEW_SHAPE;
    out = varint_write(varint_write(varint_write(out, shape.head), shape.first), shape.second);
    out = varint_write(out, shape.amount);
    return (shape.head & KIND_MASK) > TRACE_INSTANT
               ? write_step(write_step(out, shape.tag_step), shape.request_step)
               : out;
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
    int64_t end_ns = event->kind == TRACE_CALL ? clamp_ns(event->end_ns, start_ns) : start_ns;
    uint64_t gap_ns = (uint64_t)(start_ns - encoder->end_ns);

    encoder->given_ns = event->start_ns;
    encoder->start_ns = start_ns;
    encoder->end_ns = end_ns;
    out = varint_write(out, gap_ns);
    return event->kind == TRACE_CALL ? varint_write(out, (uint64_t)(end_ns - start_ns)) : out;
}

void trace_encoder_add(struct trace_encoder *encoder, const struct trace_event *event,
                       const char *payload)
{
    struct trace_shape shape = event->kind > TRACE_INSTANT ? shape_of_detail(encoder, event)
                                                           : shape_of_region(event, payload);
    uint8_t *out = room_in(&encoder->shapes, MAX_SHAPE_BYTES);

    encoder->count++;
    encoder->calls += trace_event_calls(event);
    if (!out)
        return;
    out = write_shape(encoder, out, shape);
    if (payload && shape.head & HAS_PAYLOAD) {
        out = mempcpy(out, payload, TRACE_PAYLOAD_BYTES);
        encoder->payload_count++;
    }
    encoder->shapes.length = (size_t)((char *)out - encoder->shapes.data);
    if (shape.head & HAS_TIME && (out = room_in(&encoder->times, 2 * (size_t)VARINT_MAX_BYTES)))
        encoder->times.length =
            (size_t)((char *)write_times(encoder, out, event) - encoder->times.data);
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
    encoder->count = encoder->payload_count = encoder->shape_count = 0;
    encoder->calls = 0;
    encoder->before_start_ns = encoder->start_ns;
    encoder->before_end_ns = encoder->end_ns;
    encoder->history = (struct trace_history){0};
}

/* A shape, checked and in the job's indices. */
struct slot {
    struct trace_event event;
    uint32_t head, tag_step, request_step;
};

static int32_t take_index(struct bytes *in, const struct index_list *map, int32_t lowest)
{
    uint64_t index = bytes_take_varint(in) - INDEX_BIAS;

    if (index < map->count)
        return map->indices[index];
    in->failed |= (int64_t)index >= 0 || (int64_t)index < lowest;
    return (int32_t)index;
}

/* Gives the end of the shape, or NULL. */
static const uint8_t *read_shape(struct bytes in, const struct trace_maps *maps, struct slot *slot)
{
    struct trace_event *event = &slot->event;

    slot->head = (uint32_t)bytes_take_varint(&in);
    event->kind = slot->head & KIND_MASK;
    if (event->kind > TRACE_INSTANT) {
        event->peer = take_index(&in, &maps->peers, MPI_ANY);
        event->communicator = take_index(&in, &maps->communicators, MPI_NONE);
        event->bytes = (int64_t)bytes_take_varint(&in);
        event->request = 0;
        slot->tag_step = (uint32_t)bytes_take_signed(&in);
        slot->request_step = (uint32_t)bytes_take_signed(&in);
        in.failed |= event->bytes < 0 || event->kind >= TRACE_KIND_COUNT;
    } else {
        event->region = take_index(&in, &maps->regions, 0);
        event->site = take_index(&in, &maps->sites, MPI_NONE);
        event->count = (int64_t)bytes_take_varint(&in);
        event->payload = MPI_NONE;
        in.failed |= event->region < 0 || event->count < 1 || !(slot->head & HAS_TIME);
    }
    return in.failed ? NULL : in.data;
}

/* A fault sets a high bit in `bits`, which is looked at once for each block. */
struct clock {
    const uint8_t *at, *end;
    uint64_t start_ns, end_ns, bits;
};

/* Lengths are unpredictable, so varints of up to four bytes are read without a branch on that. */
static inline void advance(struct clock *clock)
{
    uint32_t word = UINT32_MAX;
    uint64_t step_ns;

    if (clock->end - clock->at >= (ptrdiff_t)sizeof(word))
        memcpy(&word, clock->at, sizeof(word));
    word = le32toh(word);
    uint32_t stops = ~word & 0x80808080;
    if (__builtin_expect(stops != 0, 1)) {
        clock->at += __builtin_ctz(stops) / 8 + 1;
        word &= stops ^ (stops - 1);
        word = (word & 0x007f007f) | (word & 0x7f007f00) >> 1;
        step_ns = (word & 0x3fff) | (word & 0x3fff0000) >> 2;
    } else {
        struct bytes rest = {clock->at, (size_t)(clock->end - clock->at), false};
        step_ns = bytes_take_varint(&rest);
        clock->bits |= rest.failed ? UINT64_MAX : step_ns | (clock->end_ns + step_ns);
        clock->at = clock->end - rest.length;
    }
    clock->end_ns += step_ns;
}

static const uint8_t *read_payload(const uint8_t *at, const uint8_t *end, struct trace_event *event,
                                   struct trace_block *block)
{
    if (end - at < TRACE_PAYLOAD_BYTES || block->payload_count == TRACE_BLOCK_PAYLOADS)
        return NULL;
    event->payload = (int32_t)block->payload_count;
    memcpy(block->payloads[block->payload_count++], at, TRACE_PAYLOAD_BYTES);
    return at + TRACE_PAYLOAD_BYTES;
}

static int read_events(struct bytes shapes, struct clock clock, const struct trace_maps *maps,
                       size_t count, struct trace_block *block)
{
    const uint8_t *at = shapes.data, *end = at + shapes.length;
    const uint64_t offset_ns = (uint64_t)maps->offset_ns;
    struct slot slots[TRACE_SHAPE_SLOTS];
    struct trace_history history = {0};
    size_t shape_count = 0;

    for (struct trace_event *event = block->events; event < block->events + count; event++) {
        if (!at || at == end)
            return -1;
        size_t number = *at++;
        if (number == NEW_SHAPE) {
            number = shape_count++ % TRACE_SHAPE_SLOTS;
            at = read_shape((struct bytes){at, (size_t)(end - at), false}, maps, &slots[number]);
        }
        if (!at || number >= shape_count)
            return -1;

        const struct slot *slot = &slots[number];
        *event = slot->event;
        if (slot->head & HAS_TIME) {
            advance(&clock);
            clock.start_ns = clock.end_ns;
            if (slot->event.kind == TRACE_CALL)
                advance(&clock);
        }
        event->start_ns = (int64_t)(clock.start_ns + offset_ns);
        event->end_ns = (int64_t)(clock.end_ns + offset_ns);
        if (slot->event.kind > TRACE_INSTANT) {
            event->tag = (int32_t)(history.tags[slot->event.kind] += slot->tag_step);
            if (slot->head & HAS_REQUEST)
                event->request = history.request += slot->request_step;
        } else if (slot->head & HAS_PAYLOAD) {
            at = read_payload(at, end, event, block);
        }
    }
    return at == end && clock.at == clock.end && !(clock.bits >> TIME_BITS) ? 0 : -1;
}

int trace_decode(struct block_codec *codec, struct bytes in, const struct trace_maps *maps,
                 struct trace_block *block)
{
    uint64_t count = bytes_take_varint(&in), start_ns = bytes_take_varint(&in);
    uint64_t length_ns = bytes_take_varint(&in);
    struct bytes times = bytes_take_counted(&in), shapes = block_unpack(codec, in);

    block->count = block->payload_count = 0;
    if (times.failed || shapes.failed || count < 1 || count > TRACE_BLOCK_EVENTS)
        return -1;
    struct clock clock = {times.data, times.data + times.length, start_ns, start_ns + length_ns,
                          start_ns | length_ns};
    if (read_events(shapes, clock, maps, count, block) < 0)
        return -1;
    block->count = count;
    return 0;
}
