#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/mpi/trace_codec.h"

enum {
    OFFSET_NS = 1000,
    SHIFT = 10, /* from a process's indices to the job's */
};

static int32_t indices[] = {SHIFT, SHIFT + 1, SHIFT + 2, SHIFT + 3};
static const struct trace_maps maps = {
    {indices, 4}, {indices, 4}, {indices, 4}, {indices, 4}, OFFSET_NS};
static const char payload[TRACE_PAYLOAD_BYTES] = "step\0with all of its bytes used.";

static const struct trace_event events[] = {
    {5, 5, TRACE_ENTER, .region = 3, .site = MPI_NONE, .payload = MPI_NONE, .count = 1},
    {10, 900, TRACE_CALL, .region = 0, .site = 2, .payload = MPI_NONE, .count = 1},
    {10, 900, TRACE_POST, .peer = MPI_ANY, .communicator = 1, .tag = MPI_ANY,
     .request = UINT32_MAX},
    {10, 900, TRACE_SEND, .peer = 3, .communicator = MPI_NONE, .tag = INT32_MAX,
     .bytes = INT64_MAX},
    {900, 5000000000, TRACE_CALL, .region = 1, .site = 0, .payload = MPI_NONE, .count = 1000000},
    {900, 5000000000, TRACE_SENT, .peer = MPI_NONE, .communicator = MPI_NONE, .request = 1},
    {6000000000, 6000000000, TRACE_SEND, .peer = 0, .communicator = 0, .tag = 7, .bytes = 8},
    {7000000000, 7000000000, TRACE_LEAVE, .region = 3, .site = 1, .payload = 0, .count = 1},
};

static struct block_codec codec;
static struct trace_block block;

static struct buffer encode(struct trace_encoder *encoder, size_t first, size_t end)
{
    struct buffer out = {0};

    for (size_t i = first; i < end; i++)
        trace_encoder_add(encoder, &events[i], events[i].kind == TRACE_LEAVE ? payload : NULL);
    trace_encoder_put(encoder, &codec, &out);
    return out;
}

static int32_t mapped(int32_t index)
{
    return index < 0 ? index : index + SHIFT;
}

static void check_block(struct buffer *data, size_t first, size_t end)
{
    assert_int_equal(trace_decode(&codec, bytes_of(data), &maps, &block), 0);
    assert_int_equal(block.count, end - first);
    for (size_t i = first; i < end; i++) {
        const struct trace_event *got = &block.events[i - first], *want = &events[i];
        assert_int_equal(got->kind, want->kind);
        assert_int_equal(got->start_ns, want->start_ns + OFFSET_NS);
        assert_int_equal(got->end_ns, want->end_ns + OFFSET_NS);
        if (want->kind > TRACE_INSTANT) {
            assert_int_equal(got->peer, mapped(want->peer));
            assert_int_equal(got->communicator, mapped(want->communicator));
            assert_int_equal(got->tag, want->tag);
            assert_int_equal(got->request, want->request);
            assert_int_equal(got->bytes, want->bytes);
        } else {
            assert_int_equal(got->region, mapped(want->region));
            assert_int_equal(got->site, mapped(want->site));
            assert_int_equal(got->count, want->count);
            assert_int_equal(got->payload, want->payload);
        }
        if (want->kind == TRACE_LEAVE)
            assert_memory_equal(block.payloads[0], payload, sizeof(payload));
    }
    buffer_release(data);
}

static void a_block_may_end_after_any_event(void **state)
{
    (void)state;
    for (size_t cut = 1; cut < ARRAY_LENGTH(events); cut++) {
        struct trace_encoder encoder = {0};
        struct buffer first = encode(&encoder, 0, cut);
        struct buffer second = encode(&encoder, cut, ARRAY_LENGTH(events));
        check_block(&second, cut, ARRAY_LENGTH(events));
        check_block(&first, 0, cut);
        trace_encoder_release(&encoder);
    }
}

static void time_never_runs_backwards(void **state)
{
    struct trace_encoder encoder = {0};
    struct buffer data = {0};

    (void)state;
    trace_encoder_add(&encoder, &(struct trace_event){100, 200, .kind = TRACE_CALL}, NULL);
    trace_encoder_add(&encoder, &(struct trace_event){190, 250, .kind = TRACE_CALL}, NULL);
    trace_encoder_add(&encoder, &(struct trace_event){190, 250, .kind = TRACE_SEND}, NULL);
    trace_encoder_put(&encoder, &codec, &data);
    assert_int_equal(trace_decode(&codec, bytes_of(&data), &maps, &block), 0);
    for (size_t i = 1; i < 3; i++) {
        assert_int_equal(block.events[i].start_ns, OFFSET_NS + 200);
        assert_int_equal(block.events[i].end_ns, OFFSET_NS + 250);
    }
    trace_encoder_release(&encoder);
    buffer_release(&data);
}

static void check_index(int32_t index, int32_t lowest)
{
    assert_true(index < 0 ? index >= lowest : index >= SHIFT && index < SHIFT + 4);
}

static void check_sound(void)
{
    for (const struct trace_event *event = block.events; event < block.events + block.count;
         event++) {
        assert_in_range(event->kind, 0, TRACE_KIND_COUNT - 1);
        assert_true(event->start_ns >= OFFSET_NS && event->start_ns <= event->end_ns);
        if (event->kind > TRACE_INSTANT) {
            check_index(event->peer, MPI_ANY);
            check_index(event->communicator, MPI_NONE);
        } else {
            check_index(event->region, 0);
            check_index(event->site, MPI_NONE);
            assert_true(event->payload >= MPI_NONE && event->payload < (int)block.payload_count);
        }
    }
}

static void no_bytes_give_an_index_out_of_range(void **state)
{
    struct trace_encoder encoder = {0};
    struct buffer data = encode(&encoder, 0, ARRAY_LENGTH(events));

    (void)state;
    for (size_t at = 0; at < data.length; at++) {
        struct bytes cut = {(const uint8_t *)data.data, at, false};
        assert_int_equal(trace_decode(&codec, cut, &maps, &block), -1);
        for (int change = 0; change < 256; change++) {
            data.data[at] = (char)(data.data[at] + 1);
            if (trace_decode(&codec, bytes_of(&data), &maps, &block) == 0)
                check_sound();
        }
    }
    trace_encoder_release(&encoder);
    buffer_release(&data);
}

static void more_shapes_than_slots_survive(void **state)
{
    struct trace_encoder encoder = {0};
    struct buffer data = {0};

    (void)state;
    for (int64_t i = 0; i < TRACE_BLOCK_EVENTS; i++)
        trace_encoder_add(&encoder,
                          &(struct trace_event){i * i * i * i, i * i * i * i, TRACE_PUT,
                                                .bytes = i % 3 ? i % 700 : 5},
                          NULL);
    trace_encoder_put(&encoder, &codec, &data);
    assert_int_equal(trace_decode(&codec, bytes_of(&data), &maps, &block), 0);
    for (int64_t i = 0; i < TRACE_BLOCK_EVENTS; i++) {
        assert_int_equal(block.events[i].start_ns, OFFSET_NS + i * i * i * i);
        assert_int_equal(block.events[i].bytes, i % 3 ? i % 700 : 5);
    }
    trace_encoder_release(&encoder);
    buffer_release(&data);
}

static void a_loop_takes_a_few_bytes_a_call(void **state)
{
    struct trace_encoder encoder = {0};
    struct buffer data = {0};
    int64_t now_ns = 0;

    (void)state;
    for (uint32_t i = 0; !trace_encoder_full(&encoder); i++) {
        struct trace_event event = {now_ns + i * 7919 % 100, .kind = TRACE_CALL,
                                    .region = (int32_t)i % 3, .site = (int32_t)i % 3};
        event.end_ns = now_ns = event.start_ns + 100 + i * 104729 % 5000;
        trace_encoder_add(&encoder, &event, NULL);
        trace_encoder_add(&encoder,
                          &(struct trace_event){event.start_ns, event.end_ns, TRACE_SEND, .peer = 1,
                                                .tag = (int32_t)i, .request = i + 1, .bytes = 4096},
                          NULL);
    }
    assert_int_equal(encoder.calls, TRACE_BLOCK_EVENTS / 2);
    trace_encoder_put(&encoder, &codec, &data);
    assert_in_range(data.length, 1, 4 * TRACE_BLOCK_EVENTS / 2);
    trace_encoder_release(&encoder);
    buffer_release(&data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_block_may_end_after_any_event),
        cmocka_unit_test(time_never_runs_backwards),
        cmocka_unit_test(no_bytes_give_an_index_out_of_range),
        cmocka_unit_test(more_shapes_than_slots_survive),
        cmocka_unit_test(a_loop_takes_a_few_bytes_a_call),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    block_codec_release(&codec);
    return failures;
}
