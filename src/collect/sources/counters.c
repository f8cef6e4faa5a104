/* The job's hardware counters. They are set on the recorder, where they stay off, and the command
 * inherits them. */
#include "collect/sources/counters.h"

#include "base/clock.h"
#include "collect/perf/counters.h"
#include "collect/ration.h"

static const char WANTED[] = "the job uses the hardware counters itself";

struct job_counters {
    struct counters *counters;
    size_t looks; /* at the job's processes, for one that counts too */
    struct ration look_ration;
};

static const char *why_none(const struct counters *counters)
{
    for (enum counter_channel channel = 0; channel < COUNTER_CHANNEL_COUNT; channel++)
        if (!counters_why_not(counters, channel))
            return NULL;
    return counters_why_not(counters, COUNTER_CYCLES);
}

static const char *counters_open(void *state, struct survey *survey)
{
    struct job_counters *job = state;
    pid_t recorder = survey->tree.recorder.pid;

    if (!(job->counters = counters_create(survey->hardware)))
        return "the recorder was out of memory";
    if (why_none(job->counters))
        return why_none(job->counters);

    const char *environment = root_read(&survey->root, NULL, "proc/%d/environ", recorder);
    if (environment && counters_named_in(environment, survey->root.text.length))
        return WANTED;
    counters_add_process(job->counters, recorder, true);
    return why_none(job->counters);
}

void counters_source_adopt(void *state, struct survey *survey, pid_t pid, bool fosters)
{
    struct job_counters *job = state;
    struct process_stat stat = {.parent = pid};

    /* It has inherited counters already if it descends from any process that has them. */
    for (int depth = 0; depth < MAX_ANCESTORS && stat.parent > 1; depth++) {
        const struct process *known;
        pid_t ancestor = stat.parent;

        HASH_FIND_INT(survey->tree.processes, &ancestor, known);
        if (ancestor == survey->tree.recorder.pid ||
            (known && (!known->stranger || known->fosters)))
            return;
        if (!process_peek(&survey->root, ancestor, &stat))
            break;
    }
    counters_add_process(job->counters, pid, fosters);
}

/* One process at a time, in turn. Taking turns on the hardware would blur the job's own counts. */
static void look_for_rival(struct job_counters *job, struct survey *survey)
{
    const struct process *process = tree_next(&survey->tree, NULL);
    int64_t now_ns = clock_monotonic_ns();

    if (!process || why_none(job->counters) ||
        !ration_allows(&job->look_ration, now_ns, survey->budget_cores))
        return;
    for (size_t i = 0; process && i < job->looks; i++)
        process = tree_next(&survey->tree, process);
    if (!process) {
        process = tree_next(&survey->tree, NULL);
        job->looks = 0;
    }
    job->looks++;
    bool wanted = counters_wanted_by(&survey->root, process->pid);
    job->look_ration = (struct ration){now_ns, clock_monotonic_ns() - now_ns};
    if (wanted)
        counters_stop(job->counters, WANTED);
}

static void counters_source_read(void *state, struct survey *survey, double *values)
{
    struct job_counters *job = state;

    look_for_rival(job, survey);
    counters_read(job->counters, survey->budget_cores, values);
}

static const char *counters_source_why_not(const void *state, size_t channel)
{
    const struct job_counters *job = state;

    return counters_why_not(job->counters, (enum counter_channel)channel);
}

static int counters_describe(const void *state, const struct survey *survey, struct job *job,
                             struct node *node)
{
    const char *reason = why_none(((const struct job_counters *)state)->counters);

    (void)survey;
    (void)node;
    if (reason)
        job_warn(job, "Hardware counters were given up: %s.", reason);
    return 0;
}

static void counters_close(void *state, struct survey *survey)
{
    (void)survey;
    counters_destroy(((struct job_counters *)state)->counters);
}

const struct source counters_source = {
    .name = "Hardware counters",
    .key = "counters",
    .remedy = "They need kernel.perf_event_paranoid at 2 or less, a virtual machine that passes "
              "them on, and a container that allows perf_event_open. docs/measuring.md lists the "
              "processors whose flops are known.",
    .channels =
        {
            [COUNTER_FLOPS] = {METRIC_FLOPS, SERIES_JOB, SERIES_COUNTER, .quantum = 1e4},
            [COUNTER_INSTRUCTIONS] = {METRIC_INSTRUCTIONS, SERIES_JOB, SERIES_COUNTER,
                                      .quantum = 1e5},
            [COUNTER_CYCLES] = {METRIC_CYCLES, SERIES_JOB, SERIES_COUNTER, .quantum = 1e5},
            [COUNTER_IPC] = {METRIC_IPC, SERIES_JOB, SERIES_TRAILING, .quantum = 0.01},
            [COUNTER_CACHE_MISSES] = {METRIC_CACHE_MISSES, SERIES_JOB, SERIES_COUNTER,
                                      .quantum = 100},
        },
    .channel_count = COUNTER_CHANNEL_COUNT,
    .state_bytes = sizeof(struct job_counters),
    .open = counters_open,
    .read = counters_source_read,
    .describe = counters_describe,
    .close = counters_close,
    .why_not = counters_source_why_not,
};
