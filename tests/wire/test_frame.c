#include "unit.h"

#include <string.h>

#include "wire/fields.h"
#include "wire/frame.h"
#include "wire/part.h"

enum {
    FRAME_COUNT = 3,
    FRAME_BYTES = FRAME_HEAD_BYTES + 5,
};

static struct buffer make_frames(void)
{
    struct buffer stream = {0};

    for (uint32_t i = 0; i < FRAME_COUNT; i++)
        frame_put(&stream, 1000 + i, (struct bytes){(const uint8_t *)"hello", 5, false});
    return stream;
}

static size_t count_frames(char *data, size_t length, enum frame_result *last)
{
    FILE *in = fmemopen(data, length, "r");
    struct buffer storage = {0};
    struct frame frame;
    struct error error;
    size_t count = 0;

    for (; (*last = frame_read(in, &storage, &frame, &error)) == FRAME_READ; count++) {
        assert_int_equal(frame.type, 1000 + count);
        assert_int_equal(frame.payload.length, 5);
        assert_memory_equal(frame.payload.data, "hello", 5);
    }
    fclose(in);
    buffer_release(&storage);
    return count;
}

static void reading_stops_at_any_cut_or_flipped_bit(void **state)
{
    struct buffer stream = make_frames();
    enum frame_result last;

    (void)state;
    for (size_t at = 0; at < stream.length; at++) {
        assert_int_equal(count_frames(stream.data, at + 1, &last), (at + 1) / FRAME_BYTES);
        assert_int_equal(last, (at + 1) % FRAME_BYTES ? FRAME_TORN : FRAME_NONE);
        for (int bit = 0; bit < 8; bit++) {
            stream.data[at] ^= (char)(1 << bit);
            assert_int_equal(count_frames(stream.data, stream.length, &last), at / FRAME_BYTES);
            assert_int_equal(last, FRAME_TORN);
            stream.data[at] ^= (char)(1 << bit);
        }
    }
    buffer_release(&stream);
}

static void zeros_left_by_a_crash_are_no_frames(void **state)
{
    struct buffer stream = make_frames();
    enum frame_result last;

    (void)state;
    buffer_repeat(&stream, 0, 4096);
    assert_int_equal(count_frames(stream.data, stream.length, &last), FRAME_COUNT);
    assert_int_equal(last, FRAME_TORN);
    buffer_release(&stream);
}

static void fields_are_found_by_name_among_unknown_ones(void **state)
{
    struct buffer out = {0};

    (void)state;
    fields_put_text(&out, "name", "first");
    buffer_append(&out, "later\0\x63\x02xy", 10);
    fields_put_integer(&out, "count", INT64_MIN);
    fields_put_number(&out, "share", -0.25);
    fields_put_text(&out, "name", "last");
    struct bytes fields = bytes_of(&out);
    assert_true(fields_valid(fields));
    assert_string_equal(fields_text(fields, "name"), "last");
    assert_int_equal(fields_integer(fields, "count"), INT64_MIN);
    assert_near(fields_number(fields, "share"), -0.25, 0);
    assert_null(fields_text(fields, "share"));
    assert_true(isnan(fields_number(fields, "later")));

    size_t valid_cuts = 0;
    for (fields.length = 1; fields.length < out.length; fields.length++)
        valid_cuts += fields_valid(fields);
    assert_int_equal(valid_cuts, 4); /* those between two fields */
    assert_false(fields_valid((struct bytes){(const uint8_t *)"a\0\x01\x02xy", 6, false}));
    buffer_release(&out);
}

static int read_header(struct buffer *file, struct part_header *header, struct error *error)
{
    FILE *in = fmemopen(file->data, file->length, "r");
    int status = part_read_header(in, header, error);

    fclose(in);
    buffer_release(file);
    return status;
}

static void a_header_comes_back(void **state)
{
    struct part_header header = {"run", "n01", true, {"boot", 1, 2, 3}, 30, anchor_now(), true},
                       read;
    struct buffer file = {0};
    struct error error;

    (void)state;
    part_put_header(&file, &header);
    assert_int_equal(read_header(&file, &read, &error), 0);
    assert_string_equal(read.run_id, "run");
    assert_string_equal(read.node, "n01");
    assert_true(read.leads);
    assert_memory_equal(&read.recorder, &header.recorder, sizeof(header.recorder));
    assert_memory_equal(&read.origin, &header.origin, sizeof(header.origin));
}

static void a_newer_part_is_refused(void **state)
{
    struct buffer file = {0}, fields = {0};
    struct part_header header;
    struct error error;

    (void)state;
    fields_put_integer(&fields, "version", PART_VERSION + 1);
    buffer_add(&file, PART_SIGNATURE);
    frame_put(&file, FRAME_HEADER, bytes_of(&fields));
    buffer_release(&fields);
    assert_int_equal(read_header(&file, &header, &error), -1);
    assert_non_null(strstr(error.text, "newer Sonde"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(reading_stops_at_any_cut_or_flipped_bit),
        cmocka_unit_test(zeros_left_by_a_crash_are_no_frames),
        cmocka_unit_test(fields_are_found_by_name_among_unknown_ones),
        cmocka_unit_test(a_header_comes_back),
        cmocka_unit_test(a_newer_part_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
