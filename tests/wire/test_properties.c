/* What must hold for any data: it comes back, and a cut gives a clean prefix or an error. */
#include "unit.h"

#include <string.h>

#include "trials.h"
#include "wire/block.h"
#include "wire/events.h"
#include "wire/frame.h"

static struct block_codec codec;

static void varints_come_back_and_a_cut_one_fails(void)
{
    uint64_t values[20];
    size_t ends[20];
    struct buffer out = {0};

    for (size_t i = 0; i < 20; i++) {
        values[i] = trial_any_size();
        if (i % 2)
            bytes_put_signed(&out, (int64_t)values[i]);
        else
            bytes_put_varint(&out, values[i]);
        ends[i] = out.length;
    }
    for (size_t length = 0; length <= out.length; length++) {
        struct bytes in = {(const uint8_t *)out.data, length, false};

        for (size_t i = 0; i < 20; i++) {
            uint64_t value = i % 2 ? (uint64_t)bytes_take_signed(&in) : bytes_take_varint(&in);
            assert_int_equal(in.failed, ends[i] > length);
            assert_int_equal(value, in.failed ? 0 : values[i]);
        }
    }
    buffer_release(&out);
}

static void cut_frames_give_those_that_are_whole(void)
{
    char noise[400];
    size_t ends[9] = {0};
    uint32_t types[8];
    struct buffer out = {0};
    struct frame frame;

    for (size_t i = 0; i < sizeof(noise); i++)
        noise[i] = (char)trial_below(256);
    for (size_t i = 0; i < 8; i++) {
        types[i] = (uint32_t)trial_any_size();
        frame_put(&out, types[i], (struct bytes){(uint8_t *)noise + i, trial_below(60), false});
        ends[i + 1] = out.length;
    }
    for (size_t length = 0; length <= out.length; length++) {
        struct bytes in = {(const uint8_t *)out.data, length, false};
        size_t count = 0;

        for (; count < 8 && ends[count + 1] <= length; count++) {
            assert_int_equal(frame_take(&in, &frame), FRAME_READ);
            assert_int_equal(frame.type, types[count]);
            assert_int_equal(frame.payload.length + FRAME_HEAD_BYTES,
                             ends[count + 1] - ends[count]);
            assert_memory_equal(frame.payload.data, noise + count, frame.payload.length);
        }
        assert_int_equal(frame_take(&in, &frame), ends[count] == length ? FRAME_NONE : FRAME_TORN);
        assert_true(frame_is_cut_short(in));
    }
    buffer_release(&out);
}

static size_t draw_rows(void)
{
    return trial_below(8) ? 1 + trial_below(70) : BLOCK_MAX_ROWS - trial_below(3);
}

enum {
    COLUMNS = 4
};

struct samples {
    size_t rows;
    int64_t times_us[BLOCK_MAX_ROWS];
    double quanta[COLUMNS], values[COLUMNS][BLOCK_MAX_ROWS];
};

/* Gives the number of columns, each of which is right, or -1. */
static int read_samples(struct bytes block, const struct samples *written)
{
    int64_t times_us[BLOCK_MAX_ROWS], values[BLOCK_MAX_ROWS];
    struct block_reader reader;
    uint64_t channel;
    int count = 0, status;

    if (block_open(&codec, block, &reader, times_us) < 0)
        return -1;
    assert_int_equal(reader.rows, written->rows);
    assert_memory_equal(times_us, written->times_us, reader.rows * sizeof(*times_us));
    for (; (status = block_next_column(&reader, &channel, values)) > 0; count++) {
        double quantum = written->quanta[count];

        assert_int_equal(channel, count);
        for (size_t i = 0; i < reader.rows; i++) {
            double value = written->values[count][i];
            assert_int_equal(values[i] == BLOCK_MISSING, isnan(value) != 0);
            if (!isnan(value))
                assert_near((double)values[i] * quantum, value, quantum / 2 + fabs(value) * 1e-15);
        }
    }
    return status < 0 ? -1 : count;
}

/* Gauges and counters, of any size and precision, with gaps. */
static void draw_column(struct samples *samples, size_t column)
{
    double quantum = samples->quanta[column] = pow(10, (double)trial_below(12) - 6);
    double scale = ldexp(quantum, (int)trial_below(40)), total = 0;
    uint64_t gap_percent = trial_below(3) * trial_below(51);
    bool is_counter = trial_below(2);

    for (size_t i = 0; i < samples->rows; i++) {
        double value = scale * ((double)trial_below(2000001) / 1e6 - (is_counter ? 0 : 1));
        total += value;
        samples->values[column][i] = trial_below(100) < gap_percent ? NAN
                                     : is_counter                   ? total
                                                                    : value;
    }
}

static void samples_come_back_within_half_a_quantum(void)
{
    static struct samples samples;
    int64_t values[BLOCK_MAX_ROWS];
    struct buffer block = {0};

    samples.rows = draw_rows();
    for (size_t i = 0; i < samples.rows; i++)
        samples.times_us[i] = (i ? samples.times_us[i - 1] : 0) + (int64_t)trial_below(2000000);
    block_begin(&codec, samples.times_us, samples.rows);
    for (size_t column = 0; column < COLUMNS; column++) {
        draw_column(&samples, column);
        for (size_t i = 0; i < samples.rows; i++)
            values[i] = block_quantize(samples.values[column][i], samples.quanta[column]);
        block_add_column(&codec, column, values);
    }
    block_end(&codec, &block);
    assert_int_equal(read_samples(bytes_of(&block), &samples), COLUMNS);
    for (struct bytes cut = bytes_of(&block); cut.length--;)
        assert_true(read_samples(cut, &samples) < COLUMNS);
    buffer_release(&block);
}

static bool read_events(struct bytes block, struct events *events)
{
    events->head = events_take_head(&block);
    return !block.failed && events_read_body(events, &codec, block) == 0;
}

static void events_come_back_and_a_cut_block_is_refused(void)
{
    static struct events written, read;
    static int64_t starts_ns[BLOCK_MAX_ROWS], values[BLOCK_MAX_ROWS][EVENT_COLUMN_COUNT];
    static char names[BLOCK_MAX_ROWS][16];
    size_t rows = draw_rows(), name_count = 1 + trial_below(2 * EVENTS_RECENT_NAMES);
    struct buffer block = {0};

    written.head.pid = (int32_t)trial_any_size();
    for (size_t i = 0; i < rows; i++) {
        starts_ns[i] = (int64_t)trial_any_size() / 8;
        for (size_t column = 0; column < EVENT_COLUMN_COUNT; column++)
            values[i][column] = (int64_t)trial_any_size() / (column == EVENT_DURATION_NS ? 8 : 1);
        snprintf(names[i], sizeof(names[i]), "/%u", (unsigned)trial_below(name_count));
        events_add(&written, starts_ns[i], values[i], names[i]);
    }
    events_put(&written, &codec, &block);
    assert_true(read_events(bytes_of(&block), &read));
    assert_int_equal(read.head.count, rows);
    assert_int_equal(read.head.pid, written.head.pid);
    for (size_t i = 0; i < rows; i++) {
        assert_int_equal(read.starts_ns[i], starts_ns[i]);
        assert_true(read.head.first_ns <= starts_ns[i] &&
                    read.head.last_ns >= starts_ns[i] + values[i][EVENT_DURATION_NS]);
        assert_string_equal(events_subject(&read, i), names[i]);
        for (size_t column = 0; column < EVENT_COLUMN_COUNT; column++)
            assert_true(column == EVENT_SUBJECT || read.columns[column][i] == values[i][column]);
    }
    for (int cuts = 0; cuts < 50; cuts++)
        assert_false(read_events(
            (struct bytes){(const uint8_t *)block.data, trial_below(block.length), false}, &read));
    events_release(&written);
    events_release(&read);
    buffer_release(&block);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        trial_test(varints_come_back_and_a_cut_one_fails, 200),
        trial_test(cut_frames_give_those_that_are_whole, 100),
        trial_test(samples_come_back_within_half_a_quantum, 150),
        trial_test(events_come_back_and_a_cut_block_is_refused, 150),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    block_codec_release(&codec);
    return failures;
}
