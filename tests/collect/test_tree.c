#include <stdio.h>
#include <unistd.h>

#include "collect/made_machine.h"
#include "unit.h"

static void start_job(void)
{
    start();
    put_recorder("200 ");
}

static void assert_user_time(double expected_s)
{
    sample();
    assert_near(value("cpu_user"), expected_s, 1e-9);

    const struct job *job = described();
    double sum_s = 0;
    for (size_t i = 0; i < job->program_count; i++)
        sum_s += job->programs[i].user_s + job->programs[i].system_s;
    assert_near(sum_s, value("cpu_user") + value("cpu_system"), 1e-9);
}

static void a_reaped_child_counts_once(void **state)
{
    (void)state;
    start_job();
    put_process((struct fake_process){200, RECORDER, "make", .children = "201 ", .user = 10});
    put_process(
        (struct fake_process){201, 200, "cc", .user = 100, .system = 20, .written_bytes = 500});
    assert_user_time(1.1);

    drop("proc/201");
    put_process((struct fake_process){200, RECORDER, "make", .user = 10, .child_user = 150,
                                      .child_system = 20, .written_bytes = 800});
    assert_user_time(1.6);
    assert_near(value("cpu_system"), 0.2, 1e-9);
    assert_near(value("io_write"), 800, 0);
    assert_near(program("cc")->user_s, 1, 1e-9);
    assert_near(program("children of make")->user_s, 0.5, 1e-9);
}

static void a_child_reaped_between_two_reads_counts_once(void **state)
{
    (void)state;
    start_job();
    put_process((struct fake_process){200, RECORDER, "make", .children = "201 "});
    put_process((struct fake_process){201, 200, "cc", .user = 100});
    assert_user_time(1);
    drop("proc/201");
    assert_user_time(1);
    put_process((struct fake_process){200, RECORDER, "make", .child_user = 100});
    assert_user_time(1);
}

static void generations_that_end_together_count_once(void **state)
{
    (void)state;
    start_job();
    put_process((struct fake_process){200, RECORDER, "make", .children = "201 "});
    put_process((struct fake_process){201, 200, "gcc", .children = "202 ", .user = 10});
    put_process((struct fake_process){202, 201, "cc1", .user = 100});
    assert_user_time(1.1);

    drop("proc/201");
    drop("proc/202");
    put_process((struct fake_process){200, RECORDER, "make", 'Z', .user = 5, .child_user = 120});
    reap(200, (struct rusage){.ru_utime = {1, 253000}});
    assert_user_time(1.253);
}

static void an_orphan_is_not_credited_to_its_old_parent(void **state)
{
    (void)state;
    start_job();
    put_process((struct fake_process){200, RECORDER, "sh", .children = "201 "});
    put_process((struct fake_process){201, 200, "starter", .children = "202 "});
    put_process((struct fake_process){202, 201, "daemon", .user = 100});
    assert_user_time(1);

    drop("proc/201");
    put_process((struct fake_process){200, RECORDER, "sh", .child_user = 30});
    put_process((struct fake_process){202, RECORDER, "daemon", 'Z', .user = 200});
    reap(202, (struct rusage){.ru_utime = {2, 0}});
    assert_user_time(2.3);
    assert_near(program("daemon")->user_s, 2, 1e-9);
}

static void a_child_that_nobody_reaps_hides_no_later_one(void **state)
{
    (void)state;
    for (int ignores = 0; ignores <= 1; ignores++) {
        put_recorder("");
        start_job();
        put_process((struct fake_process){200, RECORDER, "server", .children = "201 ",
                                          .ignores_children = ignores});
        put_process((struct fake_process){201, 200, "worker", .user = 100});
        assert_user_time(1);
        drop("proc/201");
        assert_user_time(1);
        assert_user_time(1);

        put_process((struct fake_process){200, RECORDER, "server", .child_user = 50});
        assert_user_time(ignores ? 1.5 : 1.48); /* two ticks of credit stay, for rounding */
    }
}

static void a_reused_id_is_another_process(void **state)
{
    (void)state;
    start_job();
    put_process((struct fake_process){200, RECORDER, "sh", .children = "201 202 "});
    put_process((struct fake_process){201, 200, "first", .user = 100, .start = 1});
    put_process((struct fake_process){202, 200, "second", .user = 10, .start = 1});
    assert_user_time(1.1);

    put_process(
        (struct fake_process){200, RECORDER, "sh", .children = "201 202 ", .child_user = 110});
    put_process((struct fake_process){201, SHELL, "neighbour", .user = 900, .start = 2});
    put_process((struct fake_process){202, 200, "third", .user = 30, .start = 2});
    sample();
    assert_user_time(1.4);
    assert_near(program("third")->user_s, 0.3, 1e-9);
}

static void programs_follow_exec_under_any_name(void **state)
{
    (void)state;
    start_job();
    put_process((struct fake_process){200, RECORDER, "sonde", .forked = true});
    sample();
    put_process((struct fake_process){200, RECORDER, "a) R 1 (b\n", .user = 20});
    sample();
    put_process((struct fake_process){200, RECORDER, "solver", .user = 50});
    assert_user_time(0.5);
    assert_int_equal(described()->program_count, 2);
    assert_near(program("a) R 1 (b\n")->user_s, 0.2, 1e-9);
    assert_near(program("solver")->user_s, 0.3, 1e-9);
}

static void names_are_bounded(void **state)
{
    char name[16];

    (void)state;
    start_job();
    for (int i = 1; i <= 300; i++) {
        snprintf(name, sizeof(name), "name%d", i);
        put_process((struct fake_process){200, RECORDER, name, .user = i});
        sample();
    }
    assert_user_time(3);
    assert_int_equal(described()->program_count, 256);
    assert_near(program("other programs")->user_s, 0.45, 1e-9);
}

static void an_earlier_child_is_no_part_of_the_job(void **state)
{
    (void)state;
    put_recorder("150 ");
    put_process((struct fake_process){150, RECORDER, "tee", .user = 100});
    start();
    put_process((struct fake_process){150, RECORDER, "tee", .user = 200});
    assert_user_time(0);
    reap(150, (struct rusage){.ru_utime = {3, 0}});
    assert_user_time(0);
}

static void hidden_io_shows_when_the_process_is_reaped(void **state)
{
    (void)state;
    start_job();
    put_process((struct fake_process){200, RECORDER, "sudo", .children = "201 ", .hides_io = true});
    put_process((struct fake_process){201, 200, "dd", .written_bytes = 700});
    sample();
    drop("proc/201");
    sample();
    sample();
    sampler_before_reap(sampler, 200);
    drop("proc/200");
    put_process((struct fake_process){RECORDER, SHELL, "sonde", .written_bytes = 1000});
    sampler_after_reap(sampler, 200, &(struct rusage){0});
    sample();
    assert_near(value("io_write"), 1000, 0);
}

static void threads_outlive_their_leader(void **state)
{
    (void)state;
    start_job();
    put_process((struct fake_process){200, RECORDER, "app", 'Z', .threads = 3, .user = 100});
    put_thread(201, (struct fake_process){200, .state = 'R', .queued_ms = 500, .anonymous_mb = 7});
    put_thread(202,
               (struct fake_process){200, .queued_ms = 250, .children = "300 ", .anonymous_mb = 7});
    put_process((struct fake_process){300, 200, "helper", .user = 10});
    assert_user_time(1.1);
    assert_near(value("threads"), 3, 0);
    assert_near(value("load"), 1.85, 1e-9);
    assert_near(value("memory_used"), 7 * MB, 0);

    drop("proc/200/task/202");
    put_thread(203, (struct fake_process){200, .queued_ms = 100});
    sample();
    assert_near(value("load"), 1.95, 1e-9);
}

static void only_waits_for_io_count_as_such(void **state)
{
    static const char *const places[] = {"kernel_clone", "_do_fork", "__refrigerator",
                                         "vm_mmap_pgoff", "0"};

    (void)state;
    start_job();
    for (size_t i = 0; i < sizeof(places) / sizeof(*places); i++) {
        put_process((struct fake_process){200, RECORDER, "app", 'D', .sleeps_in = places[i],
                                          .children = "201 "});
        sample();
        assert_near(value("cpu_iowait"), 0, 0);
    }
    /* No core is idle. */
    put_process((struct fake_process){200, RECORDER, "app", 'D', .sleeps_in = "folio_wait_bit",
                                      .user = 1000000});
    sample();
    assert_near(value("cpu_iowait"), 0, 0);
    usleep(10000);
    sample();
    assert_true(value("cpu_iowait") >= 0.01);
}

static void children_are_found_without_their_lists(void **state)
{
    (void)state;
    drop("proc/%d/task/%d/children", RECORDER, RECORDER);
    put("proc/loadavg", "0.10 0.20 0.30 1/80 100\n");
    start();
    put_process((struct fake_process){200, RECORDER, "app", .user = 10});
    put_process((struct fake_process){201, 200, "child", .user = 20});
    put_process((struct fake_process){202, SHELL, "neighbour", .user = 900});
    put("proc/loadavg", "0.10 0.20 0.30 1/80 202\n");
    sample();
    assert_user_time(0.3);
}

static void descriptors_stay_within_the_limit(void **state)
{
    struct rlimit before;
    char children[512] = "";

    (void)state;
    assert_int_equal(getrlimit(RLIMIT_NOFILE, &before), 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &(struct rlimit){64, before.rlim_max}), 0);
    start();
    for (int i = 0, length = 0; i < 60; i++) {
        length += snprintf(children + length, sizeof(children) - length, "%d ", 200 + i);
        put_process((struct fake_process){200 + i, RECORDER, "rank", .user = 10});
    }
    put_recorder(children);
    sample();
    assert_user_time(6);
    assert_near(program("rank")->processes, 60, 0);
    assert_int_equal(setrlimit(RLIMIT_NOFILE, &before), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_reaped_child_counts_once),
        machine_test(a_child_reaped_between_two_reads_counts_once),
        machine_test(generations_that_end_together_count_once),
        machine_test(an_orphan_is_not_credited_to_its_old_parent),
        machine_test(a_child_that_nobody_reaps_hides_no_later_one),
        machine_test(a_reused_id_is_another_process),
        machine_test(programs_follow_exec_under_any_name),
        machine_test(names_are_bounded),
        machine_test(an_earlier_child_is_no_part_of_the_job),
        machine_test(hidden_io_shows_when_the_process_is_reaped),
        machine_test(threads_outlive_their_leader),
        machine_test(only_waits_for_io_count_as_such),
        machine_test(children_are_found_without_their_lists),
        machine_test(descriptors_stay_within_the_limit),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
