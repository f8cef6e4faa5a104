#include <stdio.h>

#include "collect/made_machine.h"
#include "unit.h"

static void cores_are_physical_and_online(void **state)
{
    static const char *const siblings[] = {"0,4", "1,5", "2,6", "3,7"};
    char path[128];

    (void)state;
    for (int cpu = 0; cpu < 8; cpu++) {
        snprintf(path, sizeof(path), "sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
                 cpu);
        put(path, "%s\n", siblings[cpu % 4]);
        snprintf(path, sizeof(path), "sys/devices/system/cpu/cpu%d/topology/core_siblings_list",
                 cpu);
        put(path, "%s\n", cpu % 4 < 2 ? "0-1,4-5" : "2-3,6-7");
    }
    put("sys/devices/system/cpu/online", "0-7\n");
    put_process((struct fake_process){RECORDER, SHELL, "sonde", .cpus = "0,2,4,6,8-255"});
    start();
    assert_near(described_node()->cores, 2, 0);
    assert_near(described_node()->threads_per_core, 2, 0);
    assert_near(described_node()->sockets, 2, 0);
}

static void other_work_is_what_the_jobs_cpus_did_besides(void **state)
{
    (void)state;
    put_process((struct fake_process){RECORDER, SHELL, "sonde", .cpus = "1"});
    put("proc/stat", "cpu  0\ncpu0 0 0 0 0 0 0 0 0\ncpu1 50 0 0 0 0 0 0 0\nintr 5\n");
    start();
    put_process((struct fake_process){RECORDER, SHELL, "sonde", .children = "200 ", .user = 10});
    put_process((struct fake_process){200, RECORDER, "app", .user = 100});
    put("proc/stat", "cpu  0\ncpu0 999 0 0 0 0 0 0 0\ncpu1 200 10 10 500 70 0 10 20 99\nintr 5\n");
    sample();
    assert_near(value("cpu_other"), 0.9, 1e-9);
    assert_near(value("cpu_user"), 1, 1e-9);
}

static void put_traffic(long received, long sent)
{
    static const char line[] = "%6s:%ld 0 0 0 0 0 0 0 %ld 0 0 0 0 0 0 0\n";
    char text[512];
    int length = 0;
    const char *const names[] = {"lo", "eth0", "bond0", "veth1"};

    for (int i = 0; i < 4; i++)
        length += snprintf(text + length, sizeof(text) - length, line, names[i], received, sent);
    put("proc/net/dev", "Inter-|   Receive\n face |bytes\n%s", text);
}

static void traffic_counts_at_the_hardware(void **state)
{
    (void)state;
    put_link("sys/class/net/eth0/device", "../pci");
    put("sys/class/net/eth0/speed", "10000\n");
    put("sys/class/net/bond0/speed", "10000\n");
    put_traffic(1000, 2000);
    start();
    put_traffic(1100, 2300);
    sample();
    assert_near(value("net_receive"), 100, 0);
    assert_near(value("net_send"), 300, 0);

    put_traffic(5, 5); /* made again */
    sample();
    put_traffic(15, 5);
    sample();
    assert_near(value("net_receive"), 110, 0);
    assert_near(described_node()->net_link_bytes_per_s, 1.25e9, 0);
}

static void a_container_counts_its_lowest_interfaces(void **state)
{
    (void)state;
    put_link("sys/class/net/bond0/lower_eth0", "../eth0");
    put_traffic(0, 0);
    start();
    put_traffic(100, 0);
    sample();
    assert_near(value("net_receive"), 200, 0);
}

static void the_busiest_disk_counts(void **state)
{
    static const char lines[] = "7 0 loop0 1 1 1 1 1 1 1 1 0 %d 1\n8 0 sda 1 1 1 1 1 1 1 1 0 %d 1\n"
                                "8 16 %s 1 1 1 1 1 1 1 1 0 %d 1\n";

    (void)state;
    put("proc/diskstats", lines, 0, 1000, "sdb", 0);
    start();
    put("proc/diskstats", lines, 900, 1200, "sdb", 500);
    sample();
    assert_near(value("disk_busy"), 50, 0);
    put("proc/diskstats", lines, 900, 1300, "sdc", 77777);
    sample();
    assert_near(value("disk_busy"), 60, 0);
}

static void a_missing_source_stops_no_other(void **state)
{
    (void)state;
    put("proc/vmstat", "pswpin lots\n");
    start();
    assert_null(channel_of("swap_traffic"));
    assert_near(value("memory_free"), 8192.0 * MB, 0);
    assert_non_null(described()->unavailable[METRIC_SWAP_TRAFFIC]);
    assert_non_null(described()->unavailable[METRIC_FLOPS]);
    assert_null(described()->unavailable[METRIC_CPU_USER]);

    drop("proc/meminfo");
    sample();
    assert_true(isnan(value("memory_free")));

    drop("proc");
    start();
    assert_null(channel_of("cpu_user"));
    assert_true(isnan(described_node()->cores));
    assert_non_null(described()->unavailable[METRIC_CPU_USER]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(cores_are_physical_and_online),
        machine_test(other_work_is_what_the_jobs_cpus_did_besides),
        machine_test(traffic_counts_at_the_hardware),
        machine_test(a_container_counts_its_lowest_interfaces),
        machine_test(the_busiest_disk_counts),
        machine_test(a_missing_source_stops_no_other),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
