#include "unit.h"

#include <limits.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fixture.h"
#include "store/store.h"
#include "wire/frame.h"

#define LEAD_PART PARTS "/n1-run-a.part"

static struct error error;

static void write_lead(int last)
{
    struct part_header header = fixture_header("n1", true, 0);

    fixture_write_part(&header, last);
}

static void check_whole(const char *path, int last)
{
    struct job *job = fixture_open(path);

    assert_string_equal(job->id, "81");
    assert_string_equal(job->command, "./app 'a b'");
    assert_null(job->cluster);
    assert_true(job->complete && job->memory_is_default && isnan(job->signal));
    assert_int_equal(job->state, JOB_FAILED);
    assert_near(job->exit_code, 3, 0);
    assert_near(job->start_unix_s, 1700000000, 0);
    assert_near(job->duration_s, last / 10.0, 1e-9);
    assert_string_equal(job->unavailable[METRIC_FLOPS], "no counters");
    assert_int_equal(job->program_count, 1);
    assert_string_equal(job->programs[0].name, "app");
    assert_int_equal(job->warning_count, 0);
    assert_near(job->nodes[0]->cores, 4, 0);
    assert_true(isnan(job->nodes[0]->gpus));
    assert_int_equal(node_series(job->nodes[0], "memory_used", NULL)->scope, SERIES_NODE);
    assert_int_equal(fixture_count_samples(job->nodes[0], &error), last + 1);
    job_destroy(job);
}

static void parts_and_record_give_the_same_job(void **state)
{
    (void)state;
    write_lead(3000);
    check_whole(RECORD, 3000);
    check_whole(PARTS, 3000);
    check_whole(LEAD_PART, 3000);
    assert_int_equal(access(RECORD, F_OK), -1);
    assert_int_equal(fixture_merge(false, &error), 0);
    assert_int_equal(access(PARTS, F_OK), -1);
    check_whole(RECORD, 3000);
}

static void files_of_the_first_format_still_open(void **state)
{
    char path[PATH_MAX];

    (void)state;
    assert_non_null(getenv("SONDE_SOURCE"));
    snprintf(path, sizeof(path), "%s/tests/store/format-1/record", getenv("SONDE_SOURCE"));
    check_whole(path, 300);
    snprintf(path, sizeof(path), "%s/tests/store/format-1/part", getenv("SONDE_SOURCE"));
    check_whole(path, 300);
}

static void summaries_are_plain_sql(void **state)
{
    sqlite3 *sqlite;
    sqlite3_stmt *row;

    (void)state;
    write_lead(100);
    assert_int_equal(fixture_merge(false, &error), 0);
    assert_int_equal(sqlite3_open(RECORD, &sqlite), SQLITE_OK);
    sqlite3_prepare_v2(sqlite, "SELECT avg, covered_s FROM series WHERE name = 'cpu_user'", -1,
                       &row, NULL);
    assert_int_equal(sqlite3_step(row), SQLITE_ROW);
    assert_near(sqlite3_column_double(row, 0), 50, 1e-6);
    assert_near(sqlite3_column_double(row, 1), 10, 1e-6);
    sqlite3_finalize(row);
    sqlite3_close(sqlite);
}

static void a_summary_of_sealed_blocks_is_that_of_their_samples(void **state)
{
    (void)state;
    write_lead(3000);
    assert_int_equal(fixture_merge(false, &error), 0);

    struct job *job = fixture_open(RECORD);
    for (size_t i = 0; i < job->nodes[0]->series_count; i++) {
        const struct series *series = job->nodes[0]->series[i];
        struct series_totals read = {.lowest = INFINITY, .highest = -INFINITY};
        static struct series_cursor cursor;
        struct span span;

        series_cursor_start(&cursor, series);
        while (series_cursor_next(&cursor, &span, &error) > 0) {
            read.integral += span.value * (span.end_s - span.start_s);
            read.covered_s += span.end_s - span.start_s;
            read.lowest = fmin(read.lowest, span.value);
            read.highest = fmax(read.highest, span.value);
        }
        assert_true(series->has_summary && read.covered_s > 250);
        assert_near(series->summary.integral / read.integral, 1, 1e-9);
        assert_near(series->summary.covered_s, read.covered_s, 1e-6);
        assert_near(series->summary.lowest, read.lowest, 1e-6);
        assert_near(series->summary.highest, read.highest, 1e-6);
    }
    job_destroy(job);
}

static void many_nodes_share_one_clock(void **state)
{
    char name[16];

    (void)state;
    for (int i = 300; i >= 1; i--) {
        snprintf(name, sizeof(name), "n%d", i);
        struct part_header header = fixture_header(name, i == 1, (i - 1) % 3);
        fixture_write_part(&header, 20);
    }
    assert_int_equal(fixture_merge(false, &error), 0);
    struct job *job = fixture_open(RECORD);
    assert_int_equal(job->node_count, 300);
    assert_true(job->complete);
    assert_near(job->programs[0].user_s, 450, 1e-9);
    assert_string_equal(job->nodes[11]->name, "n12");
    assert_near(job->nodes[11]->series[0]->offset_s, 2, 1e-6);
    assert_int_equal(fixture_count_samples(job->nodes[299], &error), 21);
    job_destroy(job);
}

static void stray_parts_are_named_and_kept(void **state)
{
    struct part_header other = fixture_header("n2", true, -100);

    (void)state;
    write_lead(20);
    other.run_id[4] = 'b';
    fixture_write_part(&other, 5);
    assert_int_equal(link(LEAD_PART, PARTS "/twin.part"), 0);
    fixture_write_file(PARTS "/junk.part", "junk", 4);
    assert_int_equal(fixture_merge(false, &error), 0);

    struct job *job = fixture_open(RECORD);
    assert_int_equal(job->node_count, 1);
    assert_int_equal(fixture_count_samples(job->nodes[0], &error), 21);
    assert_true(fixture_warns(job, "n2-run-b.part was left out: it is from another run"));
    assert_true(fixture_warns(job, "twin.part") && fixture_warns(job, "junk.part"));
    assert_int_equal(access(PARTS "/n2-run-b.part", F_OK), 0);
    job_destroy(job);
}

static void a_file_is_replaced_only_on_request(void **state)
{
    struct job *job;

    (void)state;
    write_lead(20);
    fixture_write_file(RECORD, "mine", 4);
    assert_int_equal(fixture_merge(false, &error), -1);
    assert_int_equal(store_open(RECORD, &job, &error), 0);
    check_whole(PARTS, 20);
    assert_int_equal(fixture_merge(true, &error), 0);
    check_whole(RECORD, 20);
}

static void another_hosts_part_runs_while_it_is_fresh(void **state)
{
    struct part_header header = fixture_header("n1", true, 0);
    struct part_writer *writer = fixture_begin(&header);

    (void)state;
    fixture_add_samples(writer, 0, 25);
    part_writer_destroy(writer);
    struct buffer part = fixture_read_file(LEAD_PART);
    for (int stale = 0; stale <= 1; stale++) {
        struct job *job = fixture_open(RECORD);
        assert_int_equal(job->state, stale ? JOB_INTERRUPTED : JOB_RUNNING);
        assert_false(job->complete);
        assert_near(job->duration_s, 2, 1e-9);
        job_destroy(job);
        fixture_write_file(LEAD_PART, part.data, part.length);
    }
    buffer_release(&part);
}

static void unknown_frames_are_skipped(void **state)
{
    (void)state;
    write_lead(20);
    struct buffer part = fixture_read_file(LEAD_PART);
    part.length -= FRAME_HEAD_BYTES;
    frame_put(&part, 9999, (struct bytes){(const uint8_t *)"\xff\xff", 2, false});
    frame_put(&part, FRAME_END, (struct bytes){0});
    fixture_write_file(LEAD_PART, part.data, part.length);
    buffer_release(&part);
    check_whole(RECORD, 20);
}

static struct job *record_through_outage(int last)
{
    struct part_header header = fixture_header("n1", true, 0);
    struct part_writer *writer = fixture_begin(&header);
    struct rlimit limit;

    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &limit);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){1001, limit.rlim_max});
    fixture_add_samples(writer, 0, last - 100);
    setrlimit(RLIMIT_FSIZE, &limit);
    assert_false(part_writer_is_whole(writer));
    fixture_add_samples(writer, last - 99, last);
    fixture_end(writer, last);
    return fixture_open(RECORD);
}

static void a_short_outage_loses_nothing(void **state)
{
    (void)state;
    job_destroy(record_through_outage(5000));
    check_whole(RECORD, 5000);
}

static void a_long_outage_is_counted_and_leaves_a_gap(void **state)
{
    static struct series_cursor cursor;
    struct job *job = record_through_outage(250000);
    struct span span;
    double covered_s = 0;

    (void)state;
    assert_true(job->complete && fixture_warns(job, "samples from n1 were lost"));
    double lost = strtod(job->warnings[0], NULL);
    series_cursor_start(&cursor, node_series(job->nodes[0], "memory_used", NULL));
    while (series_cursor_next(&cursor, &span, &error) > 0)
        covered_s += span.end_s - span.start_s;
    assert_true(lost > 1000);
    assert_near(covered_s, (250000 - lost) / 10 * 6 / 7, 0.5);
    job_destroy(job);
}

static void deep_and_odd_paths_work(void **state)
{
    char name[200], path[PATH_MAX];

    (void)state;
    snprintf(name, sizeof(name), "file:a?b#%%41 %0180d", 0);
    for (int depth = 0; depth < 4; depth++)
        assert_int_equal(mkdir(name, 0777) | chdir(name), 0);
    write_lead(20);
    assert_int_equal(fixture_merge(false, &error), 0);
    check_whole(realpath(RECORD, path), 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(parts_and_record_give_the_same_job),
        store_test(files_of_the_first_format_still_open),
        store_test(summaries_are_plain_sql),
        store_test(a_summary_of_sealed_blocks_is_that_of_their_samples),
        store_test(many_nodes_share_one_clock),
        store_test(stray_parts_are_named_and_kept),
        store_test(a_file_is_replaced_only_on_request),
        store_test(another_hosts_part_runs_while_it_is_fresh),
        store_test(unknown_frames_are_skipped),
        store_test(a_short_outage_loses_nothing),
        store_test(a_long_outage_is_counted_and_leaves_a_gap),
        store_test(deep_and_odd_paths_work),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
