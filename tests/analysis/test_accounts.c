#include <stdlib.h>

#include "analysis/analysis.h"
#include "base/array.h"
#include "unit.h"

static struct error error;

#define PICK(seed, ...) \
    ((const double[]){  \
        __VA_ARGS__})[(size_t)rand_r(seed) % ARRAY_LENGTH(((const double[]){__VA_ARGS__}))]

static struct account random_account(unsigned *seed)
{
    struct account account;

    account_clear(&account);
    account.id = "7";
    account.scheduler = "slurm";
    account.partition = rand_r(seed) % 2 ? "plain" : "gpu";
    account.state = (enum job_state)(rand_r(seed) % JOB_INTERRUPTED);
    account.duration_s = PICK(seed, NAN, 0, 5, 600, 7200, 7200);
    account.time_limit_s = PICK(seed, NAN, 86400);
    account.nodes = PICK(seed, NAN, 1, 20);
    account.node_list = account.nodes == 20 && rand_r(seed) % 2 ? "n[01-20]" : NULL;
    account.nodes_used = PICK(seed, NAN, 1, account.nodes);
    account.cpus = PICK(seed, NAN, 1, 16, 16) * fmax(account.nodes, 1);
    account.gpus = PICK(seed, NAN, 0, 4) * account.nodes;
    account.shares_nodes = PICK(seed, NAN, 0, 1);
    account.cpu_s = PICK(seed, NAN, 0.1, 1, 8, 16, 300) * account.duration_s;
    account.memory_limit_bytes = PICK(seed, NAN, 2e10, 1e11) * account.nodes;
    account.memory_peak_bytes = PICK(seed, NAN, 1e9, 1.9e10);
    account.averages[METRIC_GPU_UTIL] = PICK(seed, NAN, 0, 20, 95);
    account.averages[METRIC_LOAD] = PICK(seed, NAN, 2, 16);
    account.averages[METRIC_FLOPS] = PICK(seed, NAN, 1e6);
    return account;
}

/* Gives the core time that they lost. */
static double assert_same(const struct finding *full, const struct finding *brief, size_t count)
{
    double lost_core_s = 0;

    for (; count--; full++, brief++) {
        assert_string_equal(full->id, brief->id);
        assert_int_equal(full->severity, brief->severity);
        assert_near(fmax(full->lost_core_s, -1), fmax(brief->lost_core_s, -1), 1e-3);
        assert_near(fmax(full->lost_gpu_s, -1), fmax(brief->lost_gpu_s, -1), 1e-3);
        assert_int_equal(full->cause_count, brief->cause_count);
        assert_same(full->causes, brief->causes, full->cause_count);
        lost_core_s += fmax(full->lost_core_s, 0);
    }
    return lost_core_s;
}

static void test_screening_finds_what_the_digest_does(void **state)
{
    struct rules *rules = rules_create(&error);
    struct cluster cluster = {0};
    size_t findings = 0;
    unsigned seed = 1;

    (void)state;
    cluster_partition(&cluster, "plain")->node.threads_per_core = 2;
    cluster_partition(&cluster, "gpu")->node.gpus = 4;
    for (int i = 0; i < 5000; i++) {
        struct account account = random_account(&seed);
        struct job *job = job_create();
        assert_int_equal(account_describe(&account, job, &error), 0);
        if (i % 2)
            cluster_describe_job(&cluster, job);
        struct diagnosis *full = analysis_diagnose(job, rules, &error);
        struct diagnosis *brief = analysis_screen(&account, i % 2 ? &cluster : NULL, rules, &error);
        assert_int_equal(full->finding_count, brief->finding_count);
        double lost_core_s = assert_same(full->findings, brief->findings, full->finding_count);
        assert_false(lost_core_s > 1.000001 * job_cores(job) * job->duration_s);
        findings += full->finding_count;
        diagnosis_destroy(full);
        diagnosis_destroy(brief);
        job_destroy(job);
    }
    assert_true(findings > 2000);
    cluster_release(&cluster);
    rules_destroy(rules);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_screening_finds_what_the_digest_does)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
