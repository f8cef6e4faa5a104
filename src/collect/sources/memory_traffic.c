/* The traffic of the node's memory controllers. The cores' counters cannot see it: they miss what
 * is prefetched and written back. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"
#include "collect/perf/pmu.h"
#include "collect/perf/processor.h"
#include "collect/ration.h"
#include "collect/scan.h"
#include "collect/source.h"

enum {
    MAX_UNIT_EVENTS = 8
};

static const struct controller {
    const char *prefix; /* of its units' names; a number follows, or nothing */
    struct traffic_event {
        const char *spec;
        double bytes;
    } events[MAX_UNIT_EVENTS];
    bool needs_fabric_dram_events;
} CONTROLLERS[] = {
    {"uncore_imc_", .events = {{"cas_count_read", 64}, {"cas_count_write", 64}}},
    /* Granite Rapids has two halves to each channel. */
    {"uncore_imc_", .events = {{"cas_count_read_sch0", 64},
                               {"cas_count_write_sch0", 64},
                               {"cas_count_read_sch1", 64},
                               {"cas_count_write_sch1", 64}}},
    /* Zen 4 and later: all CAS commands. */
    {"amd_umc_", .events = {{"event=0x0a", 64}}},
    /* The data fabric's eight DRAM channels, which take turns on four counters. */
    {"amd_df",
     {{"event=0x007,umask=0x38", 64},
      {"event=0x047,umask=0x38", 64},
      {"event=0x087,umask=0x38", 64},
      {"event=0x0c7,umask=0x38", 64},
      {"event=0x107,umask=0x38", 64},
      {"event=0x147,umask=0x38", 64},
      {"event=0x187,umask=0x38", 64},
      {"event=0x1c7,umask=0x38", 64}},
     .needs_fabric_dram_events = true},
    /* NVIDIA Grace. */
    {"nvidia_scf_pmu_", .events = {{"cmem_rd_data", 32}, {"cmem_wr_total_bytes", 1}}},
};

struct memory_traffic {
    struct meter {
        struct pmu_group group;
        double bytes; /* for each count */
    } * meters;
    size_t meter_count;
    struct ration ration;
    double total_bytes;
};

static bool is_unit_of(const struct controller *controller, struct root *root, const char *unit)
{
    struct pmu_event event;
    struct processor processor;

    if (!text_starts_with(unit, controller->prefix))
        return false;
    const char *rest = unit + strlen(controller->prefix);
    if (rest[strspn(rest, "0123456789")] ||
        !pmu_encode(root, unit, controller->events[0].spec, &event))
        return false;
    if (!controller->needs_fabric_dram_events)
        return true;
    processor_find(&processor, root);
    return processor.has_fabric_dram_events;
}

/* A unit names one CPU on each socket through which it is read. -1 with errno set. */
static int open_event(struct memory_traffic *traffic, struct root *root, const char *unit,
                      const struct traffic_event *wanted)
{
    struct pmu_event event;
    struct cpu_list cpus = {0};

    if (!pmu_encode(root, unit, wanted->spec, &event) ||
        !cpu_list_add(&cpus, root_read(root, NULL, PMU_FOLDER "/%s/cpumask", unit))) {
        errno = ENOENT;
        return -1;
    }
    for (int cpu = 0; cpu < MAX_CPUS; cpu++) {
        if (!cpu_list_has(&cpus, cpu))
            continue;
        struct meter *meter = ARRAY_APPEND(traffic->meters, traffic->meter_count);
        if (!meter || pmu_group_open(&meter->group, root, &event, 1,
                                     (struct pmu_target){PMU_SOCKET, -1, cpu}) < 0)
            return -1;
        meter->bytes = wanted->bytes;
    }
    return 0;
}

static int open_unit(struct memory_traffic *traffic, struct root *root, const char *unit)
{
    for (const struct controller *controller = CONTROLLERS;
         controller < CONTROLLERS + ARRAY_LENGTH(CONTROLLERS); controller++) {
        if (!is_unit_of(controller, root, unit))
            continue;
        for (size_t i = 0; i < MAX_UNIT_EVENTS && controller->events[i].spec; i++)
            if (open_event(traffic, root, unit, &controller->events[i]) < 0)
                return -1;
        break;
    }
    return 0;
}

static void memory_traffic_close(void *state, struct survey *survey)
{
    struct memory_traffic *traffic = state;

    for (size_t i = 0; i < traffic->meter_count; i++)
        pmu_group_close(&traffic->meters[i].group, survey->hardware);
    free(traffic->meters);
    *traffic = (struct memory_traffic){0};
}

static const char *memory_traffic_open(void *state, struct survey *survey)
{
    struct memory_traffic *traffic = state;
    struct listing listing;
    int cause = 0;

    listing_open(&listing, survey->hardware, PMU_FOLDER);
    for (const char *unit; !cause && (unit = listing_next(&listing));)
        if (open_unit(traffic, survey->hardware, unit) < 0)
            cause = errno;
    listing_close(&listing);
    if (!cause)
        return traffic->meter_count > 0 ? NULL : "no known memory controller shows its counters";
    memory_traffic_close(state, survey);
    return cause == EACCES || cause == EPERM ? "the memory controllers' counters may not be read"
                                             : "the memory controllers' counters cannot be opened";
}

static void memory_traffic_read(void *state, struct survey *survey, double *values)
{
    struct memory_traffic *traffic = state;
    int64_t now_ns = clock_monotonic_ns();
    bool whole = true;

    if (!ration_allows(&traffic->ration, now_ns, survey->budget_cores))
        return;
    for (size_t i = 0; i < traffic->meter_count; i++) {
        double gain = 0;
        whole &= pmu_group_read(&traffic->meters[i].group, &gain);
        traffic->total_bytes += gain * traffic->meters[i].bytes;
    }
    traffic->ration = (struct ration){now_ns, clock_monotonic_ns() - now_ns};
    if (whole)
        values[0] = traffic->total_bytes;
}

const struct source memory_traffic_source = {
    .name = "Memory traffic",
    .key = "counters",
    .remedy = "It needs the module intel_uncore, amd_uncore or arm_cspmu, and either CAP_PERFMON "
              "or kernel.perf_event_paranoid at 0. A virtual machine seldom has it.",
    .channels = {{METRIC_MEMORY_BANDWIDTH, SERIES_NODE, SERIES_COUNTER, .quantum = 65536}},
    .channel_count = 1,
    .state_bytes = sizeof(struct memory_traffic),
    .open = memory_traffic_open,
    .read = memory_traffic_read,
    .close = memory_traffic_close,
};
