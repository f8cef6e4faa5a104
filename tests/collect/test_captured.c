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

int main(void)
{
    const struct CMUnitTest tests[] = {
        machine_test(a_workstation_and_its_process),
        machine_test(slurm_under_cgroup_version_2),
        machine_test(slurm_under_cgroup_version_1),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
