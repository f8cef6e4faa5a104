#include "analysis/signal/correlation.h"
#include "sketch.h"

static double correlation_of(const struct sketch *a, const struct sketch *b, double negligible)
{
    struct signal first = signal_of(a, negligible), second = signal_of(b, negligible);
    struct fluctuation one, other;
    assert_int_equal(fluctuation_from_signal(&first, &one), 0);
    assert_int_equal(fluctuation_from_signal(&second, &other), 0);
    double correlation = fluctuation_correlation(&one, &other);
    free(one.values);
    free(other.values);
    return correlation;
}

static void cpu_falls_as_writes_rise(void **state)
{
    (void)state;
    struct sketch cpu = {0}, written = {0};
    draw_cycles(&cpu, 10, 30, 6, 0, 95, 20);
    draw_cycles(&written, 10, 30, 6, 0, 0, 1e9);
    add_noise(&cpu, 2, 0);
    cpu.values[100] = NAN;
    assert_near(correlation_of(&cpu, &written, 0), -1, 0.02);
    assert_true(isnan(correlation_of(&cpu, &written, 200)));
}

static void trends_alone_are_no_link(void **state)
{
    (void)state;
    struct sketch a = {0}, b = {0};
    draw_ramp(&a, 500, 0, 100);
    draw_ramp(&b, 500, 10, 30);
    assert_true(isnan(correlation_of(&a, &b, 0)));
    add_noise(&a, 1, 0);
    add_noise(&b, 1, 0);
    assert_true(isnan(correlation_of(&a, &b, 0)));
}

static void smooth_noise_seldom_seems_linked(void **state)
{
    (void)state;
    int links = 0;
    for (size_t length = 0; length < 300; length++) {
        struct sketch a = {0}, b = {0};
        draw_level(&a, length, 0);
        draw_level(&b, length, 0);
        add_noise(&a, 1, 0.95);
        add_noise(&b, 1, 0.95);
        links += !isnan(correlation_of(&a, &b, 0));
    }
    assert_in_range(links, 0, 3);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SEEDED_TEST(cpu_falls_as_writes_rise),
        SEEDED_TEST(trends_alone_are_no_link),
        SEEDED_TEST(smooth_noise_seldom_seems_linked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
