/* However the same measurements are cut into parts and frames, the record tells the same. */
#include "unit.h"

#include <sys/stat.h>
#include <unistd.h>

#include "fixture.h"
#include "trials.h"

enum {
    NODES = 3,
    MOST_SECONDS = 2500, /* enough for two seals */
};

/* Each holds for the second that ends at its index. */
static struct {
    int seconds;
    double cpu_s[NODES][MOST_SECONDS + 1], memory_bytes[NODES][MOST_SECONDS + 1];
    bool is_certain[NODES][MOST_SECONDS + 1]; /* it was flushed before any tear */
    bool is_torn;
} truth;

static struct error error;

static void draw_truth(void)
{
    truth.seconds = 5 + (int)trial_below(trial_below(3) ? 100 : MOST_SECONDS - 5);
    truth.is_torn = false;
    for (int node = 0; node < NODES; node++) {
        for (int second = 0; second <= truth.seconds; second++) {
            truth.cpu_s[node][second] = (double)trial_below(400) / 100;
            truth.memory_bytes[node][second] = 4096.0 * (double)trial_below(1 << 20);
            truth.is_certain[node][second] = true;
        }
    }
}

/* Names decide the order in which parts are listed. Some parts are there twice, once cut short. */
static void file_away(const char *path, size_t length)
{
    struct buffer part = fixture_read_file(path);
    char name[64];

    assert_int_equal(unlink(path), 0);
    for (int copies = 1 + !trial_below(4); copies--; length = trial_below(length)) {
        snprintf(name, sizeof(name), PARTS "/%llx.part", (unsigned long long)trial_bits());
        fixture_write_file(name, part.data, length);
    }
    buffer_release(&part);
}

static size_t written_bytes(const char *path)
{
    struct stat status;

    assert_int_equal(stat(path, &status), 0);
    return (size_t)status.st_size;
}

static void write_part(int node, int first, int last, bool may_tear)
{
    static size_t flushed_bytes[MOST_SECONDS + 1]; /* that hold each second's sample */
    struct part_header header = fixture_header((char[]){'n', (char)('0' + node), 0}, !node, first);
    struct part_writer *writer = fixture_begin(&header);
    uint64_t rows_per_flush = 1 + trial_below(200);
    double total_s = (double)trial_below(1000);
    char path[64];

    snprintf(path, sizeof(path), "%s", part_writer_path(writer));
    assert_int_equal(part_writer_flush(writer, &error), 0);

    size_t head_bytes = written_bytes(path);
    for (int second = first, unflushed = first; second <= last; second++) {
        total_s += truth.cpu_s[node][second];
        part_writer_add_sample(writer, (second - first) * INT64_C(1000000),
                               (double[]){total_s, truth.memory_bytes[node][second]});
        if (second < last && trial_below(rows_per_flush))
            continue;
        assert_int_equal(part_writer_flush(writer, &error), 0);
        for (size_t bytes = written_bytes(path); unflushed <= second; unflushed++)
            flushed_bytes[unflushed] = bytes;
    }
    fixture_end(writer, 10 * (last - first));

    size_t length = written_bytes(path);
    if (may_tear && trial_below(2)) {
        length = head_bytes + trial_below(length - head_bytes);
        truth.is_torn = true;
    }
    for (int second = first + 1; second <= last; second++)
        truth.is_certain[node][second] = flushed_bytes[second] <= length;
    file_away(path, length);
}

/* The first node leads, and has one part. The others' are written from the last to the first. */
static void write_parts(bool may_tear)
{
    for (int node = NODES; node-- > 0;) {
        for (int last = truth.seconds, first; last > 0; last = first) {
            first = node && trial_below(3) ? (int)trial_below((uint64_t)last) : 0;
            write_part(node, first, last, node && may_tear);
        }
    }
}

static void check_series(const struct series *series, const double *values, double factor,
                         const bool *is_certain)
{
    static struct series_cursor cursor;
    bool is_known[MOST_SECONDS + 1] = {0};
    double integral = 0, covered_s = 0;
    struct span span;
    int status;

    series_cursor_start(&cursor, series);
    while ((status = series_cursor_next(&cursor, &span, &error)) > 0) {
        long second = lround(span.end_s);

        assert_in_range(second, 1, truth.seconds);
        assert_false(is_known[second]);
        assert_near(span.start_s, (double)second - 1, 1e-6);
        assert_near(span.value, values[second] * factor, 1e-6);
        is_known[second] = true;
        integral += values[second] * factor;
        covered_s++;
    }
    assert_int_equal(status, 0);
    for (int second = 1; second <= truth.seconds; second++)
        assert_true(is_known[second] || !is_certain[second]);
    assert_near(series->summary.covered_s, covered_s, 1e-6);
    assert_near(series->summary.integral, integral, 1e-9 * integral);
}

static void check_job(void)
{
    struct job *job = fixture_open(RECORD);

    assert_int_equal(job->node_count, NODES);
    assert_int_equal(job->complete, !truth.is_torn);
    assert_near(job->duration_s, truth.seconds, 1e-6);
    for (int i = 0; i < NODES; i++) {
        const struct node *node = job->nodes[i];

        assert_int_equal(node->name[1], '0' + i);
        check_series(node_series(node, "cpu_user", NULL), truth.cpu_s[i], 25, truth.is_certain[i]);
        check_series(node_series(node, "memory_used", NULL), truth.memory_bytes[i], 1,
                     truth.is_certain[i]);
    }
    job_destroy(job);
}

static void try_split(bool may_tear)
{
    void *folder;

    assert_int_equal(fixture_enter(&folder), 0);
    draw_truth();
    write_parts(may_tear);
    check_job();
    assert_int_equal(fixture_merge(false, &error), 0);
    check_job();
    assert_int_equal(fixture_leave(&folder), 0);
}

static void any_split_gives_the_same_series(void)
{
    try_split(false);
}

static void a_torn_part_loses_only_what_follows_the_tear(void)
{
    try_split(true);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        trial_test(any_split_gives_the_same_series, 30),
        trial_test(a_torn_part_loses_only_what_follows_the_tear, 50),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
