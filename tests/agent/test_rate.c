/* The adaptive rate and its budget, on a made-up clock. */
#include <stdlib.h>

#include "agent/budget.h"
#include "agent/watches.h"
#include "unit.h"

static const struct channel cpu = {.name = "cpu_user", .kind = SERIES_COUNTER, .factor = 100};

/* The number of samples from `from_s` on, of one core that is busy as the function says. */
static int count_samples(double (*busy)(int second), int from_s, int until_s)
{
    struct cadence cadence;
    double used_s = 0;
    int64_t due_ns = 0;
    int count = 0;

    assert_int_equal(cadence_open(&cadence, &cpu, 1), 0);
    for (int second = 0; second < until_s; used_s += busy(second++)) {
        if (second * SECOND_NS < due_ns)
            continue;
        cadence_observe(&cadence, second * SECOND_NS, &used_s);
        due_ns = cadence_due_ns(second * SECOND_NS, cadence.interval_ns);
        count += second >= from_s;
    }
    cadence_close(&cadence);
    return count;
}

static double noisy_plateau(int second)
{
    return 0.9 + 0.05 * sin(second * second);
}

static double step_down(int second)
{
    return second < 400 ? 1 : 0.3;
}

/* Any eight seconds of the cycle have the plateau's mean. */
static double hidden_cycle(int second)
{
    return second < 400 ? 0.5 : second % 4 < 2;
}

static void a_plateau_is_sampled_slowly_after_a_fast_start(void **state)
{
    (void)state;
    assert_int_equal(count_samples(noisy_plateau, 0, 5), 5);
    assert_in_range(count_samples(noisy_plateau, 100, 900), 100, 110);
    assert_in_range(count_samples(noisy_plateau, 2000, 3600), 100, 110);
}

static void a_step_speeds_it_up_for_a_while(void **state)
{
    (void)state;
    assert_true(count_samples(step_down, 408, 413) >= 4);
    assert_in_range(count_samples(step_down, 440, 520), 10, 11);
}

static void a_cycle_that_the_slow_rate_averages_away_is_found(void **state)
{
    (void)state;
    assert_int_equal(count_samples(hidden_cycle, 600, 700), 100);
}

/* The share of a core over an hour, of streams that all want a sample every second. */
static double use_budget(int streams, double cost_ns, int64_t other_ns_per_s, bool *overrun)
{
    struct budget budget = {.share = 0.001};
    int64_t cpu_ns = 0, due_ns = 0, last_ns = 0;

    for (int second = 1; second <= 3600; second++) {
        cpu_ns += other_ns_per_s;
        if (second * SECOND_NS >= due_ns) {
            cpu_ns += (int64_t)(streams * cost_ns);
            last_ns = second * SECOND_NS;
        }
        budget_settle(&budget, second * SECOND_NS, cpu_ns);
        for (int i = 0; i < streams; i++)
            budget_demand(&budget, cost_ns, SECOND_NS);
        *overrun |= budget_is_too_small(&budget);
        due_ns = cadence_due_ns(last_ns, budget_shortest_ns(&budget));
    }
    return seconds_of(cpu_ns) / 3600;
}

static void the_budget_is_used_and_not_passed(void **state)
{
    bool overrun = false;

    (void)state;
    assert_near(use_budget(2, 2e5, 0, &overrun), 0.0004, 1e-6);
    assert_near(use_budget(128, 1e5, 0, &overrun), 0.0009, 0.0001);
    assert_near(use_budget(20, 1e5, 500000, &overrun), 0.0009, 0.0001);
    assert_false(overrun);
    assert_near(use_budget(128, 1e6, 0, &overrun), 0.002, 0.0001);
    assert_true(overrun);
}

static void a_burst_of_starts_slows_nothing_until_the_reserve_is_spent(void **state)
{
    struct budget budget = {.share = 0.001};
    int64_t burst_ns = 250 * MILLISECOND_NS;

    (void)state;
    budget_settle(&budget, SECOND_NS, 0);
    for (int burst = 1; burst <= 2; burst++) {
        budget_draw(&budget, burst_ns);
        budget_settle(&budget, (1 + burst) * SECOND_NS, burst * burst_ns);
        budget_demand(&budget, 1e5, SECOND_NS);
        assert_int_equal(budget_shortest_ns(&budget), (burst == 1 ? 1 : 64) * SECOND_NS);
    }
}

static void watches_run_out_and_bad_lines_are_skipped(void **state)
{
    struct watches watches = {0};

    (void)state;
    watches_replace(&watches, "watch 1 100 5\r\nwatch 2 -1 5\nwatch 3\nhello\nwatch 3_7 1 9", 0);
    assert_int_equal(watches.count, 2);
    assert_int_equal(watches_interval_ns(&watches, "1", NULL, 4 * SECOND_NS), SECOND_NS / 10);
    assert_int_equal(watches_interval_ns(&watches, "1", NULL, 5 * SECOND_NS), 0);
    assert_int_equal(watches_interval_ns(&watches, "10", "3_7", 0), 20 * MILLISECOND_NS);
    watches_replace(&watches, "", 0);
    assert_int_equal(watches.count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_plateau_is_sampled_slowly_after_a_fast_start),
        cmocka_unit_test(a_step_speeds_it_up_for_a_while),
        cmocka_unit_test(a_cycle_that_the_slow_rate_averages_away_is_found),
        cmocka_unit_test(the_budget_is_used_and_not_passed),
        cmocka_unit_test(a_burst_of_starts_slows_nothing_until_the_reserve_is_spent),
        cmocka_unit_test(watches_run_out_and_bad_lines_are_skipped),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
