/* Whose each GPU is. LD_LIBRARY_PATH must lead to tests/programs/mock_nvml. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "collect/made_machine.h"
#include "unit.h"

#define given(environment) machine_gpus_given(node_machine, environment, sizeof(environment))

/* The driver's order is not that of the files, and it hides nvidia1. */
static void start_gpus(void)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/gpus", machine_folder());
    setenv("MOCK_NVML", path, true);
    put("gpus", "3 30 300 700\n0 80 100\n2 0 0 800\n");
    put("dev/nvidiactl", "%s", "");
    put("dev/nvidia-uvm", "%s", "");
    for (int minor = 0; minor < 4; minor++) {
        snprintf(path, sizeof(path), "dev/nvidia%d", minor);
        put(path, "%s", "");
    }
    start_node();
    assert_false(machine_knows_gpus(node_machine));
    sample_until(machine_knows_gpus(node_machine));
}

static void each_device_has_its_channels(void **state)
{
    (void)state;
    start_gpus();
    assert_near(value("gpu_util"), 80, 0);
    assert_near(value("gpu_memory"), 100 * MB, 0);
    assert_near(value("gpu_power"), 290, 0);
    assert_string_equal(channel_of("gpu_util")[9].device, "nvidia3");
    assert_int_equal(channel_of("gpu_util")[9].device_index, 3);
    assert_int_equal(channel_of("gpu_util")->scope, SERIES_NODE);
    assert_near(described_node()->gpus, 3, 0);
    assert_true(machine_helper_cost(node_machine).cpu_ns > 0);
}

static bool is_700_cb(void *context, pid_t pid)
{
    (void)context;
    return pid == 700;
}

static void variables_and_processes_name_devices(void **state)
{
    (void)state;
    start_gpus();
    assert_int_equal(given("HOME=/"), 0);
    assert_int_equal(given("CUDA_VISIBLE_DEVICES=0\0SLURM_JOB_GPUS=0,2"), 0x5);
    assert_int_equal(given("SLURM_JOB_GPUS=0,2\0SLURM_STEP_GPUS=2,99"), 0x4);
    assert_int_equal(given("CUDA_VISIBLE_DEVICES=0,2"), 0xc);
    assert_int_equal(given("CUDA_VISIBLE_DEVICES=1,-1,2"), 0x1);
    assert_int_equal(given("CUDA_VISIBLE_DEVICES=GPU-2abc,GPU-0a"), 0x5);
    assert_int_equal(given("CUDA_VISIBLE_DEVICES=GPU-"), 0);
    assert_int_equal(given("CUDA_VISIBLE_DEVICES=NoDevFiles"), 0);
    assert_int_equal(given("CUDA_VISIBLE_DEVICES="), 0);
    assert_int_equal(given("CUDA_VISIBLE_DEVICES=MIG-2abc\0SLURM_JOB_GPUS=2"), 0);
    assert_int_equal(machine_gpus_used(node_machine, is_700_cb, NULL), 0x8);
}

static void a_stale_value_is_not_kept(void **state)
{
    (void)state;
    start_gpus();
    put("gpus", "hang\n");
    sample_until(isnan(value("gpu_util")));
    put("gpus", "3 30 300\n0 55 100\n2 0 0\n");
    sample_until(value("gpu_util") == 55);
}

static void a_crash_calls_for_a_new_machine(void **state)
{
    (void)state;
    start_gpus();
    assert_false(machine_is_outdated(node_machine));
    put("gpus", "crash\n");
    sample_until(machine_news(node_machine));
    assert_true(isnan(value("gpu_util")));
    assert_true(machine_is_outdated(node_machine));
    assert_int_equal(waitpid(-1, NULL, WNOHANG), -1); /* no zombie */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(each_device_has_its_channels),
        machine_test(variables_and_processes_name_devices),
        machine_test(a_stale_value_is_not_kept),
        machine_test(a_crash_calls_for_a_new_machine),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
