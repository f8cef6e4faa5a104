#include "collect/made_machine.h"
#include "unit.h"

#define JOB "sys/fs/cgroup/slurm/job 7"
#define TASK JOB "/task"

static void put_version_2(void)
{
    put("proc/100/cgroup", "0::/slurm/job 7/task\n");
    put("proc/100/mountinfo", "22 1 0:20 / /proc rw - proc proc rw\n"
                              "30 1 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw\n");
    put(TASK "/cgroup.procs", "50\n100\n");
    put(TASK "/memory.stat", "anon %d\nfile 999999999\nshmem 0\n", 2 * MB);
    put(TASK "/memory.events", "oom 3\noom_kill 1\n");
    put(TASK "/cpu.stat", "usage_usec 5000000\nuser_usec 4000000\nsystem_usec 1000000\n");
}

/* The job has 10 MB by its process, and 140 MB by its cgroup. */
static void run_job(const char *members)
{
    put_process((struct fake_process){RECORDER, SHELL, "sonde", .children = "200 ",
                                      .anonymous_mb = 3, .user = 10});
    put_process((struct fake_process){200, RECORDER, "app", .anonymous_mb = 10, .user = 100,
                                      .ignores_children = true});
    put(TASK "/cgroup.procs", "%s", members);
    put(TASK "/memory.stat", "anon %d\nfile 999999999\nshmem %d\n", 45 * MB, 100 * MB);
    put(TASK "/cpu.stat", "usage_usec 8100000\nuser_usec 6600000\nsystem_usec 1500000\n");
    sample();
}

static void the_tightest_limits_hold(void **state)
{
    (void)state;
    put_version_2();
    put(TASK "/cpu.max", "max 100000\n");
    put(JOB "/cpu.max", "75000 50000\n");
    put(JOB "/cpu.stat", "nr_periods 9\nnr_throttled 4\n");
    put("sys/fs/cgroup/slurm/cpu.max", "300000 100000\n");
    put(TASK "/memory.max", "max\n");
    put(JOB "/memory.max", "2000000\n");
    put("sys/fs/cgroup/slurm/memory.max", "1000000\n");
    start();
    assert_near(described_node()->cores, 1.5, 0);
    assert_near(described_node()->memory_limit_bytes, 1e6, 0);
    assert_near(channel_of("cpu_user")->factor, 100 / 1.5, 1e-9);

    put(JOB "/cpu.stat", "nr_periods 29\nnr_throttled 14\n");
    sample();
    assert_near(value("cpu_throttled"), 50, 1e-9);
}

static void a_container_mounts_its_own_part_of_version_1(void **state)
{
    (void)state;
    put("proc/100/cgroup", "5:cpuset:/\n4:cpu,cpuacct:/docker/a\n3:memory:/docker/a\n0::/\n");
    put("proc/100/mountinfo", "1 0 0:1 / /set rw - cgroup cgroup rw,cpuset\n"
                              "2 0 0:2 /docker/a /my\\040cpu rw - cgroup cgroup rw,cpu,cpuacct\n"
                              "3 0 0:3 /docker/a /memory rw - cgroup cgroup rw,memory\n");
    put("my cpu/cpu.cfs_quota_us", "200000\n");
    put("my cpu/cpu.cfs_period_us", "100000\n");
    put("memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("memory/memory.stat", "hierarchical_memory_limit 5000000\n");
    start();
    assert_near(described_node()->cores, 2, 0);
    assert_near(described_node()->memory_limit_bytes, 5e6, 0);

    put("memory/memory.stat", "hierarchical_memory_limit 99000000000\n");
    start();
    assert_true(isnan(described_node()->memory_limit_bytes));
}

static void the_jobs_own_cgroup_is_used(void **state)
{
    (void)state;
    put_version_2();
    start();
    put_process((struct fake_process){201, 200, .name = "newborn"});
    run_job("50\n100\n200\n201\n");
    assert_near(value("memory_used") / MB, 140, 0);
    assert_near(value("cpu_user"), 2.5, 1e-9);
    assert_near(value("cpu_system"), 0.5, 1e-9);
    assert_near(program("children nobody waited for")->user_s, 1.5, 1e-9);

    assert_false(sampler_saw_oom_kill(sampler));
    put(TASK "/memory.events", "oom 4\noom_kill 2\n");
    sample();
    assert_true(sampler_saw_oom_kill(sampler));
}

static void assert_cgroup_is_left_alone(const char *members)
{
    run_job(members);
    assert_near(value("memory_used") / MB, 10, 0);
    assert_near(value("cpu_user"), 1, 1e-9);
    assert_non_null(sampler_cgroup(sampler).shared);
}

static void work_that_joins_is_not_charged(void **state)
{
    (void)state;
    put_version_2();
    start();
    put_process((struct fake_process){300, SHELL, .name = "neighbour"});
    assert_cgroup_is_left_alone("50\n100\n200\n300\n");
    assert_cgroup_is_left_alone("50\n100\n200\n");
}

static void an_ancestor_that_works_is_not_charged(void **state)
{
    (void)state;
    put_version_2();
    start();
    put_process((struct fake_process){SHELL, 0, "bash", .user = 1000});
    assert_cgroup_is_left_alone("50\n100\n200\n");
}

static void an_inner_cgroup_is_not_charged(void **state)
{
    (void)state;
    put_version_2();
    put(TASK "/inner/cgroup.procs", "300\n");
    start();
    assert_cgroup_is_left_alone("50\n100\n200\n");
}

static void a_login_session_is_not_the_jobs(void **state)
{
    (void)state;
    put_version_2();
    put("proc/100/cgroup", "0::/user.slice/session-4.scope\n");
    put("sys/fs/cgroup/user.slice/session-4.scope/cgroup.procs", "50\n100\n");
    start();
    assert_string_equal(sampler_cgroup(sampler).shared, "it is a login session's");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(the_tightest_limits_hold),
        machine_test(a_container_mounts_its_own_part_of_version_1),
        machine_test(the_jobs_own_cgroup_is_used),
        machine_test(work_that_joins_is_not_charged),
        machine_test(an_ancestor_that_works_is_not_charged),
        machine_test(an_inner_cgroup_is_not_charged),
        machine_test(a_login_session_is_not_the_jobs),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
