#include "unit.h"

#include <stdlib.h>
#include <string.h>

#include "fixture.h"
#include "store/io_writer.h"
#include "store/store.h"

enum {
    OPERATIONS = 1500
};

static struct error error;

struct seen {
    int files, heats, operations, wrong;
};

static struct io_file make_file(const char *path, int64_t writes)
{
    return (struct io_file){
        .module = IO_POSIX,
        .path = path,
        .process = {.rank = writes % 2 ? 3 : IO_NO_RANK, .pid = 77},
        .counters =
            {[POSIX_WRITES] = writes, [POSIX_MMAPS] = -1, [POSIX_BYTES_WRITTEN] = 1LL << 50},
        .timers = {[POSIX_F_WRITE_START_TIMESTAMP] = 1.5, [POSIX_F_WRITE_TIME] = 0.25},
        .has_own = true,
        .own_counters = {[SONDE_UNLINKS] = 2},
        .own_timers = {[SONDE_F_SYNC_TIME] = 0.125},
    };
}

static struct io_operation make_operation(int64_t number)
{
    return (struct io_operation){.module = IO_STDIO,
                                 .call = number % 2 ? IO_READ : IO_WRITE,
                                 .path = number % 3 ? "/a" : "/b",
                                 .process = {3, 77, NULL},
                                 .thread = 78,
                                 .offset = number * 100,
                                 .bytes = number % 5 - 1,
                                 .start_s = (double)number / 1000,
                                 .end_s = (double)number / 1000 + 1e-6};
}

static void write_part(const char *node, int delay_s, int64_t trace_limit_bytes)
{
    struct part_header header = fixture_header(node, delay_s == 0, delay_s);
    struct part_writer *part = fixture_begin(&header);
    struct io_writer *writer = io_writer_create(part, trace_limit_bytes);
    const struct io_status status = {.probed = true, .traced = true, .ranks = 4};
    const struct io_file early = make_file("/a", 1), late = make_file("/a", 5),
                         other = make_file("/b", 6);
    const int64_t bins[] = {0, 7, 0};

    io_writer_add_mount(writer, &(struct io_mount){"/", "lustre"});
    io_writer_add_file(writer, 1, &early);
    io_writer_flush(writer, &status);
    io_writer_add_file(writer, 2, &other);
    io_writer_add_file(writer, 1, &late);
    io_writer_add_heat(writer, 3,
                       &(struct io_heat){IO_POSIX, {3, 77, NULL}, 0, 0.1, 3, bins, bins});
    for (int i = 0; i < OPERATIONS; i++) {
        struct io_operation operation = make_operation(i);
        io_writer_add_operation(writer, &operation);
    }
    io_writer_flush(writer, &status);
    io_writer_destroy(writer);
    fixture_add_samples(part, 0, 10);
    fixture_end(part, 10);
}

static double delay_of(const struct io_process *process)
{
    return process->node && strcmp(process->node, "n2") == 0 ? 2 : 0;
}

static int file_cb(void *context, const struct io_file *file, struct error *failure)
{
    struct io_file expected = make_file(file->path, strcmp(file->path, "/a") ? 6 : 5);
    struct seen *seen = context;

    (void)failure;
    expected.timers[POSIX_F_WRITE_START_TIMESTAMP] += delay_of(&file->process);
    seen->files++;
    seen->wrong += memcmp(file->counters, expected.counters, sizeof(file->counters)) != 0 ||
                   file->own_counters[SONDE_UNLINKS] != 2 ||
                   file->own_timers[SONDE_F_SYNC_TIME] != 0.125 ||
                   file->process.rank != expected.process.rank || file->process.pid != 77;
    for (size_t i = 0; i < POSIX_TIMER_COUNT; i++)
        seen->wrong += fabs(file->timers[i] - expected.timers[i]) > 1e-6;
    return 0;
}

static int heat_cb(void *context, const struct io_heat *heat, struct error *failure)
{
    struct seen *seen = context;

    (void)failure;
    seen->heats++;
    seen->wrong += heat->bin_count != 3 || heat->written_bytes[1] != 7 || heat->bin_s != 0.1 ||
                   fabs(heat->start_s - delay_of(&heat->process)) > 1e-6;
    return 0;
}

static int operation_cb(void *context, const struct io_operation *operation, struct error *failure)
{
    struct seen *seen = context;
    struct io_operation expected = make_operation(seen->operations++ % OPERATIONS);

    (void)failure;
    seen->wrong +=
        operation->module != IO_STDIO || operation->call != expected.call ||
        strcmp(operation->path, expected.path) != 0 || operation->thread != 78 ||
        operation->offset != expected.offset || operation->bytes != expected.bytes ||
        fabs(operation->end_s - operation->start_s - 1e-6) > 1e-9 ||
        fabs(operation->start_s - expected.start_s - delay_of(&operation->process)) > 1e-6;
    return 0;
}

/* Whether the job's I/O could be read. If so, it must be right. */
static bool check(const struct job *job, int nodes, int operations)
{
    struct seen seen = {0};

    if (io_visit(job, &(struct io_visitor){file_cb, operation_cb, heat_cb, NULL, &seen}, &error) <
        0)
        return false;
    assert_int_equal(seen.wrong, 0);
    assert_int_equal(seen.files, 2 * nodes);
    assert_int_equal(seen.heats, nodes);
    assert_int_equal(seen.operations, operations);
    assert_int_equal(job->io.ranks, 4);
    assert_true(job->io.traced);
    assert_string_equal(io_mount_of(&job->io, "/a")->type, "lustre");
    return true;
}

static void check_path(const char *path, int nodes)
{
    struct job *job = fixture_open(path);

    assert_true(check(job, nodes, nodes * OPERATIONS));
    job_destroy(job);
}

static void two_nodes_keep_their_io_on_one_clock(void **state)
{
    (void)state;
    write_part("n1", 0, INT64_MAX);
    write_part("n2", 2, INT64_MAX);
    check_path(PARTS, 2);
    assert_int_equal(fixture_merge(false, &error), 0);
    check_path(RECORD, 2);
}

static void saved_files_still_open(void **state)
{
    char path[4096];

    (void)state;
    assert_non_null(getenv("SONDE_SOURCE"));
    snprintf(path, sizeof(path), "%s/tests/store/format-1/io-record", getenv("SONDE_SOURCE"));
    check_path(path, 1);
    snprintf(path, sizeof(path), "%s/tests/store/format-1/io-part", getenv("SONDE_SOURCE"));
    check_path(path, 1);
}

static void calls_past_the_limit_are_counted(void **state)
{
    (void)state;
    write_part("n1", 0, 10);

    struct job *job = fixture_open(PARTS);
    assert_true(check(job, 1, 0));
    assert_true(fixture_warns(job, "lacks 1500 calls past --trace-limit"));
    job_destroy(job);
}

static void damaged_io_is_never_misread(void **state)
{
    size_t noticed = 0;

    (void)state;
    write_part("n1", 0, INT64_MAX);
    assert_int_equal(fixture_merge(false, &error), 0);

    struct buffer record = fixture_read_file(RECORD);
    for (size_t at = 0; at < record.length; at++) {
        struct job *job;
        if (!record.data[at] || at % 2)
            continue;
        record.data[at] ^= (char)(1 << at / 2 % 8);
        fixture_write_file("copy.sonde", record.data, record.length);
        noticed += store_open("copy.sonde", &job, &error) <= 0 || !check(job, 1, OPERATIONS);
        job_destroy(job);
        record.data[at] ^= (char)(1 << at / 2 % 8);
    }
    assert_true(noticed > 1000);
    buffer_release(&record);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(two_nodes_keep_their_io_on_one_clock),
        store_test(saved_files_still_open),
        store_test(calls_past_the_limit_are_counted),
        store_test(damaged_io_is_never_misread),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
