/* The node-wide sources, and what happens when one of them fails. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "collect/made_machine.h"
#include "unit.h"

#define PORT "sys/class/infiniband/mlx5_0/ports/1/"
#define ZONE "sys/class/powercap/intel-rapl:0/"
#define LUSTRE "sys/kernel/debug/lustre/llite/"

static void put_port(long words)
{
    put(PORT "state", "4: ACTIVE\n");
    put(PORT "counters/port_rcv_data", "%ld\n", words);
    put(PORT "counters/port_xmit_data", "0\n");
}

static void put_lustre(const char *path, long bytes)
{
    put(path,
        "snapshot_time 5.1 secs.nsecs\nstart_time 1.0 secs.nsecs\n"
        "read_bytes 2 samples [bytes] 1 9 %ld 77\nread 2 samples [usecs] 1 2 3 4\n"
        "open %ld samples [usecs] 1 2 3 4\nopencount 99 samples [reqs]\n",
        bytes, bytes / 100);
}

static void a_bare_node_has_reasons_and_no_helpers(void **state)
{
    struct error error;

    (void)state;
    put("sys/devices/system/cpu/online", "0-5\n");
    start_node();
    sample();
    assert_near(value("memory_free"), 8192.0 * MB, 0);
    assert_int_equal(machine_memory(node_machine).shared_bytes, MB);
    assert_near(described_node()->cores, 6, 0);
    assert_null(channel_of("gpu_util"));
    assert_non_null(described()->unavailable[METRIC_LUSTRE_READ]);
    assert_int_equal(machine_helper_cost(node_machine).cpu_ns, 0);
    assert_null(machine_news(node_machine));

    assert_false(machine_is_outdated(node_machine));
    put_lustre(LUSTRE "a/stats", 0);
    assert_true(machine_is_outdated(node_machine));
    assert_null(machine_create(&(struct machine_options){.root = "/", .skip = "gpus"}, &error));
    assert_non_null(strstr(error.text, "\"gpus\""));
}

static void a_port_that_restarts_gives_no_spike_and_a_full_one_no_zero(void **state)
{
    (void)state;
    put_port(1000);
    start_node();
    fresh_value("fabric_receive");
    put_port(3);
    assert_near(fresh_value("fabric_receive"), 0, 0);
    put_port(13);
    assert_near(fresh_value("fabric_receive"), 40, 0);

    put_port(UINT32_MAX);
    sample_until(described()->warning_count == 1);
    assert_true(isnan(value("fabric_receive")));
    assert_non_null(strstr(machine_news(node_machine), "32-bit"));
}

static void a_port_without_a_link_is_no_news(void **state)
{
    (void)state;
    put_port(0);
    put(PORT "state", "1: DOWN\n");
    start_node();
    sample_until(strstr(described()->unavailable[METRIC_FABRIC_SEND], "no port is active"));
    assert_null(machine_news(node_machine));
}

static void lustre_mounts_come_and_go(void **state)
{
    (void)state;
    put_lustre(LUSTRE "a/stats", 1000);
    start_node();
    fresh_value("lustre_read");
    put_lustre(LUSTRE "a/stats", 1500);
    put_lustre(LUSTRE "b/stats", 70000);
    assert_near(fresh_value("lustre_read"), 500, 0);
    drop(LUSTRE "a");
    put_lustre(LUSTRE "b/stats", 70200);
    assert_near(fresh_value("lustre_read"), 700, 0);
    assert_near(value("lustre_meta"), 7, 0);

    drop("sys/kernel");
    put("sys/fs/lustre/llite/b/uuid", "x\n");
    start_node();
    assert_non_null(strstr(described()->unavailable[METRIC_LUSTRE_READ], "debugfs"));
}

static void put_nfs(long count)
{
    static const char mount[] =
        "device s:/home/%s mounted on /home/%s with fstype nfs statvers=1.1\n"
        "\tbytes:\t9 9 9 9 %ld 0 9 9\n\txprt:\ttcp 5 5\n\tper-op statistics\n"
        "\t     GETATTR: %ld 1 0\n\t        READ: %ld 1 0\n\n";
    const char *const names[] = {"a", "b", "c"};
    char text[1024];
    int length = 0;

    for (int i = 0; i < 3; i++)
        length += snprintf(text + length, sizeof(text) - length, mount, names[i], names[i], count,
                           count, count);
    put("proc/self/mountstats", "device auto mounted on /home/a with fstype autofs\n%s", text);
}

static void nfs_mounts_of_one_superblock_count_once(void **state)
{
    (void)state;
    put("proc/net/rpc/nfs", "net 0 0 0 0\nrpc 12 0 12\n");
    put("proc/self/mountinfo", "1 0 0:30 / /home/a rw - autofs auto rw\n"
                               "2 1 0:50 /a /home/a rw shared:3 - nfs s:/home/a rw\n"
                               "3 0 0:50 /b /home/b rw - nfs s:/home/b rw\n"
                               "4 0 0:51 / /home/c rw - nfs s:/home/c rw\n");
    put_nfs(100);
    start_node();
    fresh_value("nfs_read");
    put_nfs(110);
    assert_near(fresh_value("nfs_read"), 20, 0);
    assert_near(value("nfs_meta"), 20, 0);
}

static void energy_wraps_and_restarts(void **state)
{
    (void)state;
    put(ZONE "name", "package-0\n");
    put(ZONE "max_energy_range_uj", "262143328850\n");
    put(ZONE "energy_uj", "%ld\n", 262143328850 - 400000);
    put("sys/class/powercap/intel-rapl:0:0/name", "core\n"); /* which cannot be read */
    int64_t before_ns = clock_monotonic_ns();
    start_node();
    put(ZONE "energy_uj", "600000\n");
    usleep(20000);
    sample();
    assert_true(value("power") <= 1 / 0.02);
    assert_true(value("power") >= 1e9 / (double)(clock_monotonic_ns() - before_ns));

    put(ZONE "energy_uj", "5\n");
    usleep(20000);
    sample();
    assert_true(isnan(value("power")));

    drop(ZONE "energy_uj");
    start_node();
    assert_non_null(strstr(described()->unavailable[METRIC_POWER], "may not be read"));
}

/* Opening a pipe blocks until it has a writer. */
static void a_source_that_hangs_is_told_once_and_may_recover(void **state)
{
    char path[PATH_MAX], moved[PATH_MAX];

    (void)state;
    put_port(0);
    put_lustre(LUSTRE "a/stats", 0);
    put_lustre(LUSTRE "b/stats", 0);
    start_node();
    sample_until(!isnan(value("lustre_read")) && !isnan(value("fabric_receive")));
    snprintf(path, sizeof(path), "%s/" LUSTRE "b/stats", machine_folder());
    snprintf(moved, sizeof(moved), "%s/pipe", machine_folder());
    drop(LUSTRE "b/stats");
    assert_int_equal(mkfifo(path, 0600), 0);
    put_port(25);

    sample_until(described()->warning_count == 1);
    assert_string_equal(machine_news(node_machine),
                        "Lustre went unmeasured for a time: reading it hung.");
    assert_near(fresh_value("fabric_receive"), 100, 0);
    assert_near(value("memory_free"), 8192.0 * MB, 0);
    assert_true(isnan(value("lustre_read")));

    put_lustre(LUSTRE "a/stats", 300);
    assert_int_equal(rename(path, moved), 0);
    close(open(moved, O_WRONLY));
    unlink(moved);
    sample_until(value("lustre_read") == 300);
    assert_null(machine_news(node_machine));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_bare_node_has_reasons_and_no_helpers),
        machine_test(a_port_that_restarts_gives_no_spike_and_a_full_one_no_zero),
        machine_test(a_port_without_a_link_is_no_news),
        machine_test(lustre_mounts_come_and_go),
        machine_test(nfs_mounts_of_one_superblock_count_once),
        machine_test(energy_wraps_and_restarts),
        machine_test(a_source_that_hangs_is_told_once_and_may_recover),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
