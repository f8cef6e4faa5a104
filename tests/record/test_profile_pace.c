#include "unit.h"

#include "record/profile_pace.h"

static const double WEEK_S = 7 * 86400, HOUR_S = 3600;

struct outcome {
    int copies;
    double written_s;
};

/* The process makes a call every `period_s` until it hangs. It is looked at as the harvest does. */
static struct outcome follow(double period_s, double hang_s, double end_s)
{
    struct profile_pace pace = {0};
    struct outcome outcome = {0};

    for (int64_t now_s = 1; (double)now_s < end_s;
         now_s += (int64_t)fmin(fmax((double)now_s / 100, 1), 60)) {
        if (profile_pace_is_due(&pace, (double)now_s,
                                1 + (int64_t)(fmin((double)now_s, hang_s) / period_s))) {
            outcome.copies++;
            outcome.written_s = (double)now_s;
        }
    }
    return outcome;
}

static void a_week_takes_a_few_hundred_copies(void **state)
{
    static const double periods_s[] = {0.001, 70, 200, 3000, 100000};

    (void)state;
    for (size_t i = 0; i < sizeof(periods_s) / sizeof(periods_s[0]); i++) {
        struct outcome outcome = follow(periods_s[i], INFINITY, WEEK_S);
        assert_in_range(outcome.copies, 100, 300);
        assert_true(outcome.written_s > 0.95 * WEEK_S - 60);
    }
}

static void a_late_hang_is_written_within_minutes(void **state)
{
    (void)state;
    for (int hours = 100; hours < 105; hours++) {
        double hang_s = hours * HOUR_S;
        assert_true(follow(0.001, hang_s, hang_s + 180).written_s > hang_s);
        assert_true(follow(200, hang_s, hang_s + 600).written_s > hang_s + 200);
        assert_true(follow(200, hang_s, hang_s + HOUR_S).written_s > hang_s + 0.9 * HOUR_S);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_week_takes_a_few_hundred_copies),
        cmocka_unit_test(a_late_hang_is_written_within_minutes),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
