/* Each planted fault is named, is the top finding, and costs what it should. */
#include "unit.h"

#include <string.h>

#include "analysis/made_job.h"
#include "base/array.h"

static const double HOUR_S = 3600;

static int release(void **state)
{
    if (*state)
        made_job_release(*state);
    return 0;
}

/* Diagnoses the job and checks its findings. The teardown releases it. */
static const struct diagnosis *expect(void **state, struct job *job, const char *findings)
{
    release(state);
    *state = made_job_diagnose(job, NULL);
    assert_findings(*state, findings);
    return *state;
}

static void a_healthy_job_gets_a_clean_bill(void **state)
{
    struct job *job = made_job(4);

    made_job_set(job, ALL_NODES, "cpu_user", 0, 5, 10);
    made_job_set(job, ALL_NODES, "io_read", 0, 5, 300e6);
    const struct diagnosis *diagnosis = expect(state, job, "");
    assert_non_null(strstr(diagnosis->verdict, "no sign of waste"));
    assert_near(diagnosis->next.time_s, 13 * HOUR_S, 0);
    assert_near(diagnosis->next.memory_bytes, 23 * 0x1p30, 0);
}

static void a_bad_hour_is_not_averaged_away(void **state)
{
    struct job *job = made_job(2);

    made_job_set(job, ALL_NODES, "cpu_user", 300, 345, 0);
    const struct diagnosis *diagnosis = expect(state, job, "idle!");
    const struct finding *idle = diagnosis->findings;
    assert_near(idle->lost_s, 45 * 60, 120);
    assert_near(idle->lost_core_s, idle->lost_s * 2 * NODE_CORES, 1e-6);
    assert_int_equal(idle->stage_count, 1);
    assert_int_equal(diagnosis->stages[idle->stages[0]].label, STAGE_IDLE);
    assert_near(diagnosis->expected_duration_s, 555 * 60, 120);
}

static void low_cpu_is_followed_to_files(void **state)
{
    struct job *job = made_job(2);

    made_job_set(job, ALL_NODES, "cpu_user", 400, MINUTES, 20);
    made_job_set(job, ALL_NODES, "io_write", 400, MINUTES, 800e6);
    const struct diagnosis *diagnosis = expect(state, job, "cpu-underused!(io-bound!)");
    assert_near(diagnosis->findings->lost_s, 0.8 * 200 * 60, 200);
    assert_int_equal(diagnosis->stages[1].label, STAGE_IO);
    assert_non_null(strstr(diagnosis->verdict, "to file I/O"));
}

static void checkpoints_are_one_stage_and_the_root_cause(void **state)
{
    struct job *job = made_job(2);

    for (int start = 15; start < MINUTES; start += 20) {
        made_job_set(job, ALL_NODES, "cpu_user", start, start + 5, 2);
        made_job_set(job, ALL_NODES, "io_write", start, start + 5, 900e6);
    }
    const struct diagnosis *diagnosis =
        expect(state, job, "cpu-underused!(io-bound!(io-frequent-checkpoints!))");
    assert_int_equal(diagnosis->stage_count, 1);
    assert_near(diagnosis->stages->period.length_s, 1200, 30);
    assert_near(diagnosis->stages->period.duty, 0.25, 0.06);
    assert_string_equal(finding_root_cause(diagnosis->findings)->id, "io-frequent-checkpoints");
    assert_non_null(strstr(diagnosis->findings->causes->evidence, "CPU use falls"));
}

static void a_cycle_is_found_although_the_nodes_are_out_of_phase(void **state)
{
    struct job *job = made_job(4);

    for (int node = 0; node < 4; node++)
        for (int start = 4 * node; start < MINUTES; start += 16)
            made_job_set(job, node, "cpu_user", start, start + 4, 85);
    const struct diagnosis *diagnosis = expect(state, job, "");
    assert_near(diagnosis->whole.period.length_s, 16 * 60, 30);
    assert_int_equal(diagnosis->whole.period.nodes, 4);
}

static void unused_nodes_are_named_and_not_taken_for_low_cpu(void **state)
{
    struct job *job = made_job(20);

    for (int node = 1; node < 20; node++)
        made_job_set(job, node, "cpu_user", 0, MINUTES, 0.1);
    const struct finding *unused = expect(state, job, "node-unused!")->findings;
    assert_int_equal(unused->nodes.count, 19);
    assert_non_null(strstr(unused->evidence, "n[02-20]"));
    assert_near(unused->lost_core_s, 19 * NODE_CORES * 10 * HOUR_S, 1);
}

static void the_odd_node_is_named(void **state)
{
    struct job *job = made_job(16);

    made_job_set(job, 2, "cpu_user", 0, MINUTES, 40);
    const struct finding *slow = expect(state, job, "node-imbalance!")->findings;
    assert_int_equal(slow->nodes.count, 1);
    assert_string_equal(slow->nodes.items[0], "n03");

    job = made_job(4);
    made_job_set(job, ALL_NODES, "cpu_user", 0, MINUTES, 30);
    made_job_set(job, 3, "cpu_user", 0, MINUTES, 97);
    const struct finding *busy = expect(state, job, "node-imbalance!")->findings;
    assert_int_equal(busy->nodes.count, 1);
    assert_string_equal(busy->nodes.items[0], "n04");
    assert_near(busy->lost_s, 5 * HOUR_S, 300);
}

static void unused_cores_are_a_warning_only_under_a_scheduler(void **state)
{
    for (int scheduled = 0; scheduled < 2; scheduled++) {
        struct job *job = made_job(1);
        job->scheduler = scheduled ? "slurm" : NULL;
        made_job_set(job, 0, "cpu_user", 0, MINUTES, 99.0 / NODE_CORES);
        const struct diagnosis *diagnosis =
            expect(state, job, scheduled ? "cores-unused!" : "cores-unused");
        assert_near(diagnosis->whole.shares[ACTIVITY_COMPUTE], 0.99, 0.01);
        assert_near(diagnosis->next.cores, 1, 0);
        assert_near(diagnosis->expected_duration_s, 10 * HOUR_S, 0);
    }
}

static void no_core_second_is_charged_twice(void **state)
{
    struct job *job = made_job(2);
    double allocated_s = 2 * NODE_CORES * 10 * HOUR_S;

    /* Half of the cores of half of the nodes work for half of the time. */
    made_job_set(job, ALL_NODES, "cpu_user", 0, MINUTES, 0);
    made_job_set(job, 0, "cpu_user", 0, 300, 49.5);
    const struct finding *findings =
        expect(state, job, "idle! node-unused! cores-unused!")->findings;
    assert_near(findings[0].lost_core_s + findings[1].lost_core_s + findings[2].lost_core_s,
                allocated_s * 7 / 8, allocated_s / 100);
}

static void a_leak_is_told_from_loading_the_input(void **state)
{
    struct job *job = made_job(2);

    for (int minute = 0; minute < MINUTES; minute++)
        made_job_set(job, 1, "memory_used", minute, minute + 1, 10e9 + minute * 40e6);
    const struct finding *leak = expect(state, job, "memory-growth!")->findings;
    assert_int_equal(leak->nodes.count, 1);
    assert_string_equal(leak->nodes.items[0], "n02");
    assert_non_null(strstr(leak->evidence, "2.4 GB an hour"));

    job = made_job(2);
    for (int minute = 0; minute < 150; minute++)
        made_job_set(job, ALL_NODES, "memory_used", minute, minute + 1, minute * 20e9 / 150);
    expect(state, job, "");
}

static void memory_is_judged_against_the_request(void **state)
{
    struct job *job = made_job(1);

    made_job_set(job, 0, "memory_used", 0, MINUTES, 46e9);
    expect(state, job, "memory-near-limit!");

    job = made_job(1);
    made_job_set(job, 0, "memory_used", 0, MINUTES, 46e9);
    job->state = JOB_OUT_OF_MEMORY;
    assert_true(isnan(expect(state, job, "hit-limit!(memory-near-limit!)")->next.time_s));

    for (int by_default = 0; by_default < 2; by_default++) {
        job = made_job(1);
        made_job_set(job, 0, "memory_used", 0, MINUTES, 2e9);
        job->memory_is_default = by_default;
        expect(state, job, by_default ? "" : "memory-overrequested");
    }
}

static void swapping_is_not_taken_for_file_io(void **state)
{
    struct job *job = made_job(1);

    made_job_set(job, 0, "cpu_user", 300, MINUTES, 15);
    made_job_set(job, 0, "cpu_iowait", 300, MINUTES, 80);
    made_job_set(job, 0, "swap", 300, MINUTES, 8e9);
    made_job_set(job, 0, "major_faults", 300, MINUTES, 5000);
    expect(state, job, "cpu-underused!(swapping!)");

    job = made_job(1);
    made_job_set(job, 0, "swap", 0, MINUTES, 1e9);
    expect(state, job, "");
}

static void threads_and_the_kernel(void **state)
{
    struct job *job = made_job(1);

    made_job_set(job, 0, "load", 0, MINUTES, 2 * NODE_CORES);
    expect(state, job, "oversubscribed!");

    job = made_job(1);
    job->nodes[0]->threads_per_core = 2;
    made_job_set(job, 0, "load", 0, MINUTES, 2 * NODE_CORES);
    expect(state, job, "");

    job = made_job(1);
    made_job_set(job, 0, "cpu_user", 0, MINUTES, 38);
    made_job_set(job, 0, "cpu_system", 0, MINUTES, 60);
    assert_near(expect(state, job, "system-time!")->findings->lost_s, 6 * HOUR_S, 100);
}

static void waiting_for_a_core_is_blamed_on_neighbours_or_on_binding(void **state)
{
    for (int crowded = 0; crowded < 2; crowded++) {
        struct job *job = made_job(1);
        made_job_set(job, 0, "cpu_user", 0, MINUTES, 50);
        made_job_set(job, 0, "load", 0, MINUTES, NODE_CORES);
        made_job_set(job, 0, "cpu_other", 0, MINUTES, crowded ? 49 : 0);
        expect(state, job, crowded ? "cpu-contention!" : "bad-binding!");
    }
}

static void waiting_for_a_core_inside_file_calls_is_not_io(void **state)
{
    struct job *job = made_job(1);

    made_job_set(job, 0, "cpu_user", 0, MINUTES, 7);
    made_job_set(job, 0, "cpu_system", 0, MINUTES, 18);
    made_job_set(job, 0, "load", 0, MINUTES, NODE_CORES);
    made_job_set(job, 0, "cpu_other", 0, MINUTES, 74);
    made_job_set(job, 0, "io_time", 0, MINUTES, 72);
    const struct diagnosis *diagnosis = expect(state, job, "cpu-contention! io-bound!");
    assert_near(diagnosis->whole.shares[ACTIVITY_IO], 0.18, 0.02);
    assert_near(diagnosis->whole.queued_share, 0.75, 0.02);
    assert_int_equal(diagnosis->stages[0].label, STAGE_IO);
}

static void spinning_in_mpi_is_not_computing(void **state)
{
    struct job *job = made_job(2);

    made_job_set(job, ALL_NODES, "mpi_time", 0, MINUTES, 60);
    const struct diagnosis *diagnosis = expect(state, job, "mpi-bound!");
    assert_near(diagnosis->whole.shares[ACTIVITY_COMPUTE], 0.4, 0.01);
    assert_int_equal(diagnosis->stages->label, STAGE_COMMUNICATION);
}

static void a_full_link_explains_low_cpu(void **state)
{
    for (int known = 0; known < 2; known++) {
        struct job *job = made_job(2);
        job->nodes[0]->net_link_bytes_per_s = job->nodes[1]->net_link_bytes_per_s =
            known ? 125e6 : NAN;
        made_job_set(job, ALL_NODES, "cpu_user", 0, MINUTES, 30);
        made_job_set(job, ALL_NODES, "net_send", 0, MINUTES, 117e6);
        const struct finding *link =
            expect(state, job, "cpu-underused!(link-saturated!)")->findings->causes;
        assert_int_equal(link->nodes.count, 2);
        assert_int_equal(strstr(link->title, "seems") == NULL, known);
    }
}

static void few_flops_are_put_down_to_memory_bandwidth(void **state)
{
    struct job *job = made_job(1);

    job->nodes[0]->peak_flops = 2e12;
    job->nodes[0]->peak_memory_bytes_per_s = 200e9;
    made_job_set(job, 0, "flops", 0, MINUTES, 5e9);
    made_job_set(job, 0, "memory_bandwidth", 0, MINUTES, 185e9);
    expect(state, job, "low-flops(memory-bound)");
}

static struct job *gpu_job(double cpu_percent, double first_percent, double second_percent)
{
    struct job *job = made_job(1);

    made_job_set(job, 0, "cpu_user", 0, MINUTES, cpu_percent);
    made_job_set_gpu(job, 0, "0", first_percent);
    made_job_set_gpu(job, 0, "1", second_percent);
    return job;
}

static void gpus_are_judged_and_their_idle_cores_are_not(void **state)
{
    expect(state, gpu_job(6, 92, 90), "");
    assert_near(expect(state, gpu_job(97, 0, 0), "gpu-unused!")->findings->lost_gpu_s, 20 * HOUR_S,
                1);
    assert_non_null(
        strstr(expect(state, gpu_job(6, 90, 0), "gpu-unused!")->findings->evidence, "n01:1"));
    expect(state, gpu_job(30.0 / NODE_CORES, 12, 14), "gpu-underused!");
    assert_non_null(
        strstr(expect(state, gpu_job(200.0 / NODE_CORES, 12, 14), "gpu-underused!(gpu-starved!)")
                   ->findings->causes->advice,
               "more processes"));
    expect(state, gpu_job(97, 12, 14), "gpu-underused!(gpu-starved!)");
    expect(state, gpu_job(6, 95, 35), "gpu-imbalance!");
}

static void time_is_judged_against_the_request(void **state)
{
    struct job *job = made_job(1);

    job->time_limit_s = 72 * HOUR_S;
    expect(state, job, "time-overrequested");

    job = made_job(1);
    job->state = JOB_TIMEOUT;
    assert_non_null(strstr(expect(state, job, "hit-limit!")->verdict, "time limit"));
}

static void a_short_parallel_part_is_not_taken_for_the_wrong_size(void **state)
{
    struct job *job = made_job(1);

    made_job_set(job, 0, "cpu_user", 20, MINUTES, 99.0 / NODE_CORES);
    const struct diagnosis *diagnosis = expect(state, job, "cpu-underused!");
    assert_non_null(strstr(diagnosis->verdict, "runs on one core"));
    assert_true(isnan(diagnosis->next.cores));
}

static void checkpoints_of_one_node_hold_up_all(void **state)
{
    struct job *job = made_job(4);

    for (int start = 15; start < MINUTES; start += 20) {
        made_job_set(job, ALL_NODES, "cpu_user", start, start + 5, 2);
        made_job_set(job, 0, "io_write", start, start + 5, 900e6);
    }
    expect(state, job, "cpu-underused!(io-bound!(io-frequent-checkpoints!))");
}

static void a_hang_that_spins_shows_in_the_flop_rate(void **state)
{
    struct job *job = made_job(2);

    made_job_set(job, ALL_NODES, "flops", 0, 400, 3e11);
    job->state = JOB_TIMEOUT;
    const struct diagnosis *diagnosis = expect(state, job, "hit-limit! low-flops!");
    assert_near(diagnosis->findings[1].lost_s, 0.97 * 200 * 60, 200);
}

static void a_long_gap_is_charged_to_nobody(void **state)
{
    struct job *job = made_job(1);

    made_job_set(job, 0, "cpu_user", 100, 540, NAN);
    made_job_set(job, 0, "cpu_user", 540, MINUTES, 0);
    const struct diagnosis *diagnosis = expect(state, job, "idle!");
    assert_near(diagnosis->findings->lost_s, HOUR_S, 120);
    assert_non_null(strstr(diagnosis->verdict, "that was measured"));
}

static void old_swap_does_not_hide_file_io(void **state)
{
    struct job *job = made_job(1);

    made_job_set(job, 0, "cpu_user", 0, MINUTES, 30);
    made_job_set(job, 0, "io_write", 0, MINUTES, 500e6);
    made_job_set(job, 0, "swap", 0, MINUTES, 200e6);
    expect(state, job, "cpu-underused!(io-bound!)");
}

static struct node *add_silent_node(struct job *job, const char *name, enum node_status status)
{
    struct node *node = job_node(job, name);

    node->cores = NODE_CORES;
    node->status = status;
    return node;
}

static void a_node_that_ran_nothing_is_told_from_one_that_was_not_measured(void **state)
{
    struct job *job = made_job(2);

    add_silent_node(job, "spare", NODE_RAN_NOTHING);
    add_silent_node(job, "dark", NODE_UNMEASURED);
    const struct diagnosis *diagnosis = expect(state, job, "node-unused!");
    assert_int_equal(diagnosis->findings->nodes.count, 1);
    assert_string_equal(diagnosis->findings->nodes.items[0], "spare");
    assert_string_equal(diagnosis->warnings.items[0],
                        "Could not be measured, and may have worked: dark.");
}

static void piled_threads_get_the_launch_option_that_frees_them(void **state)
{
    struct job *job = made_job(1);

    made_job_set(job, 0, "cpu_user", 0, MINUTES, 12.4);
    made_job_set(job, 0, "load", 0, MINUTES, NODE_CORES);
    made_job_set(job, 0, "cpu_other", 0, MINUTES, 0);
    job->launch.launcher = LAUNCHER_OPEN_MPI;
    for (int rank = 0; rank < 4; rank++)
        *ARRAY_APPEND(job->launch.placements, job->launch.placement_count) =
            (struct placement){.rank = rank,
                               .node = job->nodes[0],
                               .cpus = arena_printf(&job->arena, "%d", rank),
                               .cores = 1,
                               .threads = 8};
    assert_non_null(
        strstr(expect(state, job, "bad-binding!")->findings->advice, "--map-by slot:PE=8"));
}

/* Summaries that claim a billion samples make the analysis read only some of the nodes. */
static void the_odd_node_of_a_huge_job_is_among_those_read(void **state)
{
    struct job *job = made_job(300);
    struct error error;
    double mean;

    made_job_set(job, 123, "cpu_user", 0, MINUTES, 40);
    made_job_set(job, 124, "cpu_user", 0, MINUTES, 0);
    for (size_t i = 0; i < job->node_count; i++) {
        for (size_t j = 0; j < job->nodes[i]->series_count; j++) {
            struct series *series = job->nodes[i]->series[j];
            grid_resample(&(struct grid){0, job->duration_s, 1, false}, series, &mean,
                          &series->summary, &error);
            series->summary.samples = 2000000;
            series->has_summary = true;
        }
    }
    const struct diagnosis *diagnosis = expect(state, job, "node-unused! node-imbalance!");
    assert_int_equal(diagnosis->findings[1].nodes.count, 1);
    assert_string_equal(diagnosis->findings[1].nodes.items[0], "n124");
    assert_near(diagnosis->whole.figures[0].avg, (298 * 97 + 40) / 300.0, 0.02);
    assert_near(diagnosis->stages->figures[0].avg, (298 * 97 + 40) / 300.0, 0.02);
    assert_non_null(strstr(diagnosis->warnings.items[0], "Stages rest on"));
}

static void what_was_not_measured_is_unchecked_and_not_zero(void **state)
{
    struct job *job = made_job(1);

    job->unavailable[METRIC_FLOPS] = "no counters";
    made_job_set(job, 0, "cpu_user", 0, MINUTES, NAN);
    const struct diagnosis *diagnosis = expect(state, job, "");
    struct buffer list = {0};
    for (size_t i = 0; i < diagnosis->unchecked_count; i++)
        buffer_printf(&list, "%s: %s\n", diagnosis->unchecked[i].id,
                      diagnosis->unchecked[i].reason);
    assert_non_null(strstr(buffer_text(&list), "idle: no usable samples\n"));
    assert_non_null(strstr(buffer_text(&list), "low-flops: no counters\n"));
    assert_null(strstr(buffer_text(&list), "memory-growth"));
    assert_true(isnan(diagnosis->whole.shares[ACTIVITY_IDLE]));
    buffer_release(&list);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_teardown(name, release)
    const struct CMUnitTest tests[] = {
        TEST(a_healthy_job_gets_a_clean_bill),
        TEST(a_bad_hour_is_not_averaged_away),
        TEST(low_cpu_is_followed_to_files),
        TEST(checkpoints_are_one_stage_and_the_root_cause),
        TEST(a_cycle_is_found_although_the_nodes_are_out_of_phase),
        TEST(unused_nodes_are_named_and_not_taken_for_low_cpu),
        TEST(the_odd_node_is_named),
        TEST(unused_cores_are_a_warning_only_under_a_scheduler),
        TEST(no_core_second_is_charged_twice),
        TEST(a_leak_is_told_from_loading_the_input),
        TEST(memory_is_judged_against_the_request),
        TEST(swapping_is_not_taken_for_file_io),
        TEST(threads_and_the_kernel),
        TEST(waiting_for_a_core_is_blamed_on_neighbours_or_on_binding),
        TEST(waiting_for_a_core_inside_file_calls_is_not_io),
        TEST(spinning_in_mpi_is_not_computing),
        TEST(a_full_link_explains_low_cpu),
        TEST(few_flops_are_put_down_to_memory_bandwidth),
        TEST(gpus_are_judged_and_their_idle_cores_are_not),
        TEST(time_is_judged_against_the_request),
        TEST(a_short_parallel_part_is_not_taken_for_the_wrong_size),
        TEST(checkpoints_of_one_node_hold_up_all),
        TEST(a_hang_that_spins_shows_in_the_flop_rate),
        TEST(a_long_gap_is_charged_to_nobody),
        TEST(old_swap_does_not_hide_file_io),
        TEST(a_node_that_ran_nothing_is_told_from_one_that_was_not_measured),
        TEST(piled_threads_get_the_launch_option_that_frees_them),
        TEST(the_odd_node_of_a_huge_job_is_among_those_read),
        TEST(what_was_not_measured_is_unchecked_and_not_zero),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
