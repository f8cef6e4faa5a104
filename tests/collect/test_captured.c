/* Trees captured on real machines. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "collect/made_machine.h"
#include "unit.h"

/* Unpacks the files and links of a ttar archive whose paths hold `part`, without `prefix`. */
static void unpack(const char *archive, const char *prefix, const char *part)
{
    const char *corpus = getenv("SONDE_CORPUS");
    char path[PATH_MAX], *line = NULL;
    struct buffer text = {0};
    size_t capacity = 0;

    if (!corpus || !*corpus)
        skip();
    snprintf(path, sizeof(path), "%s/machines/%s", corpus, archive);
    FILE *file = fopen(path, "r");
    assert_non_null(file);
    while (getline(&line, &capacity, file) > 0) {
        line[strcspn(line, "\n")] = '\0';
        if (text_starts_with(line, "Path: "))
            snprintf(path, sizeof(path), "%s", line + strlen("Path: ") + strlen(prefix));
        if (text_starts_with(line, "SymlinkTo: ") && strstr(path, part))
            put_link(path, line + strlen("SymlinkTo: "));
        if (!text_starts_with(line, "Lines: "))
            continue;
        buffer_clear(&text);
        for (long count = strtol(line + strlen("Lines: "), NULL, 10);
             count > 0 && getline(&line, &capacity, file) > 0; count--)
            buffer_add(&text, line);
        if (text_ends_with(buffer_text(&text), "EOF\n"))
            text.data[text.length - strlen("EOF\n")] = '\0';
        if (strstr(path, part))
            put(path, "%s", buffer_text(&text));
    }
    free(line);
    buffer_release(&text);
    fclose(file);
}

static void a_workstation_and_its_process(void **state)
{
    (void)state;
    unpack("procfs-fixtures.ttar", "fixtures/", "proc/");
    unpack("procfs-fixtures.ttar", "fixtures/", "topology/");
    unpack("procfs-fixtures.ttar", "fixtures/", "class/net/");
    put_process((struct fake_process){5392, SHELL, "sonde", .cpus = "0-1,4-5"});
    start_as(5392);
    put_process((struct fake_process){5392, SHELL, "sonde", .children = "26231 "});
    sample();
    sample();

    assert_near(value("cpu_user"), 16.77 + 1.58, 1e-9);
    assert_near(value("cpu_system"), 0.44 + 0.99, 1e-9);
    assert_near(program("vim")->user_s, 16.77, 1e-9);
    assert_near(value("major_faults"), 26 + 82, 0);
    assert_near(value("io_read"), 750339, 0);
    assert_near(value("disk_write"), 2048, 0);
    assert_near(value("memory_used"), 2092 * 1024, 0);
    assert_near(value("swap"), 660 * 1024, 0);
    assert_near(value("disk_busy"), 0, 0);
    assert_near(value("cpu_other"), 0, 0);
    assert_near(described_node()->cores, 2, 0);
    assert_near(described_node()->sockets, 1, 0);
    assert_near(described_node()->memory_total_bytes, 15666184.0 * 1024, 0);
    assert_near(described_node()->net_link_bytes_per_s, 125e6, 0);
}

static void slurm_under_cgroup_version_2(void **state)
{
    (void)state;
    unpack("ceems-sys.ttar", "", "slurmstepd.scope/job_1009248/");
    put("proc/100/cgroup", "0::/system.slice/slurmstepd.scope/job_1009248/step_0/user/task_0\n");
    put("proc/100/mountinfo", "30 1 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
    start();
    assert_near(described_node()->memory_limit_bytes, 4294967296, 0);
    assert_near(described_node()->cores, 4, 0);
}

static void slurm_under_cgroup_version_1(void **state)
{
    (void)state;
    unpack("ceems-sys.ttar", "", "/slurm/uid_1000/job_1009248/");
    put("proc/meminfo", "MemTotal: 268435456 kB\n");
    put("proc/100/cgroup", "6:memory:/slurm/uid_1000/job_1009248\n");
    put("proc/100/mountinfo", "3 1 0:3 / /sys/fs/cgroup/memory rw - cgroup cgroup rw,memory\n");
    start();
    assert_int_equal(sampler_cgroup(sampler).version, 1);
    assert_near(described_node()->memory_limit_bytes, 201362030592, 0);
    assert_string_equal(sampler_cgroup(sampler).shared, "it holds other cgroups");
}

static void fabric_ports_of_three_kinds(void **state)
{
    (void)state;
    unpack("procfs-fixtures.ttar", "fixtures/", "class/infiniband/");
    start_node();
    assert_near(fresh_value("fabric_receive"), 0, 0);
    put("sys/class/infiniband/hfi1_0/ports/1/counters/port_rcv_data", "%ld\n", 345091702026 + 10);
    put("sys/class/infiniband/mlx4_0/ports/2/counters/port_rcv_data", "%ld\n", 2460436784 + 5);
    assert_near(fresh_value("fabric_receive"), 60, 0);
    assert_near(value("fabric_send"), 0, 0);
    assert_near(described_node()->fabric_link_bytes_per_s, 12.5e9 + 2 * 4e9 + 3.125e9, 0);
}

static void pressure_and_nfs(void **state)
{
    (void)state;
    put("proc/pressure/cpu", "some total=0\n");
    put("proc/pressure/io", "some total=0\n");
    put("proc/self/mountinfo", "9 1 0:44 / /mnt/nfs/test rw - nfs4 192.168.1.1:/srv/test rw\n");
    put("proc/26231/mountstats", "device a mounted on /mnt/nfs/test with fstype nfs4\n"
                                 "\tbytes:\t0 0 0 0 0 0 0 0\n");
    put_link("proc/self/mountstats", "../26231/mountstats");
    unpack("procfs-fixtures.ttar", "fixtures/", "proc/net/rpc/");
    start_node();
    assert_near(fresh_value("nfs_read"), 0, 0);
    unpack("procfs-fixtures.ttar", "fixtures/", "proc/26231/mountstats");
    unpack("procfs-fixtures.ttar", "fixtures/", "proc/pressure/");
    assert_near(fresh_value("nfs_read"), 1210214218, 0);
    assert_near(value("nfs_meta"), 2927395007, 0);
    assert_near(value("cpu_pressure"), 15e-4, 1e-12);
    assert_near(value("io_pressure"), 15e-4, 1e-12);
}

/* The tree lists each memory zone twice: on its own, and inside its package. */
static void power_of_two_sockets(void **state)
{
    (void)state;
    unpack("ceems-sys.ttar", "", "class/powercap/intel-rapl");
    start_node();
    assert_near(fresh_value("power"), 0, 0);
    put("sys/class/powercap/intel-rapl:1:0/energy_uj", "%ld\n", 64930394974 + 1000000);
    sample_until(value("power") != 0);
    assert_true(value("power") > 0 && value("power") <= 1 / 0.02);
}

static void a_lustre_client(void **state)
{
    static const char stats[] = "proc/fs/lustre/llite/lustrefs-ffff88105db50000/stats";
    const char *corpus = getenv("SONDE_CORPUS");
    char path[PATH_MAX];

    (void)state;
    if (!corpus || !*corpus)
        skip();
    put(stats, "snapshot_time 1.0 secs.nsecs\n");
    start_node();
    assert_near(fresh_value("lustre_read"), 0, 0);
    snprintf(path, sizeof(path), "%s/machines/lustre/%s", corpus, stats);
    drop("%s", stats);
    put_link(stats, path);
    assert_near(fresh_value("lustre_read"), 4194304, 0);
    assert_near(value("lustre_write"), 93813797294080, 0);
    assert_near(value("lustre_meta"), 136 + 96 + 12 + 134 + 41 + 85 + 134, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_workstation_and_its_process),
        machine_test(slurm_under_cgroup_version_2),
        machine_test(slurm_under_cgroup_version_1),
        machine_test(fabric_ports_of_three_kinds),
        machine_test(pressure_and_nfs),
        machine_test(power_of_two_sockets),
        machine_test(a_lustre_client),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
