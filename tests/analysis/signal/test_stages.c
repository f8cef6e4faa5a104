#include <float.h>

#include "analysis/signal/stages.h"
#include "base/array.h"
#include "sketch.h"

/* `patterns` has a letter for each stage: steady, periodic or bursty. */
static void expect(const struct signal *signals, size_t signal_count, const char *patterns,
                   const size_t *boundaries, double tolerance)
{
    struct segment *segments = NULL;
    size_t count = 0;
    assert_int_equal(stages_find(signals, signal_count, &segments, &count), 0);
    char found[64] = "";
    for (size_t k = 0; k < count && k + 1 < sizeof found; k++) {
        found[k] = "spb"[segments[k].pattern];
        assert_int_equal(segments[k].begin, k ? segments[k - 1].end : 0);
        assert_int_equal(!isnan(segments[k].period_samples), found[k] == 'p');
    }
    assert_string_equal(found, patterns);
    assert_int_equal(segments[count - 1].end, signal_count ? signals[0].length : 0);
    for (size_t k = 1; boundaries && k < count && patterns[k]; k++)
        assert_near((double)segments[k].begin, (double)boundaries[k - 1], tolerance);
    free(segments);
}

static void expect_of(const struct sketch *sketch, const char *patterns, const size_t *boundaries)
{
    struct signal signal = signal_of(sketch, 0);
    expect(&signal, 1, patterns, boundaries, 2);
}

static void signals_with_nothing_in_them_are_one_stage(void **state)
{
    (void)state;
    expect(NULL, 0, "s", NULL, 0);
    const double levels[] = {0, 7, NAN, INFINITY, DBL_MAX};
    for (size_t k = 0; k < ARRAY_LENGTH(levels); k++) {
        struct sketch sketch = {0};
        for (; sketch.length < 60; sketch.values[sketch.length++] = levels[k])
            expect_of(&sketch, "s", NULL);
    }
}

static void ten_samples_show_a_step_of_any_size(void **state)
{
    (void)state;
    const double sizes[] = {1e-300, 1, DBL_MAX};
    for (size_t k = 0; k < ARRAY_LENGTH(sizes); k++) {
        struct sketch sketch = {0};
        draw_level(&sketch, 4, -sizes[k]);
        draw_level(&sketch, 6, sizes[k]);
        struct signal signal = signal_of(&sketch, 0);
        expect(&signal, 1, "ss", (size_t[]){4}, 0);
    }
}

static void steps_show_through_autocorrelated_noise_and_gaps(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_level(&sketch, 400, 20);
    draw_level(&sketch, 900, 60);
    draw_level(&sketch, 500, 40);
    add_noise(&sketch, 2, 0.9);
    for (size_t i = 0; i < sketch.length; i++) {
        if ((i > 600 && i < 900) || drand48() < 0.1)
            sketch.values[i] = NAN;
    }
    expect_of(&sketch, "sss", (size_t[]){400, 1300});
}

static void a_negligible_step_is_no_stage(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_level(&sketch, 200, 98);
    draw_level(&sketch, 200, 99.5);
    add_noise(&sketch, 0.4, 0);
    expect_of(&sketch, "ss", (size_t[]){200});
    struct signal signal = signal_of(&sketch, 3);
    expect(&signal, 1, "s", NULL, 0);
}

static void checkpoints_are_one_stage_between_two_others(void **state)
{
    (void)state;
    const size_t widths[] = {1, 2, 15}, cycles[] = {5, 60};
    for (size_t k = 0; k < ARRAY_LENGTH(widths) * ARRAY_LENGTH(cycles); k++) {
        struct sketch sketch = {0};
        draw_level(&sketch, 100, 55);
        draw_cycles(&sketch, cycles[k % 2], 50, widths[k / 2], 4, 95, 25);
        size_t end = sketch.length;
        draw_level(&sketch, 100, 3);
        add_noise(&sketch, 1.5, 0);
        expect_of(&sketch, "sps", (size_t[]){100, end});
    }
}

static void three_rounds_are_stages(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_cycles(&sketch, 3, 80, 40, 0, 0, 100);
    add_noise(&sketch, 2, 0);
    expect_of(&sketch, "ssssss", (size_t[]){40, 80, 120, 160, 200});
}

static void leaks_are_one_stage(void **state)
{
    (void)state;
    struct sketch smooth = {0}, stairs = {0};
    draw_ramp(&smooth, 1000, 10, 90);
    add_noise(&smooth, 0.3, 0);
    expect_of(&smooth, "s", NULL);
    for (int step = 0; step < 8; step++)
        draw_level(&stairs, 100, step);
    expect_of(&stairs, "s", NULL);
}

static void irregular_bursts_are_one_stage(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    for (int burst = 0; burst < 40; burst++) {
        draw_level(&sketch, 3 + (size_t)(-50 * log(1 - drand48())), 0);
        draw_level(&sketch, 2 + (size_t)lrand48() % 10, 50 + 100 * drand48());
    }
    expect_of(&sketch, "b", NULL);
}

static void irregular_switching_is_one_stage(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_level(&sketch, 300, 40);
    for (int stay = 0; stay < 30; stay++)
        draw_level(&sketch, 5 + (size_t)(-60 * log(1 - drand48())), stay % 2 ? 5 : 95);
    add_noise(&sketch, 2, 0);
    expect_of(&sketch, "sb", NULL);
}

static void an_uneven_staircase_is_one_stage(void **state)
{
    (void)state;
    const size_t treads[] = {80, 10, 200, 30, 120, 15, 60, 250, 40, 90};
    const double levels[] = {0, 1, 5, 6, 8, 12, 13, 16, 17, 21};
    struct sketch sketch = {0};
    for (size_t k = 0; k < ARRAY_LENGTH(treads); k++)
        draw_level(&sketch, treads[k], levels[k]);
    expect_of(&sketch, "s", NULL);
}

static void short_smooth_noise_is_seldom_cut(void **state)
{
    (void)state;
    size_t cut = 0;
    for (int round = 0; round < 200; round++) {
        struct sketch sketch = {0};
        draw_level(&sketch, 100, 50);
        add_noise(&sketch, 2, 0.9);
        struct signal signal = signal_of(&sketch, 0);
        struct segment *segments = NULL;
        size_t count = 0;
        assert_int_equal(stages_find(&signal, 1, &segments, &count), 0);
        cut += count > 1;
        free(segments);
    }
    assert_in_range(cut, 0, 8);
}

static void a_brief_distinct_stage_is_kept_and_transients_are_not(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_level(&sketch, 3, 900);
    draw_level(&sketch, 497, 90);
    draw_level(&sketch, 10, 10);
    draw_level(&sketch, 488, 90);
    draw_level(&sketch, 2, 0);
    add_noise(&sketch, 2, 0);
    expect_of(&sketch, "sss", (size_t[]){500, 510});
}

static void a_change_of_noise_alone_is_a_boundary(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    for (size_t i = 0; i < 1000; i++)
        draw_level(&sketch, 1, 50 + gaussian() * (i < 600 ? 1 : 6));
    struct signal signal = signal_of(&sketch, 0);
    expect(&signal, 1, "ss", (size_t[]){600}, 10);
}

static void heavy_tailed_rates_neither_shatter_a_job_nor_hide_a_step(void **state)
{
    (void)state;
    static struct sketch sketches[20];
    struct signal signals[ARRAY_LENGTH(sketches)];
    for (size_t s = 0; s < ARRAY_LENGTH(sketches); s++) {
        for (size_t i = 0; i < 400; i++) {
            double rate = drand48() < 0.01 * (double)s ? exp(2 * gaussian()) : 0;
            draw_level(&sketches[s], 1, s > 0 ? rate : gaussian() + (i < 150 ? 50 : 60));
        }
        signals[s] = signal_of(&sketches[s], 0);
    }
    struct segment *segments = NULL;
    size_t count = 0;
    assert_int_equal(stages_find(signals, ARRAY_LENGTH(signals), &segments, &count), 0);
    assert_int_equal(count, 2);
    assert_near((double)segments[1].begin, 150, 1);
    free(segments);
}

static void a_long_job_is_cut_at_the_very_sample(void **state)
{
    (void)state;
    enum {
        LENGTH = 2000000,
        STEP = 1234567
    };
    double *values = calloc(LENGTH, sizeof *values);
    assert_non_null(values);
    for (size_t i = 0; values && i < LENGTH; i++)
        values[i] = drand48() + (i < STEP ? 0 : 3);
    expect(&(struct signal){values, LENGTH, 0}, 1, "ss", (size_t[]){STEP}, 0);
    free(values);
}

/* Under the sanitizers, this is what finds a read past the end. */
static void any_mix_of_pieces_gives_segments_that_cover_it(void **state)
{
    (void)state;
    for (int round = 0; round < 400; round++) {
        struct sketch sketch = {0};
        for (long piece = lrand48() % 6; piece >= 0; piece--) {
            size_t period = 3 + (size_t)lrand48() % 30;
            double level = drand48() < 0.15 ? NAN : 100 * drand48();
            if (drand48() < 0.5)
                draw_ramp(&sketch, (size_t)lrand48() % 200, level, 100 * drand48());
            else
                draw_cycles(&sketch, (size_t)lrand48() % 20, period,
                            1 + (size_t)lrand48() % (period / 2), (size_t)lrand48() % (period / 2),
                            level, 100 * drand48());
        }
        add_noise(&sketch, round % 3 * 3, drand48());
        struct signal signal = signal_of(&sketch, 0);
        struct segment *segments = NULL;
        size_t count = 0;
        assert_int_equal(stages_find(&signal, 1, &segments, &count), 0);
        for (size_t k = 0; k < count; k++) {
            assert_int_equal(segments[k].begin, k ? segments[k - 1].end : 0);
            assert_true(segments[k].end > segments[k].begin || sketch.length == 0);
        }
        assert_int_equal(segments[count - 1].end, sketch.length);
        free(segments);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(signals_with_nothing_in_them_are_one_stage),
        SEEDED_TEST(ten_samples_show_a_step_of_any_size),
        SEEDED_TEST(steps_show_through_autocorrelated_noise_and_gaps),
        SEEDED_TEST(a_negligible_step_is_no_stage),
        SEEDED_TEST(checkpoints_are_one_stage_between_two_others),
        SEEDED_TEST(three_rounds_are_stages),
        SEEDED_TEST(leaks_are_one_stage),
        SEEDED_TEST(irregular_bursts_are_one_stage),
        SEEDED_TEST(irregular_switching_is_one_stage),
        SEEDED_TEST(an_uneven_staircase_is_one_stage),
        SEEDED_TEST(short_smooth_noise_is_seldom_cut),
        SEEDED_TEST(a_brief_distinct_stage_is_kept_and_transients_are_not),
        SEEDED_TEST(a_change_of_noise_alone_is_a_boundary),
        SEEDED_TEST(heavy_tailed_rates_neither_shatter_a_job_nor_hide_a_step),
        SEEDED_TEST(a_long_job_is_cut_at_the_very_sample),
        SEEDED_TEST(any_mix_of_pieces_gives_segments_that_cover_it),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
