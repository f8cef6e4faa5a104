#include "unit.h"

#include <string.h>

#include "base/array.h"
#include "model/grid.h"

static int create_job(void **state)
{
    return (*state = job_create()) ? 0 : -1;
}

static int destroy_job(void **state)
{
    job_destroy(*state);
    return 0;
}

/* A sample every second, from 0. */
static struct series *add(struct job *job, const char *name, const char *device,
                          enum series_kind kind, const double *values, size_t count)
{
    struct series *series = job_series(job, job_node(job, "n1"), name, device);

    series->kind = kind;
    for (size_t i = 0; i < count; i++)
        assert_int_equal(series_append(series, (double)i, values[i]), 0);
    return series;
}

#define VALUES(...) (const double[]){__VA_ARGS__}, ARRAY_LENGTH(((const double[]){__VA_ARGS__}))

static struct series_totals assert_bins(const struct job *job, const char *name,
                                        const double *expected, size_t count)
{
    struct series_totals totals;
    struct error error;
    double bins[16];

    assert_int_equal(grid_resample_node(&(struct grid){0, 1, count, false}, job->nodes[0], name,
                                        bins, &totals, &error),
                     1);
    for (size_t i = 0; i < count; i++) {
        if (isnan(expected[i]))
            assert_true(isnan(bins[i]));
        else
            assert_near(bins[i], expected[i], 1e-9);
    }
    return totals;
}

static void a_counter_that_steps_back_or_restarts_makes_no_spike(void **state)
{
    add(*state, "io_read", NULL, SERIES_COUNTER, VALUES(100, 110, 108, 120, 3, 13, NAN, 33));
    assert_bins(*state, "io_read", VALUES(10, 0, 10, NAN, 10, 10, 10));
}

static void cpu_time_that_is_booked_late_is_kept(void **state)
{
    add(*state, "cpu_user", NULL, SERIES_COUNTER, VALUES(0, 0, 250, 250, 250));
    assert_near(assert_bins(*state, "cpu_user", VALUES(0, 100, 100, 50)).integral, 250, 1e-9);
}

static void impossible_values_are_dropped_and_counted(void **state)
{
    add(*state, "power", NULL, SERIES_LEADING, VALUES(200, 5.8e6, -1, INFINITY, NAN, 220));
    struct series_totals totals =
        assert_bins(*state, "power", VALUES(200, NAN, NAN, NAN, NAN, 220));
    assert_int_equal(totals.dropped, 3);
    assert_near(totals.highest, 220, 0);
    assert_near(totals.covered_s, 2, 1e-9);
}

static void a_missing_row_is_a_gap_and_not_a_long_sample(void **state)
{
    struct series *series = add(*state, "load", NULL, SERIES_LEADING, VALUES(1, 2));

    series_append(series, 4, 3);
    series->step_s = 1;
    assert_bins(*state, "load", VALUES(1, 2, NAN, NAN, 3));
}

static void means_are_weighted_by_time(void **state)
{
    struct series *series = add(*state, "load", NULL, SERIES_TRAILING, VALUES(9, 4));

    series_append(series, 1.25, 8);
    series_append(series, 3, 0);
    assert_near(assert_bins(*state, "load", VALUES(4, 2, 0)).integral, 6, 1e-9);
}

static void devices_are_averaged_or_summed_without_dips(void **state)
{
    add(*state, "gpu_util", "0", SERIES_LEADING, VALUES(100, 100));
    add(*state, "gpu_util", "1", SERIES_LEADING, VALUES(0, 50));
    add(*state, "gpu_memory", "0", SERIES_LEADING, VALUES(10, 10));
    add(*state, "gpu_memory", "1", SERIES_LEADING, VALUES(10, NAN));
    assert_bins(*state, "gpu_util", VALUES(50, 75));
    assert_bins(*state, "gpu_memory", VALUES(20, 20));
}

static void the_grid_follows_the_interval_of_most_of_the_job(void **state)
{
    struct job *job = *state;
    struct series *series = add(job, "load", NULL, SERIES_TRAILING, VALUES(1));
    struct error error;
    struct grid grid;

    for (int i = 1; i <= 200; i++)
        series_append(series, i <= 100 ? i * 0.1 : 10 + (i - 100) * 2, 1);
    job->duration_s = 210;
    assert_int_equal(grid_for_job(job, 1000, &grid, &error), 0);
    assert_near(grid.step_s, 2, 1e-9);
    assert_int_equal(grid.length, 105);
    assert_int_equal(grid_for_job(job, 50, &grid, &error), 0);
    assert_near(grid.step_s, 6, 1e-9);
}

static struct job *part_at(double start_unix_s, const char *metric)
{
    struct job *job = job_create();

    job->start_unix_s = start_unix_s;
    job->duration_s = 2;
    add(job, metric, NULL, SERIES_LEADING, VALUES(1, 2));
    return job;
}

static void parts_of_a_job_are_joined_on_one_clock(void **state)
{
    struct job *job = part_at(1001, "load");
    struct error error;

    (void)state;
    assert_int_equal(job_merge(job, part_at(1000, "ipc"), &error), 0);
    assert_near(job->start_unix_s, 1000, 0);
    assert_near(job->duration_s, 3, 0);
    assert_bins(job, "load", VALUES(NAN, 1, 2));
    assert_bins(job, "ipc", VALUES(1, 2, NAN));
    assert_int_equal(job_merge(job, part_at(5000, "power"), &error), -1);
    assert_non_null(strstr(error.text, "not part of the same job"));
    job_destroy(job);
}

static void load_bands_follow_cores_and_sockets(void **state)
{
    static const struct {
        double load;
        const char *band;
    } cases[] = {{0, "nothing to run"}, {10, "partly used"}, {19, "nearly full"},
                 {20, "ideal"},         {29, "contended"},   {31, "heavily contended"}};
    struct node *node = job_node(*state, "n1");

    assert_null(metric_band(METRIC_LOAD, 1, node));
    node->cores = 20;
    node->sockets = 2;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_string_equal(metric_band(METRIC_LOAD, cases[i].load, node), cases[i].band);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, create_job, destroy_job)
    const struct CMUnitTest tests[] = {
        TEST(a_counter_that_steps_back_or_restarts_makes_no_spike),
        TEST(cpu_time_that_is_booked_late_is_kept),
        TEST(impossible_values_are_dropped_and_counted),
        TEST(a_missing_row_is_a_gap_and_not_a_long_sample),
        TEST(means_are_weighted_by_time),
        TEST(devices_are_averaged_or_summed_without_dips),
        TEST(the_grid_follows_the_interval_of_most_of_the_job),
        TEST(parts_of_a_job_are_joined_on_one_clock),
        TEST(load_bands_follow_cores_and_sockets),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
