#include "unit.h"

#include "record/crew.h"
#include "record/file_sum.h"
#include "record/heat.h"

static void records_add_up_by_the_meaning_of_each_counter(void **state)
{
    struct io_file sum = {.counters = {[POSIX_WRITES] = 3,
                                       [POSIX_MAX_BYTE_WRITTEN] = 99,
                                       [POSIX_MMAPS] = -1,
                                       [POSIX_FILE_ALIGNMENT] = 4096,
                                       [POSIX_MAX_WRITE_TIME_SIZE] = 10,
                                       [POSIX_ACCESS1_ACCESS] = 10,
                                       [POSIX_ACCESS1_COUNT] = 3},
                          .timers = {[POSIX_F_WRITE_START_TIMESTAMP] = 2,
                                     [POSIX_F_WRITE_END_TIMESTAMP] = 3,
                                     [POSIX_F_WRITE_TIME] = 0.5,
                                     [POSIX_F_MAX_WRITE_TIME] = 0.25}};
    const struct io_file other = {.counters = {[POSIX_WRITES] = 6,
                                               [POSIX_MAX_BYTE_WRITTEN] = 50,
                                               [POSIX_MMAPS] = -1,
                                               [POSIX_FILE_ALIGNMENT] = 4096,
                                               [POSIX_MAX_WRITE_TIME_SIZE] = 20,
                                               [POSIX_ACCESS1_ACCESS] = 20,
                                               [POSIX_ACCESS1_COUNT] = 4,
                                               [POSIX_ACCESS2_ACCESS] = 10,
                                               [POSIX_ACCESS2_COUNT] = 2},
                                  .timers = {[POSIX_F_WRITE_START_TIMESTAMP] = 1,
                                             [POSIX_F_WRITE_END_TIMESTAMP] = 2,
                                             [POSIX_F_READ_START_TIMESTAMP] = 7,
                                             [POSIX_F_WRITE_TIME] = 1,
                                             [POSIX_F_MAX_WRITE_TIME] = 0.5}};
    const struct io_file expected = {.counters = {[POSIX_WRITES] = 9,
                                                  [POSIX_MAX_BYTE_WRITTEN] = 99,
                                                  [POSIX_MMAPS] = -1,
                                                  [POSIX_FILE_ALIGNMENT] = 4096,
                                                  [POSIX_MAX_WRITE_TIME_SIZE] = 20,
                                                  [POSIX_ACCESS1_ACCESS] = 10,
                                                  [POSIX_ACCESS1_COUNT] = 5,
                                                  [POSIX_ACCESS2_ACCESS] = 20,
                                                  [POSIX_ACCESS2_COUNT] = 4},
                                     .timers = {[POSIX_F_WRITE_START_TIMESTAMP] = 1,
                                                [POSIX_F_WRITE_END_TIMESTAMP] = 3,
                                                [POSIX_F_READ_START_TIMESTAMP] = 7,
                                                [POSIX_F_WRITE_TIME] = 1.5,
                                                [POSIX_F_MAX_WRITE_TIME] = 0.5}};

    (void)state;
    file_sum_add(&sum, &other);
    assert_memory_equal(sum.counters, expected.counters, sizeof(sum.counters));
    assert_memory_equal(sum.timers, expected.timers, sizeof(sum.timers));
}

static void heat_loses_no_byte_as_its_bins_widen(void **state)
{
    struct heat heat = {0};
    int64_t total = 0;

    (void)state;
    for (int second = 0; second < 1000; second++)
        heat_add(&heat, second, second + 1, 0, 1001);
    for (size_t bin = 0; bin < heat.bin_count; bin++)
        total += heat.written_bytes[bin];
    assert_int_equal(total, 1001000);
    assert_near(heat.bin_s, 6.4, 1e-9);
    assert_near((double)heat.written_bytes[100], 6406, 2);
}

/* A minute, in which some threads take turns at I/O, others compute, and one more mostly waits. */
static double count_crew(int bursty, int computing)
{
    struct crew crew = {0};
    double io_s[8] = {0}, count = 0;

    for (int step = 1; step <= 600; step++) {
        for (int i = 0; i < bursty; i++) {
            crew_note_cpu(&crew, i, 0);
            crew_note_io(&crew, i, io_s[i] += (step + i) % 10 < 3 ? 0.1 : 0);
        }
        for (int i = 0; i < computing; i++)
            crew_note_cpu(&crew, 10 + i, step * 0.1);
        crew_note_cpu(&crew, 99, step * 0.001);
        crew_note_io(&crew, 99, 0.01);
        count = crew_count(&crew, 0.1);
    }
    crew_release(&crew);
    return count;
}

static void the_crew_is_those_who_work(void **state)
{
    (void)state;
    assert_near(count_crew(1, 0), 1, 0.01);
    assert_near(count_crew(8, 0), 8, 0.01);
    assert_near(count_crew(1, 3), 4, 0.01);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(records_add_up_by_the_meaning_of_each_counter),
        cmocka_unit_test(heat_loses_no_byte_as_its_bins_widen),
        cmocka_unit_test(the_crew_is_those_who_work),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
