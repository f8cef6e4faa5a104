/* A site's rules: adding, changing, switching off, and mistakes. */
#include "unit.h"

#include <string.h>

#include "analysis/made_job.h"
#include "base/array.h"

static struct diagnosis *diagnose_half_idle(const char *yaml)
{
    struct job *job = made_job(1);

    made_job_set(job, 0, "cpu_user", 300, MINUTES, 0);
    made_job_set(job, 0, "queue depth", 0, MINUTES, 7);
    return made_job_diagnose(job, yaml);
}

static void rules_can_be_added_changed_and_switched_off(void **state)
{
    static const char *const cases[][2] = {
        {"", "idle!"},
        {"rules:\n", "idle!"},
        {"rules:\n- id: idle\n  enabled: false\n", "cpu-underused!"},
        {"- {id: idle, Severity: Note}", "idle"},
        {"- {id: idle, enabled: no}\n- {id: cpu-underused, severity: note}", "cpu-underused"},
        {"id: idle\noverall: extent > 90%\n", ""},
        {"- id: big\n  when: memory_used.max > 15GB\n", "idle! big!"},
        {"- id: big\n  when: memory_used.max > 25 GB\n", "idle!"},
        {"- id: deep\n  when: other.queue depth >= 6.5\n  severity: note\n", "idle! deep"},
        {"- id: flat\n  when: [memory_used.plateau > 50%, duration >= 4h]\n", "idle! flat!"},
        {"- id: licence\n  when: cpu_user < 5\n  explains: idle\n  loss: duration\n",
         "idle!(licence!)"},
        {"- id: a\n  enabled: no\n  when: load > 1\n---\n- id: idle\n  enabled: off\n",
         "cpu-underused!"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++) {
        struct diagnosis *diagnosis = diagnose_half_idle(cases[i][0]);
        assert_findings(diagnosis, cases[i][1]);
        made_job_release(diagnosis);
    }
}

static void two_rules_that_claim_the_same_time_share_it(void **state)
{
    struct diagnosis *diagnosis =
        diagnose_half_idle("- id: twin\n  when: cpu_user < 5%\n  loss: duration\n");

    (void)state;
    assert_int_equal(diagnosis->finding_count, 2);
    assert_near(diagnosis->findings[0].lost_s + diagnosis->findings[1].lost_s, 5 * 3600, 1);
    made_job_release(diagnosis);
}

static void a_change_to_a_rule_reaches_its_cases(void **state)
{
    struct job *job = made_job(1);

    (void)state;
    job->state = JOB_TIMEOUT;
    struct diagnosis *diagnosis =
        made_job_diagnose(job, "- id: hit-limit\n  advice: Use the long queue.\n");
    assert_string_equal(diagnosis->findings->advice, "Use the long queue.");
    assert_string_equal(diagnosis->findings->title, "Killed at its time limit");
    made_job_release(diagnosis);
}

static void a_sentence_with_an_unknown_feature_is_left_out(void **state)
{
    struct diagnosis *diagnosis =
        diagnose_half_idle("- id: idle\n  evidence: ['Idle {when}, {{sic}}.', 'It drew {power}.', "
                           "'It held {memory_used}.']\n");

    (void)state;
    assert_string_equal(diagnosis->findings->evidence,
                        "Idle from 5.0 to 10.0 h, {sic}. It held 20 GB.");
    made_job_release(diagnosis);
}

static void assert_refused(const char *yaml, const char *expected)
{
    struct error error;
    struct rules *rules = rules_create(&error);

    assert_int_equal(rules_add(rules, "site.yaml", yaml, strlen(yaml), &error), -1);
    if (strncmp(error.text, expected, strlen(expected)) != 0)
        fail_msg("\"%s\" does not start with \"%s\"", error.text, expected);
    rules_destroy(rules);
}

static void a_mistake_is_reported_with_its_line(void **state)
{
    static const char *const cases[][2] = {
        {"rules:\n- id: a\n  when: cpu_usr < 5\n", "site.yaml:3: there is no feature 'cpu_usr'"},
        {"- id: a\n  when:\n  - load > 1\n  - load is high\n",
         "site.yaml:4: 'load is high' is not a condition"},
        {"- id: a\n  when: cpu_user < 0.5\n",
         "site.yaml:2: cpu_user is a percentage: write 0.5% or 50%"},
        {"- id: a\n  when: load > 1,5\n", "site.yaml:2: '1,5' is not a value of load"},
        {"- id: a\n  when: memory_peak > 5 s\n",
         "site.yaml:2: '5 s' is not a value of memory_peak"},
        {"- id: a\n  when: when > 5\n", "site.yaml:2: 'when' is text"},
        {"- id: idle\n  advise: x\n", "site.yaml:2: a rule has no key 'advise'"},
        {"- id: idle\n  severity: note\n  severity: note\n",
         "site.yaml:3: 'severity' is given twice"},
        {"- id: idle\n  enabled: maybe\n", "site.yaml:2: expected true or false"},
        {"- id: idle\n\n  advice: Use {corez}.\n", "site.yaml:3: there is no feature 'corez'"},
        {"- id: idle\n  advice: a { b\n", "site.yaml:2: a bracket has no partner"},
        {"- id: idle\n  title: {cores}\n", "site.yaml:2: expected text; put it in quotes"},
        {"- id: idle\n  loss: load\n", "site.yaml:2: expected a feature in s"},
        {"- id: idle\n- id: idle\n", "site.yaml:2: 'idle' is already given at site.yaml:1"},
        {"\n- id: idel\n  enabled: false\n", "site.yaml:2: 'idel' has no 'when'"},
        {"- id: idle\n  explains: nothing\n", "site.yaml:2: there is no rule 'nothing'"},
        {"\n- id: cpu-underused\n  explains: io-bound\n",
         "site.yaml:3: 'cpu-underused' cannot explain 'io-bound'"},
        {"- when: load > 1\n", "site.yaml:1: expected a rule"},
        {"- id: A b\n", "site.yaml:1: an id is"},
        {"- id: idle\n\ttitle: x\n", "site.yaml:2: found"},
        {"- id: idle\n  title: \xff\n", "site.yaml:2: invalid"},
        {"- &a\n  id: idle\n  cases: [*a]\n", "site.yaml:2: a case has no key 'id'"},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void no_feature_hides_another(void **state)
{
    struct arena arena = {0};
    struct feature_ref found;

    (void)state;
    for (const struct feature *const *table = feature_tables; *table; table++)
        for (const struct feature *feature = *table; feature->name; feature++) {
            assert_true(feature_find(feature->name, &arena, &found));
            assert_ptr_equal(found.feature, feature);
        }
    arena_release(&arena);
}

static void deep_nesting_is_refused(void **state)
{
    static char yaml[RULES_MAX_FILE_BYTES];

    (void)state;
    assert_refused(memset(yaml, '[', sizeof(yaml) - 1), "site.yaml:1: nested more than");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(rules_can_be_added_changed_and_switched_off),
        cmocka_unit_test(two_rules_that_claim_the_same_time_share_it),
        cmocka_unit_test(a_change_to_a_rule_reaches_its_cases),
        cmocka_unit_test(a_sentence_with_an_unknown_feature_is_left_out),
        cmocka_unit_test(a_mistake_is_reported_with_its_line),
        cmocka_unit_test(no_feature_hides_another),
        cmocka_unit_test(deep_nesting_is_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
