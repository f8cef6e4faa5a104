#include <stdlib.h>

#include "model/grid.h"
#include "store/sketch.h"
#include "unit.h"

static struct series_totals totals_of(const struct job *job)
{
    struct grid grid = {.step_s = job->duration_s, .length = 1};
    struct series_totals totals;
    struct error error;
    double mean;

    assert_int_equal(grid_resample(&grid, job->nodes[0]->series[0], &mean, &totals, &error), 0);
    return totals;
}

/* Uneven samples of any kind, with gaps and with values that are impossible. */
static struct job *make_job(unsigned short seed[3])
{
    struct job *job = job_create();
    struct series *series = job_series(job, job_node(job, "n1"), "memory_used", NULL);
    double time_s = 0, total = 0;

    series->kind = (enum series_kind)(nrand48(seed) % 3);
    for (long count = 2 + nrand48(seed) % 5000; count--;) {
        double value = erand48(seed) < 0.01 ? NAN : erand48(seed) * 1e9 - 1e7;
        time_s += 0.01 + erand48(seed) * 10;
        total += fmax(value, 0);
        assert_int_equal(
            series_append(series, time_s, series->kind == SERIES_COUNTER ? total : value), 0);
    }
    job->duration_s = time_s * 0.9;
    return job;
}

static struct job *thin(const struct job *job, enum sketch_detail detail)
{
    struct buffer sketch = {0};
    struct error error;

    assert_int_equal(sketch_write(job, detail, &sketch, &error), 0);
    struct job *read = sketch_read(bytes_of(&sketch), &error);
    assert_non_null(read);
    buffer_release(&sketch);
    return read;
}

static void thinning_keeps_means_extremes_and_gaps(void **state)
{
    unsigned short seed[3] = {1, 2, 3};

    (void)state;
    for (int round = 0; round < 200; round++) {
        struct job *job = make_job(seed), *full = thin(job, SKETCH_FULL);
        struct job *lasting = thin(full, SKETCH_LASTING);
        struct series_totals before = totals_of(job), after = totals_of(lasting);
        assert_near(after.covered_s, before.covered_s, 0.01);
        assert_near(after.integral, before.integral, before.integral * 1e-3);
        assert_near(after.lowest, before.lowest, 0);
        assert_near(after.highest, before.highest, 0);
        assert_int_equal(after.dropped, before.dropped);
        assert_in_range(after.samples, 1, 750);
        job_destroy(job);
        job_destroy(full);
        job_destroy(lasting);
    }
}

static void a_cut_sketch_is_refused(void **state)
{
    unsigned short seed[3] = {4, 5, 6};
    struct job *job = make_job(seed);
    struct buffer sketch = {0};
    struct error error;

    (void)state;
    assert_int_equal(sketch_write(job, SKETCH_LASTING, &sketch, &error), 0);
    for (struct bytes cut = bytes_of(&sketch); cut.length-- > 0;)
        assert_null(sketch_read(cut, &error));
    buffer_release(&sketch);
    job_destroy(job);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thinning_keeps_means_extremes_and_gaps),
        cmocka_unit_test(a_cut_sketch_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
