/* Stages of a job that was sampled slowly on its plateaus, and fast elsewhere. */
#include "analysis/analysis.h"
#include "unit.h"

static double busy(int second)
{
    if (second < 403)
        return 0.95;
    if (second < 800 || second >= 1000)
        return 0.2;
    return second % 10 < 6 ? 0.95 : 0.5;
}

static bool is_sampled(int second)
{
    return second % 8 == 0 || second < 5 || (second > 408 && second < 413) ||
           (second > 800 && second < 1005);
}

static void check_stages(enum series_kind kind)
{
    struct job *job = job_create();
    struct node *node = job_node(job, "n1");
    struct series *series = job_series(job, node, "cpu_user", NULL);
    struct error error;
    struct rules *rules = rules_create(&error);
    double used_s = 0, last_used_s = 0, last_s = 0;

    node->cores = 1;
    job->duration_s = 1400;
    series->kind = kind;
    series->factor = 100;
    for (int second = 0; second <= 1400; used_s += busy(second++)) {
        if (!is_sampled(second))
            continue;
        double mean = (used_s - last_used_s) / (second - last_s);
        assert_int_equal(series_append(series, second, kind == SERIES_COUNTER ? used_s : mean), 0);
        last_used_s = used_s;
        last_s = second;
    }

    struct diagnosis *diagnosis = analysis_diagnose(job, rules, &error);
    assert_non_null(diagnosis);
    assert_int_equal(diagnosis->stage_count, 4);
    assert_near(diagnosis->stages[1].start_s, 403, 0.5);
    assert_near(diagnosis->stages[2].period.length_s, 10, 0.2);
    diagnosis_destroy(diagnosis);
    rules_destroy(rules);
    job_destroy(job);
}

static void a_short_cycle_is_kept_and_a_mixed_sample_is_no_stage(void **state)
{
    (void)state;
    check_stages(SERIES_COUNTER);
    check_stages(SERIES_TRAILING); /* as a server keeps it */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_short_cycle_is_kept_and_a_mixed_sample_is_no_stage),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
