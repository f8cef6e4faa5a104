#include "collect/made_machine.h"
#include "unit.h"

static void assert_used_mb(double expected)
{
    sample();
    assert_near(value("memory_used") / MB, expected, 1e-9);
}

static void forks_share_their_parents_pages(void **state)
{
    (void)state;
    start();
    put_recorder("200 ");
    put_process((struct fake_process){200, RECORDER, "python", .children = "201 202 203 ",
                                      .anonymous_mb = 100, .file_mb = 500, .stack = 7});
    put_process((struct fake_process){201, 200, "python", .forked = true, .anonymous_mb = 120,
                                      .stack = 7, .faults = 900});
    put("proc/201/smaps_rollup",
        "Shared_Dirty: 92160 kB\nPrivate_Dirty: 30720 kB\nAnonymous: 122880 kB\n");
    /* A child of vfork shows its parent's pages as its own. */
    put_process(
        (struct fake_process){202, 200, "python", .forked = true, .anonymous_mb = 100, .stack = 7});
    put("proc/202/smaps_rollup",
        "Shared_Dirty: 0 kB\nPrivate_Dirty: 102400 kB\nAnonymous: 102400 kB\n");
    put_process((struct fake_process){203, 200, "gzip", .anonymous_mb = 5, .stack = 9});
    assert_used_mb(135);

    drop("proc/202");
    drop("proc/200");
    assert_used_mb(125);
}

static void put_ranks(long shared_mb)
{
    put_recorder("200 201 ");
    put_process(
        (struct fake_process){200, RECORDER, "rank", .anonymous_mb = 10, .shared_mb = shared_mb});
    put_process(
        (struct fake_process){201, RECORDER, "rank", .anonymous_mb = 10, .shared_mb = shared_mb});
}

static void the_probes_pages_are_not_the_jobs(void **state)
{
    (void)state;
    start();
    put_recorder("200 ");
    put_process((struct fake_process){200, RECORDER, "app", .anonymous_mb = 10, .shared_mb = 150,
                                      .highest_mb = 160, .faults = 100000});
    sampler_leave_out(sampler, INT64_C(143) * MB);
    assert_used_mb(17);
    assert_near(described_node()->memory_peak_bytes / MB, 17, 1e-9);
}

static void a_shared_segment_counts_once(void **state)
{
    (void)state;
    start();
    put_ranks(100);
    put("proc/200/smaps_rollup", "Pss_Shmem: 61440 kB\n");
    put("proc/201/smaps_rollup", "Pss_Shmem: 61440 kB\n");
    assert_used_mb(120); /* still growing, for all that is known */
    assert_used_mb(140);
}

static void huge_processes_are_not_walked_for_shared_memory(void **state)
{
    (void)state;
    start();
    put_ranks(50000);
    put("proc/200/smaps_rollup", "Pss_Shmem: 1 kB\n");
    put("proc/201/smaps_rollup", "Pss_Shmem: 1 kB\n");
    put("proc/meminfo", "Shmem: %d kB\n", 60001 * 1024);
    sample();
    assert_used_mb(60020);
}

static void a_peak_between_samples_is_caught(void **state)
{
    (void)state;
    start();
    put_recorder("200 ");
    put_process((struct fake_process){200, RECORDER, "app", .anonymous_mb = 10, .file_mb = 20,
                                      .highest_mb = 320, .faults = 80000});
    assert_used_mb(10);
    assert_near(described_node()->memory_peak_bytes / MB, 300, 0);

    reap(200, (struct rusage){.ru_maxrss = 520L * 1024, .ru_minflt = 220000});
    assert_used_mb(10);
    assert_near(described_node()->memory_peak_bytes / MB, 500, 0);
}

static void a_file_mapped_between_samples_is_no_peak(void **state)
{
    (void)state;
    start();
    put_recorder("200 ");
    put_process((struct fake_process){200, RECORDER, "app", .anonymous_mb = 10, .highest_mb = 4000,
                                      .faults = 100});
    sample();
    assert_near(described_node()->memory_peak_bytes / MB, 10, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(forks_share_their_parents_pages),
        machine_test(the_probes_pages_are_not_the_jobs),
        machine_test(a_shared_segment_counts_once),
        machine_test(huge_processes_are_not_walked_for_shared_memory),
        machine_test(a_peak_between_samples_is_caught),
        machine_test(a_file_mapped_between_samples_is_no_peak),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
