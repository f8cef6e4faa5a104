#include "analysis/made_job.h"

#include "unit.h"

#include <stdlib.h>
#include <string.h>

static void set_series(struct job *job, struct node *node, const char *metric, const char *device,
                       int from, int to, double level)
{
    static unsigned short seed[3] = {1, 2, 3};
    struct series *series = job_series(job, node, metric, device);

    series->step_s = 60;
    while (series->sample_count < MINUTES)
        assert_int_equal(series_append(series, 60.0 * (double)series->sample_count, 0), 0);
    for (int minute = from; minute < to && minute < MINUTES; minute++)
        series->samples[minute].value = level * (0.99 + 0.02 * erand48(seed));
}

void made_job_set(struct job *job, int node, const char *metric, int from, int to, double level)
{
    for (int i = 0; i < (int)job->node_count; i++)
        if (node == ALL_NODES || node == i)
            set_series(job, job->nodes[i], metric, NULL, from, to, level);
}

void made_job_set_gpu(struct job *job, int node, const char *device, double percent)
{
    set_series(job, job->nodes[node], "gpu_util", device, 0, MINUTES, percent);
}

struct job *made_job(int nodes)
{
    struct job *job = job_create();

    job->duration_s = 60 * MINUTES;
    job->state = JOB_COMPLETED;
    job->scheduler = "slurm";
    for (int i = 0; i < nodes; i++) {
        struct node *node = job_node(job, arena_printf(&job->arena, "n%02d", i + 1));
        node->cores = NODE_CORES;
        node->memory_limit_bytes = 48e9;
    }
    made_job_set(job, ALL_NODES, "cpu_user", 0, MINUTES, 97);
    made_job_set(job, ALL_NODES, "memory_used", 0, MINUTES, 20e9);
    return job;
}

struct diagnosis *made_job_diagnose(struct job *job, const char *yaml)
{
    struct error error;
    struct rules *rules = rules_create(&error);

    if (!rules || (yaml && rules_add(rules, "test.yaml", yaml, strlen(yaml), &error) < 0))
        fail_msg("%s", error.text);
    struct diagnosis *diagnosis = analysis_diagnose(job, rules, &error);
    assert_non_null(diagnosis);
    rules_destroy(rules);
    return diagnosis;
}

void made_job_release(struct diagnosis *diagnosis)
{
    job_destroy((struct job *)diagnosis->job);
    diagnosis_destroy(diagnosis);
}

/* Gives the time that the findings lose together. */
static double describe(struct buffer *out, const struct finding *findings, size_t count)
{
    double lost_s = 0;

    for (size_t i = 0; i < count; i++) {
        const struct finding *finding = &findings[i];
        buffer_printf(out, "%s%s%s%s", i ? " " : "", finding->id,
                      finding->severity > SEVERITY_NOTE ? "!" : "",
                      finding->cause_count ? "(" : "");
        assert_true(describe(out, finding->causes, finding->cause_count) <= finding->lost_s + 1e-6);
        buffer_add(out, finding->cause_count ? ")" : "");
        lost_s += finding->lost_s;
    }
    return lost_s;
}

void assert_findings(const struct diagnosis *diagnosis, const char *expected)
{
    struct buffer text = {0};

    assert_true(describe(&text, diagnosis->findings, diagnosis->finding_count) <=
                diagnosis->job->duration_s + 1e-6);
    assert_string_equal(buffer_text(&text), expected);
    buffer_release(&text);
}
