#include "unit.h"

#include "record/pace.h"

static const int64_t SECOND_US = 1000000;

static void a_minute_is_sampled_closely_and_a_week_sparsely(void **state)
{
    struct pace pace = {.cores = 1};
    size_t samples = 0;

    (void)state;
    for (int64_t age_us = 0; age_us < 7 * 86400 * SECOND_US; samples++) {
        age_us = pace_next_us(&pace, age_us, 200);
        assert_in_range(pace.interval_us, 50000,
                        age_us <= 60 * SECOND_US ? 100000 : 10 * SECOND_US);
    }
    assert_in_range(samples, 70000, 80000);
}

static void costly_sampling_backs_off_and_returns(void **state)
{
    struct pace pace = {.cores = 2}, wide = {.cores = 128};

    (void)state;
    for (int i = 0; i < 100; i++) {
        pace_next_us(&pace, SECOND_US, 4000);
        pace_next_us(&wide, SECOND_US, 4000);
    }
    assert_int_equal(pace.interval_us, 500000);
    assert_int_equal(wide.interval_us, 50000);
    for (int i = 0; i < 100; i++)
        pace_next_us(&pace, SECOND_US, 100);
    assert_int_equal(pace.interval_us, 50000);
}

static void a_given_interval_is_fixed_and_late_samples_are_not_made_up(void **state)
{
    struct pace pace = {.fixed_us = 20000, .cores = 1};

    (void)state;
    assert_int_equal(pace_next_us(&pace, 86400 * SECOND_US + 300, 90000),
                     86400 * SECOND_US + 20000);
    assert_int_equal(pace_next_us(&pace, 119000, 0), 140000);
}

static void times_are_rounded_finely(void **state)
{
    (void)state;
    assert_int_equal(pace_round_us(&(struct pace){.interval_us = 50000}, 50123), 50120);
    assert_int_equal(pace_round_us(&(struct pace){.interval_us = 5000000}, 5001234), 5001000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_minute_is_sampled_closely_and_a_week_sparsely),
        cmocka_unit_test(costly_sampling_backs_off_and_returns),
        cmocka_unit_test(a_given_interval_is_fixed_and_late_samples_are_not_made_up),
        cmocka_unit_test(times_are_rounded_finely),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
