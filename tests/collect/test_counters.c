/* Hardware counters, on made-up processors whose events are the kernel's software ones. */
#include <mntent.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "collect/made_machine.h"
#include "collect/perf/counters.h"
#include "collect/perf/pmu.h"
#include "collect/perf/processor.h"
#include "unit.h"

#define CPU PMU_FOLDER "/cpu/"

static struct root root;

static int set_up(void **state)
{
    struct error error;

    return machine_set_up(state) || root_open(&root, machine_folder(), &error);
}

static int tear_down(void **state)
{
    root_close(&root);
    return machine_tear_down(state);
}

static void put_x86(const char *identity)
{
    put("sys/devices/system/cpu/modalias", "cpu:type:x86,%s:feature:,0000,0001\n", identity);
}

/* Every event counts nanoseconds, since software event 0 is a clock. */
static void put_clock_processor(const char *identity)
{
    if (geteuid() != 0)
        skip();
    put_x86(identity);
    put(CPU "type", "1\n");
    put(CPU "format/event", "config1:0-7\n");
    put(CPU "format/umask", "config1:8-15\n");
    put(CPU "events/cpu-cycles", "event=0x3c\n");
    put(CPU "events/instructions", "event=0xc0\n");
}

static void burn(long ns)
{
    struct timespec start, now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < ns);
}

static void terms_go_where_sysfs_says(void **state)
{
    struct pmu_event event;

    (void)state;
    put(CPU "type", "4\n");
    put(CPU "format/event", "config:0-7,32-35\n");
    put(CPU "format/umask", "config:8-15\n");
    put(CPU "format/edge", "config2:18\n");
    put(CPU "events/named", "event=0x1c7,umask=0x38,edge\n");
    assert_true(pmu_encode(&root, "cpu", "named", &event));
    assert_int_equal(event.type, 4);
    assert_int_equal(event.config[0], 0x1000038c7);
    assert_int_equal(event.config[2], 1 << 18);
    assert_false(pmu_encode(&root, "cpu", "unnamed", &event));
    assert_false(pmu_encode(&root, "cpu", "umask=0x100", &event));
    assert_false(pmu_encode(&root, "cpu", "event=?", &event));
    assert_false(pmu_encode(&root, "cpu", "core=1", &event));
}

static void processors_have_their_own_flop_events(void **state)
{
    static const struct {
        const char *identity, *first_spec;
    } rows[] = {
        {"ven0000fam0006mod008F", "event=0xc7,umask=0x03"},
        {"ven0000fam0006mod003F", NULL},
        {"ven0002fam0017mod0001", "event=0x03,umask=0xff"},
        {"ven0002fam001Amod0002", "event=0x03,umask=0x0f"},
        {"ven0002fam0015mod0002", NULL},
    };
    struct processor processor;

    (void)state;
    put(CPU "type", "4\n");
    for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
        put_x86(rows[i].identity);
        processor_find(&processor, &root);
        assert_int_equal(processor.flop_event_count > 0, rows[i].first_spec != NULL);
        if (rows[i].first_spec)
            assert_string_equal(processor.flop_events[0].spec, rows[i].first_spec);
    }

    drop(CPU);
    put(PMU_FOLDER "/armv8_pmuv3_0/cpus", "0-47\n");
    put("sys/devices/system/cpu/cpu0/regs/identification/midr_el1", "0x00000000461f0010\n");
    put("proc/sys/abi/sve_default_vector_length", "64\n");
    processor_find(&processor, &root);
    assert_int_equal(processor.flop_event_count, 2);
    assert_near(processor.flop_events[1].flops, 4, 0);

    put(PMU_FOLDER "/armv9_cortex_a520/cpus", "48\n");
    processor_find(&processor, &root);
    assert_non_null(processor.no_unit);
}

static void each_stretch_is_scaled_by_its_own_share(void **state)
{
    struct pmu_group group = {.count = 1};
    double gain;

    (void)state;
    assert_true(pmu_group_advance(&group, &(struct pmu_reading){1, 100, 100, {50}}, &gain));
    assert_near(gain, 50, 0);
    assert_true(pmu_group_advance(&group, &(struct pmu_reading){1, 200, 125, {60}}, &gain));
    assert_near(gain, 40, 0);
    /* A stretch with no turn is not one with no events. */
    assert_false(pmu_group_advance(&group, &(struct pmu_reading){1, 300, 125, {60}}, &gain));
    assert_true(pmu_group_advance(&group, &(struct pmu_reading){1, 400, 225, {70}}, &gain));
    assert_near(gain, 20, 0);
    assert_true(pmu_group_advance(&group, &(struct pmu_reading){1, 400, 225, {70}}, &gain));
    assert_near(gain, 0, 0);
}

static void a_process_is_counted_with_weights_for_widths(void **state)
{
    double values[COUNTER_CHANNEL_COUNT];

    (void)state;
    put_clock_processor("ven0000fam0006mod0055");
    int events_left = root.events_left;
    struct counters *counters = counters_create(&root);
    counters_add_process(counters, getpid(), false);
    burn(100000000);
    counters_read(counters, INFINITY, values);
    assert_true(values[COUNTER_CYCLES] >= 0.95e8);
    assert_near(values[COUNTER_FLOPS] / values[COUNTER_CYCLES], 1 + 2 + 4 + 8 + 16, 3);
    assert_near(values[COUNTER_IPC], 1, 0.1);
    assert_true(isnan(values[COUNTER_CACHE_MISSES]));
    assert_non_null(counters_why_not(counters, COUNTER_CACHE_MISSES));

    counters_read(counters, 1e-12, values);
    assert_true(isnan(values[COUNTER_CYCLES]));
    assert_near(values[COUNTER_IPC], 1, 0.1);

    /* A second process that cannot be counted would make the sum too low. */
    root.events_left = 0;
    counters_add_process(counters, getpid(), false);
    assert_non_null(strstr(counters_why_not(counters, COUNTER_IPC), "descriptors"));
    root.events_left = events_left;
    counters_destroy(counters);
}

/* Links "cgroup" to the top of the hierarchy that perf_event belongs to. */
static void link_cgroups(void)
{
    FILE *mounts = setmntent("/proc/self/mounts", "r");
    char folder[256] = "";

    for (const struct mntent *mount; mounts && (mount = getmntent(mounts));)
        if (hasmntopt(mount, "perf_event") || (!*folder && !strcmp(mount->mnt_type, "cgroup2")))
            snprintf(folder, sizeof(folder), "%s", mount->mnt_dir);
    endmntent(mounts);
    if (!*folder)
        skip();
    put_link("cgroup", folder);
}

static void a_cgroup_is_counted_on_its_cpus(void **state)
{
    double values[COUNTER_CHANNEL_COUNT];
    struct cores cores;

    (void)state;
    put_clock_processor("ven0002fam0019mod0011");
    link_cgroups();
    put_link("sys/devices/system/cpu/online", "/sys/devices/system/cpu/online");
    cores_find_online(&cores, &root);
    root.events_left = 8 * MAX_CPUS;

    struct counters *counters = counters_create(&root);
    counters_add_cgroup(counters, "cgroup", &cores.allowed);
    assert_null(counters_why_not(counters, COUNTER_FLOPS));
    burn(50000000);
    counters_read(counters, INFINITY, values);
    assert_true(values[COUNTER_FLOPS] >= 4.5e7);
    counters_destroy(counters);

    counters = counters_create(&root);
    counters_add_cgroup(counters, "no/such/cgroup", &cores.allowed);
    assert_non_null(counters_why_not(counters, COUNTER_FLOPS));
    counters_destroy(counters);
}

static void memory_controllers_give_64_bytes_a_count(void **state)
{
    (void)state;
    if (geteuid() != 0)
        skip();
    put(PMU_FOLDER "/uncore_imc_0/type", "1\n");
    put(PMU_FOLDER "/uncore_imc_0/cpumask", "0\n");
    put(PMU_FOLDER "/uncore_imc_0/format/event", "config1:0-7\n");
    put(PMU_FOLDER "/uncore_imc_0/events/cas_count_read", "event=0x04\n");
    start_node();
    assert_null(channel_of("memory_bandwidth")); /* reads alone would pass for all */

    put(PMU_FOLDER "/uncore_imc_0/events/cas_count_write", "event=0x05\n");
    put(PMU_FOLDER "/uncore_imc_free_running_0/type", "1\n");
    start_node();
    sample();
    usleep(20000);
    sample();
    assert_true(value("memory_bandwidth") >= 2 * 64 * 19e6);
}

static void profilers_are_recognised(void **state)
{
    static const char papi[] = "A=1\0PAPI_EVENTS=PAPI_DP_OPS", empty[] = "PAPI_EVENTS=";

    (void)state;
    put_process((struct fake_process){200, RECORDER, .name = "likwid-perfctr"});
    put_process((struct fake_process){201, RECORDER, .name = "perfect_solver"});
    put_link("proc/201/fd/3", "anon_inode:[perf_event]x");
    assert_true(counters_wanted_by(&root, 200));
    assert_false(counters_wanted_by(&root, 201));
    put_link("proc/201/fd/4", "anon_inode:[perf_event]");
    assert_true(counters_wanted_by(&root, 201));
    assert_true(counters_named_in(papi, sizeof(papi)));
    assert_false(counters_named_in(empty, sizeof(empty)));
}

#define counter_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        counter_test(terms_go_where_sysfs_says),
        counter_test(processors_have_their_own_flop_events),
        counter_test(each_stretch_is_scaled_by_its_own_share),
        counter_test(a_process_is_counted_with_weights_for_widths),
        counter_test(a_cgroup_is_counted_on_its_cpus),
        counter_test(memory_controllers_give_64_bytes_a_count),
        counter_test(profilers_are_recognised),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
