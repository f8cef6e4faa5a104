/* A file of rules is laid over a few others. If it is accepted, it judges a job. */
#include <string.h>

#include "analysis/analysis.h"
#include "base/text.h"
#include "fuzz/fuzz.h"
#include "fuzz/job_reports.h"

/* Reading all the built-in ones would take most of the time. */
static const char earlier_rules[] =
    "- {id: idle, when: cpu_user < 5%, loss: stopped_time}\n"
    "- id: busy\n"
    "  explains: idle\n"
    "  cases: [{when: cpu_user > 50%, severity: note, advice: Rest}]\n";

/* It computes, and then stands still. */
static struct job *make_job(void)
{
    struct job *job = job_create();
    struct node *node = job_node(job, "n1");
    struct series *cpu = job_series(job, node, "cpu_user", NULL);
    struct series *other = job_series(job, node, "x", NULL);

    node->cores = 4;
    job->duration_s = 1200;
    for (int minute = 0; minute < 20; minute++)
        require(series_append(cpu, 60 * minute, minute < 10 ? 90 : 0) == 0 &&
                series_append(other, 60 * minute, 7) == 0);
    return job;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct rules *rules = calloc(1, sizeof(*rules));
    struct error error;

    require(rules &&
            rules_add(rules, "earlier", earlier_rules, strlen(earlier_rules), &error) == 0);
    if (rules_add(rules, "mine", (const char *)data, size, &error) == 0) {
        struct job *job = make_job();
        struct diagnosis *diagnosis = analysis_diagnose(job, rules, &error);
        require(diagnosis);
        check_text_and_json(diagnosis);
        diagnosis_destroy(diagnosis);
        job_destroy(job);
    } else {
        require(text_starts_with(error.text, "mine:"));
    }
    rules_destroy(rules);
    return 0;
}
