#include "analysis/signal/trend.h"
#include "sketch.h"

static struct trend trend_of(const struct sketch *sketch)
{
    struct signal signal = signal_of(sketch, 0);
    struct trend trend;
    assert_int_equal(trend_find(&signal, &trend), 0);
    return trend;
}

static void the_line_ignores_outliers(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_ramp(&sketch, 1000, 100, 300);
    sketch.values[0] = sketch.values[700] = 1e9;
    struct trend trend = trend_of(&sketch);
    assert_near(trend.first, 100, 2);
    assert_near(trend.last, 300, 2);
    assert_near(trend.fit, 1, 0.05);
    assert_near(trend.steadiness, 1, 0);
}

static void stairs_and_saws_are_steady(void **state)
{
    (void)state;
    struct sketch stairs = {0}, saw = {0};
    for (int step = 0; step < 8; step++) {
        draw_level(&stairs, 70, 10 * step);
        draw_ramp(&saw, 70, 10 * step, 10 * step + 30);
    }
    assert_near(trend_of(&stairs).steadiness, 1, 0);
    assert_near(trend_of(&saw).steadiness, 1, 0);
}

static void one_allocation_is_not_steady(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_ramp(&sketch, 150, 0, 100);
    draw_ramp(&sketch, 850, 100, 101);
    assert_true(trend_of(&sketch).steadiness <= 0.4);
}

static void signals_that_do_not_move_give_numbers(void **state)
{
    (void)state;
    struct sketch sketch = {0};
    draw_level(&sketch, 20, NAN);
    struct trend trend = trend_of(&sketch);
    assert_true(trend.first == 0 && trend.last == 0 && trend.fit == 0 && trend.steadiness == 0);
    draw_level(&sketch, 1, 7);
    trend = trend_of(&sketch);
    assert_true(trend.first == 7 && trend.last == 7 && trend.fit == 0 && trend.steadiness == 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(the_line_ignores_outliers),
        SEEDED_TEST(stairs_and_saws_are_steady),
        SEEDED_TEST(one_allocation_is_not_steady),
        SEEDED_TEST(signals_that_do_not_move_give_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
