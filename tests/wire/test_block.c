#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "wire/block.h"

static int64_t times_us[BLOCK_MAX_ROWS], values[BLOCK_MAX_ROWS];

static struct buffer encode(size_t rows)
{
    struct block_codec codec = {0};
    struct buffer block = {0};

    for (size_t i = 0; i < rows; i++)
        times_us[i] = 50000 * (int64_t)i;
    block_begin(&codec, times_us, rows);
    block_add_column(&codec, 300, values);
    block_end(&codec, &block);
    block_codec_release(&codec);
    assert_false(block.failed);
    return block;
}

/* Gives the rows of a block with one column, or -1. The copy lets a sanitizer see any overrun. */
static int decode(const void *data, size_t length, int64_t *read_times_us, int64_t *read_values)
{
    uint8_t *copy = memcpy(malloc(length ? length : 1), data, length);
    struct block_codec codec = {0};
    struct block_reader reader;
    uint64_t channel;
    bool valid =
        block_open(&codec, (struct bytes){copy, length, false}, &reader, read_times_us) == 0 &&
        block_next_column(&reader, &channel, read_values) == 1 && channel == 300 &&
        block_next_column(&reader, &channel, read_values) == 0;

    block_codec_release(&codec);
    free(copy);
    return valid ? (int)reader.rows : -1;
}

static size_t round_trip(size_t rows)
{
    int64_t read_times_us[BLOCK_MAX_ROWS], read_values[BLOCK_MAX_ROWS];
    struct buffer block = encode(rows);
    size_t length = block.length;

    assert_int_equal(decode(block.data, length, read_times_us, read_values), rows);
    assert_memory_equal(read_times_us, times_us, rows * sizeof(*times_us));
    assert_memory_equal(read_values, values, rows * sizeof(*values));
    buffer_release(&block);
    return length;
}

static void any_values_come_back(void **state)
{
    static const int64_t extremes[] = {0, -1, INT64_MAX, INT64_MIN + 1, BLOCK_MISSING, 1LL << 62};
    unsigned short seed[3] = {1, 2, 3};

    (void)state;
    for (size_t trial = 0; trial < 3000; trial++) {
        size_t rows = trial < 2900 ? 1 + trial % 20 : BLOCK_MAX_ROWS - trial % 3;
        for (size_t i = 0; i < rows; i++) {
            int64_t noise = nrand48(seed);
            values[i] = trial % 3 == 0  ? extremes[noise % 6]
                        : noise % 7 < 1 ? BLOCK_MISSING
                        : trial % 3 < 2 ? 4096 * (noise % 100 - 50) + 7
                                        : 100000 * (int64_t)i + noise % 3;
        }
        round_trip(rows);
    }
}

static void regular_series_take_little_room(void **state)
{
    unsigned short seed[3] = {1, 2, 3};

    (void)state;
    for (size_t i = 0; i < BLOCK_MAX_ROWS; i++)
        values[i] = 123456789 * (int64_t)i;
    assert_in_range(round_trip(BLOCK_MAX_ROWS), 1, 64);
    for (size_t i = 1; i < BLOCK_MAX_ROWS; i++)
        values[i] = values[i - 1] + 10000000 * (500 + nrand48(seed) % 16);
    assert_in_range(round_trip(BLOCK_MAX_ROWS), 1, BLOCK_MAX_ROWS);
}

static void the_layout_stays_as_documented(void **state)
{
    static const uint8_t expected[] = {
        0,    3,                          /* not packed, three rows */
        2,    0,    0xd0, 0x86, 3, 2,  0, /* second order, from 0, in 50000s: +1, no change */
        0xac, 0x02, 1,    5,    9, 12, 2, /* channel 300, rows 0 and 2, from -5, in 12s: +1 */
    };

    (void)state;
    memcpy(values, (int64_t[]){-5, BLOCK_MISSING, 7}, 3 * sizeof(*values));
    struct buffer block = encode(3);
    assert_int_equal(block.length, sizeof(expected));
    assert_memory_equal(block.data, expected, sizeof(expected));
    buffer_release(&block);
}

static void cut_blocks_are_refused_and_damaged_ones_stay_in_bounds(void **state)
{
    int64_t read_times_us[BLOCK_MAX_ROWS], read_values[BLOCK_MAX_ROWS];

    (void)state;
    for (size_t rows = 20; rows <= 500; rows += 480) {
        for (size_t i = 0; i < rows; i++)
            values[i] = i % 9 ? (int64_t)(i * i % 101) : BLOCK_MISSING;
        struct buffer block = encode(rows);
        assert_int_equal(block.data[0], rows > 20);
        for (size_t at = 0; at < block.length; at++) {
            assert_int_equal(decode(block.data, at, read_times_us, read_values), -1);
            for (int bit = 0; bit < 8; bit++) {
                block.data[at] ^= (char)(1 << bit);
                assert_true(decode(block.data, block.length, read_times_us, read_values) <=
                            BLOCK_MAX_ROWS);
                block.data[at] ^= (char)(1 << bit);
            }
        }
        buffer_release(&block);
    }
}

static void absurd_sizes_are_refused(void **state)
{
    static const uint8_t many_rows[] = {0, 0xff, 0xff, 0xff, 0x7f, 0, 0};
    static const uint8_t terabyte[] = {1, 0x28, 0xb5, 0x2f, 0xfd, 0xe0, 0, 0, 0, 0, 0, 1, 0, 0};

    (void)state;
    assert_int_equal(decode(many_rows, sizeof(many_rows), times_us, values), -1);
    assert_int_equal(decode(terabyte, sizeof(terabyte), times_us, values), -1);
}

static void values_are_rounded_to_the_quantum(void **state)
{
    (void)state;
    assert_int_equal(block_quantize(0.126, 0.01), 13);
    assert_int_equal(block_quantize(-6000, 4096), -1);
    assert_int_equal(block_quantize(NAN, 1), BLOCK_MISSING);
    assert_int_equal(block_quantize(1e30, 1), BLOCK_MISSING);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_values_come_back),
        cmocka_unit_test(regular_series_take_little_room),
        cmocka_unit_test(the_layout_stays_as_documented),
        cmocka_unit_test(cut_blocks_are_refused_and_damaged_ones_stay_in_bounds),
        cmocka_unit_test(absurd_sizes_are_refused),
        cmocka_unit_test(values_are_rounded_to_the_quantum),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
