#include "analysis/signal/shapes.h"
#include "sketch.h"

#define SHAPE(name) (1U << SHAPE_##name)

static const struct shape_limits UNKNOWN = {NAN, NAN, false};

static unsigned shapes_of(const struct sketch *sketch, struct shape_limits limits)
{
    struct signal signal = signal_of(sketch, 1);
    unsigned shapes = ~0U;
    assert_int_equal(shapes_find(&signal, &limits, &shapes), 0);
    return shapes;
}

static void a_level_is_a_plateau_until_it_scatters(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_level(&sketch, 500, 50);
    assert_int_equal(shapes_of(&sketch, UNKNOWN), SHAPE(PLATEAU));
    add_noise(&sketch, 1.5, 0);
    assert_int_equal(shapes_of(&sketch, UNKNOWN), SHAPE(PLATEAU));
    add_noise(&sketch, 15, 0);
    assert_int_equal(shapes_of(&sketch, UNKNOWN), SHAPE(NOISE));
}

static void ramps_and_stairs_grow_or_fall(void **state)
{
    (void)state;
    struct sketch ramp = {0}, stairs = {0};
    draw_ramp(&ramp, 300, 90, 10);
    add_noise(&ramp, 2, 0);
    assert_int_equal(shapes_of(&ramp, UNKNOWN), SHAPE(FALL));
    for (int step = 0; step < 8; step++)
        draw_level(&stairs, 50, 10 * step);
    assert_int_equal(shapes_of(&stairs, UNKNOWN), SHAPE(GROWTH));
}

static void a_step_is_no_growth(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_level(&sketch, 900, 20);
    draw_level(&sketch, 1100, 70);
    add_noise(&sketch, 1, 0);
    assert_int_equal(shapes_of(&sketch, UNKNOWN), SHAPE(PLATEAU) | SHAPE(STEP));
}

static void narrow_and_wide_spikes_leave_a_plateau(void **state)
{
    (void)state;
    for (size_t width = 1; width <= 25; width *= 5) {
        struct sketch sketch = {0};
        draw_level(&sketch, 200, 40);
        draw_level(&sketch, width, 90);
        draw_level(&sketch, 300, 40);
        add_noise(&sketch, 1, 0);
        assert_int_equal(shapes_of(&sketch, UNKNOWN), SHAPE(PLATEAU) | SHAPE(SPIKE));
    }
}

static void swings_between_the_limits_show_both(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_cycles(&sketch, 10, 40, 20, 0, 0, 99);
    assert_int_equal(shapes_of(&sketch, (struct shape_limits){0, 100, true}),
                     SHAPE(OSCILLATION) | SHAPE(MINIMUM) | SHAPE(MAXIMUM));
    assert_int_equal(shapes_of(&sketch, (struct shape_limits){-50, 200, false}),
                     SHAPE(OSCILLATION));
}

static void a_signal_without_values_has_no_shape(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    assert_int_equal(shapes_of(&sketch, (struct shape_limits){0, 100, false}), 0);
    draw_level(&sketch, 50, NAN);
    assert_int_equal(shapes_of(&sketch, (struct shape_limits){0, 100, false}), 0);
    draw_level(&sketch, 1, 0);
    assert_int_equal(shapes_of(&sketch, (struct shape_limits){0, 100, false}),
                     SHAPE(PLATEAU) | SHAPE(MINIMUM));
}

static void every_short_signal_has_some_shape(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    while (sketch.length < 80) {
        draw_level(&sketch, 1, sketch.length % 3 == 1 ? NAN : 100 * drand48());
        assert_int_not_equal(shapes_of(&sketch, UNKNOWN), 0);
    }
}

static void a_jump_is_a_step_and_a_bend_is_not(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_level(&sketch, 100, 10);
    draw_level(&sketch, 100, 50);
    draw_ramp(&sketch, 100, 50, 150);
    add_noise(&sketch, 1, 0);
    struct signal signal = signal_of(&sketch, 0);
    struct signal jump = signal_slice(&signal, 0, 200), bend = signal_slice(&signal, 100, 300);
    assert_true(shapes_steps_at(&jump, 100));
    assert_false(shapes_steps_at(&jump, 40));
    assert_false(shapes_steps_at(&bend, 100));
}

static void one_sample_makes_a_spike_in_a_long_signal(void **state)
{
    (void)state;
    static double values[200000];
    struct signal signal = {values, sizeof values / sizeof *values, 0};
    for (size_t i = 0; i < signal.length; i++)
        values[i] = i == 123457 ? 90 : 50 + gaussian();
    unsigned shapes = 0;
    assert_int_equal(shapes_find(&signal, &(struct shape_limits){NAN, NAN, false}, &shapes), 0);
    assert_int_equal(shapes, 1U << SHAPE_PLATEAU | 1U << SHAPE_SPIKE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(a_jump_is_a_step_and_a_bend_is_not),
        SEEDED_TEST(one_sample_makes_a_spike_in_a_long_signal),
        SEEDED_TEST(a_level_is_a_plateau_until_it_scatters),
        SEEDED_TEST(ramps_and_stairs_grow_or_fall),
        SEEDED_TEST(a_step_is_no_growth),
        SEEDED_TEST(narrow_and_wide_spikes_leave_a_plateau),
        SEEDED_TEST(swings_between_the_limits_show_both),
        SEEDED_TEST(a_signal_without_values_has_no_shape),
        SEEDED_TEST(every_short_signal_has_some_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
