/* Features of the job's allocation, its ending, and the time that a scope covers. */
#include <math.h>

#include "analysis/features/feature.h"
#include "base/units.h"

static double duration(const struct scope *scope, int whole)
{
    return whole ? scope->study->job->duration_s : scope->duration_s;
}

static double extent(const struct scope *scope, int unused)
{
    (void)unused;
    return 100 * scope->duration_s / scope->study->job->duration_s;
}

enum allocation {
    NODES,
    CORES,
    CORES_KNOWN,
    NODE_CORES,
    SCHEDULED,
    TIME_LIMIT,
    TIME_USED
};

static double allocation(const struct scope *scope, int what)
{
    const struct job *job = scope->study->job;

    switch ((enum allocation)what) {
    case NODES:
        return (double)job->node_count;
    case CORES:
        return job_cores(job);
    case CORES_KNOWN:
        return !isnan(job_cores(job));
    case NODE_CORES:
        return job_cores(job) / (double)job->node_count;
    case SCHEDULED:
        return job->scheduler != NULL;
    case TIME_LIMIT:
        return job->time_limit_s;
    case TIME_USED:
        return 100 * job->duration_s / job->time_limit_s;
    }
    return NAN;
}

static double ended(const struct scope *scope, int state)
{
    return scope->study->job->state == (enum job_state)state;
}

static double start(const struct scope *scope, int unused)
{
    (void)unused;
    return scope->stage_count ? 100 * scope_stage(scope, 0)->start_s / scope->study->job->duration_s
                              : 0;
}

static double period(const struct scope *scope, int as_count)
{
    struct mean length_s = {0};

    for (size_t i = 0; i < scope->stage_count; i++) {
        const struct stage *stage = scope_stage(scope, i);
        mean_add(&length_s, stage->period.length_s, stage->end_s - stage->start_s);
    }
    if (as_count)
        return length_s.weight > 0 ? round(length_s.weight / mean_of(length_s)) : 0;
    return mean_of(length_s);
}

static void describe_when(const struct scope *scope, int unused, struct buffer *out)
{
    (void)unused;
    if (!scope->stage_count || scope->duration_s >= 0.995 * scope->study->job->duration_s) {
        buffer_add(out, "from start to end");
        return;
    }
    size_t last = scope->stage_count - 1;
    if (scope->stages[last] - scope->stages[0] == last) {
        double start_s = scope_stage(scope, 0)->start_s, end_s = scope_stage(scope, last)->end_s;

        struct time_range range =
            units_time_range(start_s, end_s, end_s - start_s, scope->study->job->duration_s);
        buffer_printf(out, "from %s to %s %s", range.start.text, range.end.text, range.unit);
    } else if (scope->stage_count > 4) {
        buffer_printf(out, "in %zu stages", scope->stage_count);
    } else {
        for (size_t i = 0; i <= last; i++)
            buffer_printf(out, "%s%zu",
                          i == 0      ? "in stages "
                          : i == last ? " and "
                                      : ", ",
                          scope->stages[i] + 1);
    }
}

static void find_nodes_with(const struct scope *scope, int status, bool *picked)
{
    for (size_t i = 0; i < scope->study->job->node_count; i++)
        picked[i] = scope->study->job->nodes[i]->status == (enum node_status)status;
}

static void name_top_program(const struct scope *scope, int by_system_time, struct buffer *out)
{
    const struct job *job = scope->study->job;
    const char *name = "";
    double most_s = 0;

    for (size_t i = 0; job->program_count > 1 && i < job->program_count; i++) {
        double time_s = job->programs[i].system_s + (by_system_time ? 0 : job->programs[i].user_s);
        if (time_s > most_s) {
            most_s = time_s;
            name = job->programs[i].name;
        }
    }
    buffer_add(out, name);
}

const struct feature job_features[] = {
    {"duration", "s", "The length of the stages in question.", .number = duration, NO_METRIC},
    {"job_duration", "s", "The length of the job.", .number = duration, .argument = true,
     NO_METRIC},
    {"extent", "%", "The share of the job that the stages in question cover.", .number = extent,
     NO_METRIC},
    {"start", "%", "How far into the job they start.", .number = start, NO_METRIC},
    {"period", "s", "The length of their cycle.", .number = period, NO_METRIC,
     .or_lacks = "no cycle was found"},
    {"cycles", "", "The number of their cycles, or 0. The metric of that name is cycles.avg.",
     .number = period, .argument = true, NO_METRIC},
    {"nodes", "", "The job's nodes.", .number = allocation, .argument = NODES, NO_METRIC},
    {"cores", "", "The job's physical cores, on all nodes.", .number = allocation,
     .argument = CORES, NO_METRIC, .or_lacks = "the number of cores is not known"},
    {"cores_known", "", "1 if that number is known, or 0.", .number = allocation,
     .argument = CORES_KNOWN, NO_METRIC},
    {"node_cores", "", "The job's physical cores on each node.", .number = allocation,
     .argument = NODE_CORES, NO_METRIC, .or_lacks = "the number of cores is not known"},
    {"scheduled", "", "1 if a scheduler granted the job its resources, or 0.", .number = allocation,
     .argument = SCHEDULED, NO_METRIC},
    {"time_limit", "s", "The time that the job asked for.", .number = allocation,
     .argument = TIME_LIMIT, NO_METRIC, .or_lacks = "no time limit is known"},
    {"time_limit_used", "%", "The share of that time which it ran.", .number = allocation,
     .argument = TIME_USED, NO_METRIC, .or_lacks = "no time limit is known"},
    {"completed", "", "1 if the job ran to its end with no error, or 0.", .number = ended,
     .argument = JOB_COMPLETED, NO_METRIC},
    {"timed_out", "", "1 if it was stopped at its time limit, or 0.", .number = ended,
     .argument = JOB_TIMEOUT, NO_METRIC},
    {"out_of_memory", "", "1 if it was killed for lack of memory, or 0.", .number = ended,
     .argument = JOB_OUT_OF_MEMORY, NO_METRIC},
    {"lost_node", "", "1 if it ended because a node failed, or 0.", .number = ended,
     .argument = JOB_NODE_FAIL, NO_METRIC},
    {"cancelled", "", "1 if it was cancelled, or 0.", .number = ended, .argument = JOB_CANCELLED,
     NO_METRIC},
    {"silent_node_names", "", "The nodes whose measurements stop early.", FEATURE_NODES,
     .pick_nodes = find_nodes_with, .argument = NODE_CUT_SHORT},
    {"when", "", "The stages in question, such as \"from 4 to 10 min\".", FEATURE_TEXT,
     .text = describe_when},
    {"top_program", "", "Of several programs, the one with the most CPU time.", FEATURE_TEXT,
     .text = name_top_program},
    {"top_kernel_program", "", "Of several programs, the one with the most system time.",
     FEATURE_TEXT, .text = name_top_program, .argument = true},
    {0},
};
