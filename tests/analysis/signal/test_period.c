#include "analysis/signal/period.h"
#include "sketch.h"

static struct cycle cycle_of(const struct sketch *sketch)
{
    struct signal signal = signal_of(sketch, 0);
    struct cycle cycle = {0};
    assert_int_equal(period_find(&signal, &cycle), 1);
    return cycle;
}

static void expect_none(const struct sketch *sketch, double negligible)
{
    struct signal signal = signal_of(sketch, negligible);
    struct cycle cycle;
    assert_int_equal(period_find(&signal, &cycle), 0);
}

static void a_square_wave_has_length_duty_and_strength(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_cycles(&sketch, 12, 40, 10, 0, 5, 80);
    add_noise(&sketch, 2, 0);
    struct cycle cycle = cycle_of(&sketch);
    assert_near(cycle.length_samples, 40, 0.1);
    assert_near(cycle.duty, 0.25, 0.02);
    assert_near(cycle.strength, 1, 0.05);
    expect_none(&sketch, 80);
}

static void single_samples_at_an_unsteady_beat_are_a_cycle(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_cycles(&sketch, 10, 100, 1, 12, 0, 1e9);
    assert_near(cycle_of(&sketch).length_samples, 100, 5);
}

static void a_wave_shows_through_noise_trend_and_gaps(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_ramp(&sketch, 5000, 0, 20);
    for (size_t i = 0; i < sketch.length; i++)
        sketch.values[i] += drand48() < 0.1 ? NAN : sin(2 * M_PI * (double)i / 37.5);
    add_noise(&sketch, 1, 0);
    struct cycle cycle = cycle_of(&sketch);
    assert_near(cycle.length_samples, 37.5, 1);
    assert_near(cycle.strength, 1.0 / 3, 0.1);
}

static void a_short_cycle_shows_in_a_long_signal(void **state)
{
    (void)state;
    static double values[300000];
    struct signal signal = {values, sizeof values / sizeof *values, 0};
    for (size_t i = 0; i < signal.length; i++)
        values[i] = sin(2 * M_PI * (double)i / 11) + gaussian();
    struct cycle cycle = {0};
    assert_int_equal(period_find(&signal, &cycle), 1);
    assert_near(cycle.length_samples, 11, 0.3);
}

static void noise_has_no_period(void **state)
{
    (void)state;
    int found = 0;
    for (int round = 0; round < 200; round++) {
        struct sketch sketch = {0};
        draw_level(&sketch, 100 + 10 * (size_t)round, 50);
        add_noise(&sketch, 1, round % 4 * 0.3);
        struct signal signal = signal_of(&sketch, 0);
        struct cycle cycle;
        found += period_find(&signal, &cycle);
    }
    assert_in_range(found, 0, 2);
}

static void three_rounds_and_stairs_have_no_period(void **state)
{
    (void)state;
    struct sketch rounds = {0}, stairs = {0};
    draw_cycles(&rounds, 3, 60, 30, 0, 0, 100);
    draw_level(&rounds, 300, 0);
    expect_none(&rounds, 0);
    for (int step = 0; step < 20; step++)
        draw_level(&stairs, 30, step);
    expect_none(&stairs, 0);
}

static void empty_and_constant_signals_have_no_period(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    expect_none(&sketch, 0);
    draw_level(&sketch, 100, NAN);
    expect_none(&sketch, 0);
    draw_level(&sketch, 100, 3);
    expect_none(&sketch, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(a_square_wave_has_length_duty_and_strength),
        SEEDED_TEST(single_samples_at_an_unsteady_beat_are_a_cycle),
        SEEDED_TEST(a_wave_shows_through_noise_trend_and_gaps),
        SEEDED_TEST(a_short_cycle_shows_in_a_long_signal),
        SEEDED_TEST(noise_has_no_period),
        SEEDED_TEST(three_rounds_and_stairs_have_no_period),
        SEEDED_TEST(empty_and_constant_signals_have_no_period),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
