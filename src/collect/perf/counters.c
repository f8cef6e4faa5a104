#include "collect/perf/counters.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "collect/perf/pmu.h"
#include "collect/perf/processor.h"
#include "collect/ration.h"
#include "collect/sources/counters.h"

enum {
    MAX_PLANS = 4,
    /* Fewer are the odd wake-up of a sleeping job, whose ipc says nothing. */
    LEAST_CYCLES_FOR_IPC = 1000000,
};

/* One group of events, and the channels that they add to. */
struct plan {
    struct pmu_event events[MAX_GROUP_EVENTS];
    enum counter_channel channels[MAX_GROUP_EVENTS];
    double weights[MAX_GROUP_EVENTS];
    size_t count;
};

struct counters {
    struct root *root;
    struct plan plans[MAX_PLANS];
    size_t plan_count;
    const char *reasons[COUNTER_CHANNEL_COUNT];

    struct running_group {
        const struct plan *plan;
        struct pmu_group group;
    } * groups;
    size_t group_count;

    struct ration ration;
    double totals[COUNTER_CHANNEL_COUNT]; /* that of ipc is its last value */
};

static void give_up(struct counters *counters, const struct plan *plan, const char *reason)
{
    for (size_t i = 0; i < plan->count; i++) {
        if (!counters->reasons[plan->channels[i]])
            counters->reasons[plan->channels[i]] = reason;
        if (plan->channels[i] == COUNTER_CYCLES && !counters->reasons[COUNTER_IPC])
            counters->reasons[COUNTER_IPC] = reason;
    }
    /* Flops may take two groups, and one is of no use alone. */
    for (size_t i = 0; i < counters->group_count; i++)
        if (counters->reasons[counters->groups[i].plan->channels[0]])
            pmu_group_close(&counters->groups[i].group, counters->root);
}

void counters_stop(struct counters *counters, const char *reason)
{
    for (size_t i = 0; i < counters->plan_count; i++)
        give_up(counters, &counters->plans[i], reason);
}

/* Adds an event to the newest plan. */
static void plan_event(struct counters *counters, const char *unit, const char *spec,
                       enum counter_channel channel, double weight)
{
    struct plan *plan = &counters->plans[counters->plan_count - 1];

    plan->channels[plan->count] = channel;
    plan->weights[plan->count] = weight;
    if (!pmu_encode(counters->root, unit, spec, &plan->events[plan->count++]))
        counters->reasons[plan->channels[0]] = "the kernel knows no such event on this processor";
}

struct counters *counters_create(struct root *root)
{
    struct counters *counters = calloc(1, sizeof(*counters));
    struct processor processor;

    if (!counters)
        return NULL;
    counters->root = root;
    counters->totals[COUNTER_IPC] = NAN;
    processor_find(&processor, root);
    for (int i = 0; i < COUNTER_CHANNEL_COUNT; i++)
        counters->reasons[i] = processor.no_unit;
    if (processor.no_unit)
        return counters;

    counters->plan_count++;
    plan_event(counters, processor.unit, processor.cycles, COUNTER_CYCLES, 1);
    plan_event(counters, processor.unit, processor.instructions, COUNTER_INSTRUCTIONS, 1);
    counters->reasons[COUNTER_INSTRUCTIONS] = counters->reasons[COUNTER_IPC] =
        counters->reasons[COUNTER_CYCLES];
    counters->plan_count++;
    plan_event(counters, processor.unit, processor.cache_misses, COUNTER_CACHE_MISSES, 1);
    for (size_t i = 0; i < processor.flop_event_count; i++) {
        counters->plan_count += i % MAX_GROUP_EVENTS == 0;
        plan_event(counters, processor.unit, processor.flop_events[i].spec, COUNTER_FLOPS,
                   processor.flop_events[i].flops);
    }
    if (processor.flop_event_count == 0)
        counters->reasons[COUNTER_FLOPS] = "no event is known to count flops on this processor";
    return counters;
}

void counters_destroy(struct counters *counters)
{
    if (!counters)
        return;
    for (size_t i = 0; i < counters->group_count; i++)
        pmu_group_close(&counters->groups[i].group, counters->root);
    free(counters->groups);
    free(counters);
}

static const char *why_refused(int cause)
{
    if (cause == EACCES || cause == EPERM)
        return "the kernel forbids perf_event_open";
    if (cause == EMFILE || cause == ENFILE || cause == ENOMEM)
        return "there are too few descriptors for the hardware counters";
    return cause == EBUSY ? "another program holds the hardware counters"
                          : "the kernel refuses to count it";
}

/* A sum that lacks one target would pass for the whole, so a failure ends the channel. */
static void add_target(struct counters *counters, struct pmu_target target)
{
    for (const struct plan *plan = counters->plans; plan < counters->plans + counters->plan_count;
         plan++) {
        struct pmu_group group;

        if (counters->reasons[plan->channels[0]])
            continue;
        if (pmu_group_open(&group, counters->root, plan->events, plan->count, target) < 0) {
            if (errno != ESRCH && !(errno == ENODEV && target.cpu >= 0)) /* gone, or offline */
                give_up(counters, plan, why_refused(errno));
            continue;
        }
        struct running_group *running = ARRAY_APPEND(counters->groups, counters->group_count);
        if (running) {
            *running = (struct running_group){plan, group};
        } else {
            pmu_group_close(&group, counters->root);
            give_up(counters, plan, why_refused(ENOMEM));
        }
    }
}

void counters_add_process(struct counters *counters, pid_t pid, bool only_programs)
{
    add_target(counters, (struct pmu_target){only_programs ? PMU_PROGRAMS : PMU_PROCESS, pid, -1});
}

void counters_add_cgroup(struct counters *counters, const char *folder, const struct cpu_list *cpus)
{
    int cgroup = openat(counters->root->descriptor, folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    for (int cpu = 0; cgroup >= 0 && cpu < MAX_CPUS; cpu++)
        if (cpu_list_has(cpus, cpu))
            add_target(counters, (struct pmu_target){PMU_CGROUP, cgroup, cpu});
    if (counters->group_count == 0)
        counters_stop(counters, "the job has no cgroup that can be counted");
    if (cgroup >= 0)
        close(cgroup);
}

struct channel counters_channel(enum counter_channel channel)
{
    const struct source_channel *row = &counters_source.channels[channel];

    return (struct channel){.name = metric_catalogue[row->metric].name,
                            .scope = row->scope,
                            .kind = row->kind,
                            .factor = 1,
                            .quantum = row->quantum};
}

const char *counters_why_not(const struct counters *counters, enum counter_channel channel)
{
    return counters->reasons[channel];
}

/* Sets the channels of which some part is not known. Its gain comes with a later read. */
static void update(struct counters *counters, bool lacking[COUNTER_CHANNEL_COUNT])
{
    double sums[COUNTER_CHANNEL_COUNT] = {0};
    size_t known[MAX_PLANS] = {0};

    for (size_t i = 0; i < counters->group_count; i++) {
        const struct plan *plan = counters->groups[i].plan;
        struct pmu_group *group = &counters->groups[i].group;
        double gains[MAX_GROUP_EVENTS];

        if (group->count == 0 || !pmu_group_read(group, gains))
            continue;
        known[plan - counters->plans]++;
        for (size_t event = 0; event < plan->count; event++)
            sums[plan->channels[event]] += gains[event] * plan->weights[event];
    }
    for (size_t i = 0; i < counters->plan_count; i++)
        for (size_t event = 0; event < counters->plans[i].count; event++)
            lacking[counters->plans[i].channels[event]] |= known[i] == 0;
    for (int channel = 0; channel < COUNTER_CHANNEL_COUNT; channel++)
        counters->totals[channel] += sums[channel];
    counters->totals[COUNTER_IPC] = sums[COUNTER_CYCLES] >= LEAST_CYCLES_FOR_IPC
                                        ? sums[COUNTER_INSTRUCTIONS] / sums[COUNTER_CYCLES]
                                        : NAN;
}

void counters_read(struct counters *counters, double budget_cores, double *values)
{
    int64_t now_ns = clock_monotonic_ns();
    bool due = ration_allows(&counters->ration, now_ns, budget_cores);
    bool lacking[COUNTER_CHANNEL_COUNT] = {false};

    if (due) {
        update(counters, lacking);
        counters->ration = (struct ration){now_ns, clock_monotonic_ns() - now_ns};
    }
    for (int channel = 0; channel < COUNTER_CHANNEL_COUNT; channel++)
        values[channel] =
            counters->reasons[channel] || lacking[channel] || (!due && channel != COUNTER_IPC)
                ? NAN
                : counters->totals[channel];
}
