/* A job that is no Darshan log, written as one and read back. */
#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "formats/darshan/encode.h"
#include "formats/darshan/printer.h"
#include "formats/darshan/visit.h"

/* Both what a job is made of, and what is read back. */
struct contents {
    struct io_file files[8];
    struct io_operation operations[8];
    size_t file_count, operation_count;
    const struct io_heat *heat;
    const struct io_stripes *stripes;

    int64_t heat_bytes[200], last_target;
    size_t heat_bins, stripes_count;
};

static int give_cb(void *source, const struct io_visitor *visitor, struct error *error)
{
    const struct contents *given = source;
    int status = 0;

    for (size_t i = 0; visitor->file && i < given->file_count; i++)
        status |= visitor->file(visitor->context, &given->files[i], error);
    for (size_t i = 0; visitor->operation && i < given->operation_count; i++)
        status |= visitor->operation(visitor->context, &given->operations[i], error);
    if (visitor->heat && given->heat)
        status |= visitor->heat(visitor->context, given->heat, error);
    for (int i = 0; visitor->stripes && given->stripes && i < 2; i++)
        status |= visitor->stripes(visitor->context, given->stripes, error);
    return status;
}

static int take_file_cb(void *context, const struct io_file *file, struct error *error)
{
    struct contents *taken = context;

    (void)error;
    taken->files[taken->file_count++] = *file;
    return 0;
}

static int take_operation_cb(void *context, const struct io_operation *call, struct error *error)
{
    struct contents *taken = context;

    (void)error;
    taken->operations[taken->operation_count++] = *call;
    return 0;
}

static int take_heat_cb(void *context, const struct io_heat *heat, struct error *error)
{
    struct contents *taken = context;

    (void)error;
    assert_near(heat->bin_s, 0.8, 1e-12);
    taken->heat_bins = heat->bin_count;
    memcpy(taken->heat_bytes, heat->written_bytes, heat->bin_count * sizeof(int64_t));
    return 0;
}

static int take_stripes_cb(void *context, const struct io_stripes *stripes, struct error *error)
{
    struct contents *taken = context;

    (void)error;
    taken->stripes_count++;
    taken->last_target = stripes->targets[stripes->target_count - 1];
    return 0;
}

static struct darshan_log *round_trip(struct contents *given, struct job_io io, bool reduce,
                                      struct contents *taken)
{
    struct job job = {.id = "81_3", .user = "501", .command = "a\nb", .duration_s = 100, .io = io};
    struct io_visitor visitor = {take_file_cb, take_operation_cb, take_heat_cb, take_stripes_cb,
                                 taken};
    struct buffer bytes = {0};
    struct error error;

    job.io.visit = give_cb;
    job.io.source = given;
    assert_int_equal(darshan_encode(&job, reduce, &bytes, &error), 0);
    struct darshan_log *log = darshan_log_parse(&bytes, &error);
    assert_non_null(log);
    assert_int_equal(darshan_visit(log, &visitor, &error), 0);
    return log;
}

static struct io_file *add_file(struct contents *given, const char *path, int32_t rank, int32_t pid,
                                int64_t written_bytes)
{
    struct io_file *file = &given->files[given->file_count++];

    *file = (struct io_file){.path = path, .process = {rank, pid, "n01"}};
    file->counters[POSIX_WRITES] = 1;
    file->counters[POSIX_BYTES_WRITTEN] = written_bytes;
    return file;
}

static void ids_are_darshans(void **state)
{
    (void)state;
    assert_true(darshan_record_id("heatmap:POSIX") == UINT64_C(16592106915301738621));
    assert_true(darshan_record_id("/tmp/test/mpi-io-test.tmp.dat") ==
                UINT64_C(6331129185542144414));
}

static void processes_outside_mpi_follow_the_ranks(void **state)
{
    static const int32_t expected[] = {3, 2, 1};
    struct contents given = {0}, taken = {0};

    (void)state;
    add_file(&given, "/a", IO_NO_RANK, 30, 1);
    add_file(&given, "/a", IO_NO_RANK, 20, 2);
    add_file(&given, "/a", IO_NO_RANK, 50, 1); /* before MPI_Init */
    add_file(&given, "/a", 1, 50, 2);
    struct darshan_log *log = round_trip(&given, (struct job_io){.ranks = 2}, true, &taken);
    assert_int_equal(log->job.ranks, 4);
    assert_int_equal(log->job.id, 81);
    assert_int_equal(log->job.uid, 501);
    assert_string_equal(log->command, "a b");
    assert_int_equal(taken.file_count, 3);
    for (size_t i = 0; i < ARRAY_LENGTH(expected); i++) {
        assert_int_equal(taken.files[i].process.rank, expected[i]);
        assert_int_equal(taken.files[i].counters[POSIX_BYTES_WRITTEN], i + 1);
    }
    darshan_log_destroy(log);
}

static void records_of_one_process_combine_by_meaning(void **state)
{
    static const struct {
        enum posix_counter counter;
        int64_t first, second, combined;
    } counters[] = {
        {POSIX_OPENS, 2, 3, 5},          {POSIX_MMAPS, -1, -1, -1},
        {POSIX_MODE, 0, 0644, 0644},     {POSIX_FILE_ALIGNMENT, 4096, 4096, 4096},
        {POSIX_MAX_BYTE_READ, 9, 5, 9},  {POSIX_MAX_WRITE_TIME_SIZE, 70, 7, 7},
        {POSIX_ACCESS1_ACCESS, 8, 4, 4}, {POSIX_ACCESS1_COUNT, 5, 4, 7},
        {POSIX_ACCESS2_ACCESS, 4, 0, 8}, {POSIX_ACCESS2_COUNT, 3, 0, 5},
    };
    static const struct {
        enum posix_timer timer;
        double first, second, combined;
    } timers[] = {
        {POSIX_F_OPEN_START_TIMESTAMP, 5, 2, 2}, {POSIX_F_READ_START_TIMESTAMP, 3, 0, 3},
        {POSIX_F_CLOSE_END_TIMESTAMP, 9, 4, 9},  {POSIX_F_WRITE_TIME, 1, 2, 3},
        {POSIX_F_MAX_WRITE_TIME, 1, 2, 2},
    };
    struct contents given = {0}, taken = {0};
    struct io_file *first = add_file(&given, "/a", IO_NO_RANK, 7, 0);
    struct io_file *second = add_file(&given, "/a", IO_NO_RANK, 7, 0);

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++) {
        first->counters[counters[i].counter] = counters[i].first;
        second->counters[counters[i].counter] = counters[i].second;
    }
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++) {
        first->timers[timers[i].timer] = timers[i].first;
        second->timers[timers[i].timer] = timers[i].second;
    }
    darshan_log_destroy(round_trip(&given, (struct job_io){0}, true, &taken));
    assert_int_equal(taken.file_count, 1);
    assert_int_equal(taken.files[0].process.rank, 0);
    for (size_t i = 0; i < ARRAY_LENGTH(counters); i++)
        assert_int_equal(taken.files[0].counters[counters[i].counter], counters[i].combined);
    for (size_t i = 0; i < ARRAY_LENGTH(timers); i++)
        assert_near(taken.files[0].timers[timers[i].timer], timers[i].combined, 0);
}

static void a_trace_keeps_its_reads_and_writes_in_order(void **state)
{
    static const enum io_call calls[] = {IO_READ, IO_WRITE, IO_OPEN, IO_WRITE};
    struct contents given = {0}, taken = {0};

    (void)state;
    add_file(&given, "/a", IO_NO_RANK, 7, 0)->counters[POSIX_READS] = 9;
    for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
        given.operations[given.operation_count++] =
            (struct io_operation){.call = calls[i],
                                  .path = "/a",
                                  .process = given.files[0].process,
                                  .offset = (int64_t)i,
                                  .start_s = 9 - (double)i,
                                  .end_s = 10};
    struct darshan_log *log =
        round_trip(&given, (struct job_io){.traced = true, .truncated = true}, false, &taken);
    assert_int_equal(taken.operation_count, 3);
    assert_int_equal(taken.operations[0].offset, 3);
    assert_int_equal(taken.operations[1].offset, 1);
    assert_int_equal(taken.operations[2].call, IO_READ);
    assert_int_equal(log->slots[DARSHAN_DXT_POSIX].version, 1);
    assert_true(log->slots[DARSHAN_DXT_POSIX].partial);
    darshan_log_destroy(log);
}

static void heat_is_rebinned_without_loss_and_layouts_come_once(void **state)
{
    struct io_mount mounts[] = {{"/", "ext4"}, {"/scratch", "lustre"}, {"/unused", "nfs"}};
    struct io_heat heat = {.start_s = 1,
                           .bin_s = 49.9,
                           .bin_count = 3,
                           .read_bytes = (int64_t[]){0, 0, 0},
                           .written_bytes = (int64_t[]){1000003, 0, 11}};
    struct io_stripes stripes = {"/scratch/a", 1024, 0, -1, 2, (int64_t[]){4, 9}};
    struct contents given = {.heat = &heat, .stripes = &stripes}, taken = {0};
    int64_t early_bytes = 0;

    (void)state;
    struct darshan_log *log =
        round_trip(&given, (struct job_io){.mounts = mounts, .mount_count = 3}, false, &taken);
    assert_int_equal(taken.heat_bins, 125);
    for (size_t i = 1; i < 64; i++)
        early_bytes += taken.heat_bytes[i];
    assert_int_equal(early_bytes, 1000003);
    assert_int_equal(taken.heat_bytes[124], 11);
    assert_int_equal(taken.stripes_count, 1);
    assert_int_equal(taken.last_target, 9);
    assert_int_equal(log->mount_count, 1);
    assert_string_equal(log->mounts[0].type, "lustre");
    darshan_log_destroy(log);
}

static void decimals_are_those_of_printf(void **state)
{
    struct buffer ours = {0};
    unsigned short seed[3] = {1};
    char theirs[400];

    (void)state;
    for (int i = 0; i < 200000; i++) {
        double any = (erand48(seed) - 0.5) * pow(10, i % 24 - 9), near_tie = (i + 0.5) / 1e6;
        double value = i % 3 ? any : i % 2 ? near_tie : i / 128.0;
        buffer_clear(&ours);
        printer_add_fixed(&ours, value, 12, 6);
        snprintf(theirs, sizeof(theirs), "%12.6f", value);
        assert_string_equal(ours.data, theirs);
    }
    buffer_release(&ours);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ids_are_darshans),
        cmocka_unit_test(processes_outside_mpi_follow_the_ranks),
        cmocka_unit_test(records_of_one_process_combine_by_meaning),
        cmocka_unit_test(a_trace_keeps_its_reads_and_writes_in_order),
        cmocka_unit_test(heat_is_rebinned_without_loss_and_layouts_come_once),
        cmocka_unit_test(decimals_are_those_of_printf),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
