/* The features that a job's accounts can support, worked out from those alone. */
#include "analysis/features/accounts.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

enum allocation {
    NODES,
    CORES,
    NODE_CORES,
    USED_NODES,
    UNUSED_NODES,
    UNUSED_NODES_SHARE
};

static double allocation(const struct scope *scope, int what)
{
    const struct totals *totals = scope->study->totals;
    const struct account *account = totals->account;
    double used_share =
        isnan(account->nodes_used) && account->nodes != 1 ? NAN : totals->used_share;

    switch ((enum allocation)what) {
    case NODES:
        return account->nodes;
    case CORES:
        return account_cores(account);
    case NODE_CORES:
        return account_cores(account) / account->nodes;
    case USED_NODES:
        return round(used_share * account->nodes);
    case UNUSED_NODES:
        return round((1 - used_share) * account->nodes);
    case UNUSED_NODES_SHARE:
        return 100 * (1 - used_share);
    }
    return NAN;
}

enum cores {
    COMPUTING,
    WAITING,
    WAITING_TIME,
    BUSY,
    WORKING,
    UNUSED_SHARE,
    GRANTED_UNUSED_SHARE,
    STOPPED,
    FLOPS_EACH,
    FLOPS_OF_PEAK
};

/* Of the used nodes. Costs are shares of the whole allocation, so that they add up. */
static double cores(const struct scope *scope, int what)
{
    const struct totals *totals = scope->study->totals;
    double share = totals->busy_cores / totals->node.cores;
    double working = totals_look_serial(totals) ? 1 : NAN;

    switch ((enum cores)what) {
    case COMPUTING:
        return 100 * share;
    case WAITING:
        return totals->may_be_threads ? NAN : 100 * (1 - share);
    case WAITING_TIME:
        return (1 - share) * totals->used_share * scope->duration_s;
    case BUSY:
        return totals->busy_cores;
    case WORKING:
        return working;
    case UNUSED_SHARE:
        return share >= 0.8 ? 0 : 100 * (1 - working / totals->node.cores);
    case GRANTED_UNUSED_SHARE:
        return 100 * (1 - working / totals->node.cores) * totals->used_share;
    case STOPPED:
        return share >= 0.99 || working == 1 ? 0 : NAN;
    case FLOPS_EACH:
        return scope_average(scope, METRIC_FLOPS) / totals->busy_cores;
    case FLOPS_OF_PEAK:
        return 100 * scope_average(scope, METRIC_FLOPS) / totals->node.peak_flops / share;
    }
    return NAN;
}

enum memory {
    PEAK,
    LIMIT,
    PEAK_OF_LIMIT,
    SPARE,
    REQUESTED
};

static double memory(const struct scope *scope, int what)
{
    const struct totals *totals = scope->study->totals;
    const struct account *account = totals->account;
    double limit_bytes = totals->node.memory_limit_bytes;
    double fullness = account->memory_peak_bytes / limit_bytes;

    switch ((enum memory)what) {
    case PEAK:
        return account->memory_peak_bytes;
    case LIMIT:
        return limit_bytes;
    case PEAK_OF_LIMIT:
        /* A bound can show that memory was to spare, but not that it was short. */
        return account->memory_peak_is_bound == 1 && fullness > 0.5 ? NAN : 100 * fullness;
    case SPARE:
        return limit_bytes - account->memory_peak_bytes;
    case REQUESTED:
        return fullness > 0.5 && isnan(account->memory_is_default)
                   ? 0
                   : account_asked_for_memory(account);
    }
    return NAN;
}

enum gpus {
    COUNT,
    IS_GPU_JOB,
    UNUSED,
    UNUSED_PERCENT,
    BUSY_PERCENT,
    IDLE_PERCENT
};

/* An average over several GPUs shows that all were idle, but not that some were. */
static double gpus(const struct scope *scope, int what)
{
    const struct account *account = scope->study->totals->account;
    double count = scope->study->diagnosis->gpus;
    double percent = account_average(account, METRIC_GPU_UTIL);
    bool all_unused = percent<1, none_unused = percent> 100 * (count - 1) / count;

    if (what == COUNT)
        return count;
    if (isnan(percent))
        return what == IS_GPU_JOB && count == 0 ? 0 : NAN;
    switch ((enum gpus)what) {
    case UNUSED:
        return all_unused ? count : none_unused ? 0 : NAN;
    case UNUSED_PERCENT:
        return all_unused ? 100 : none_unused ? 0 : NAN;
    case BUSY_PERCENT:
        return percent;
    case IDLE_PERCENT:
        return 100 - percent;
    default:
        return !all_unused;
    }
}

static const char NO_CPU_TIME[] = "the accounts have no CPU time";
static const char NO_STEPS[] = "the accounts do not show where its steps ran";
static const char NO_PEAK[] = "the accounts have no peak for a node";
static const char NO_GPU_USE[] = "the accounts do not show whether its GPUs did the work";

static const struct account_feature features[] = {
    {.name = "accounted"},
    {.name = "duration"},
    {.name = "job_duration"},
    {.name = "extent"},
    {.name = "start"},
    {.name = "when"},
    {.name = "scheduled"},
    {.name = "cores_known"},
    {.name = "completed"},
    {.name = "timed_out"},
    {.name = "out_of_memory"},
    {.name = "lost_node"},
    {.name = "cancelled"},
    {.name = "special_unused"},
    {.name = "special_is_gpu"},
    {.name = "special_is_memory"},
    {.name = "has_better_partition"},
    {.name = "partition"},
    {.name = "better_partition"},
    {.name = "unused_node_names"},
    {"time_limit", .lacks = "no time limit is known"},
    {"time_limit_used", .lacks = "no time limit is known"},
    {"nodes", allocation, NODES, "the number of nodes is not known"},
    {"cores", allocation, CORES, "the number of cores is not known"},
    {"node_cores", allocation, NODE_CORES, "the number of cores is not known"},
    {"used_nodes", allocation, USED_NODES, NO_STEPS},
    {"unused_nodes", allocation, UNUSED_NODES, NO_STEPS},
    {"unused_nodes_share", allocation, UNUSED_NODES_SHARE, NO_STEPS},
    {"computing", cores, COMPUTING, NO_CPU_TIME},
    {"waiting", cores, WAITING, NO_CPU_TIME},
    {"waiting_time", cores, WAITING_TIME, NO_CPU_TIME},
    {"busy_cores", cores, BUSY, NO_CPU_TIME},
    {"working_cores", cores, WORKING, NULL},
    {"unused_cores", cores, UNUSED_SHARE, NULL},
    {"unused_granted_cores", cores, GRANTED_UNUSED_SHARE, NULL},
    {"stopped", cores, STOPPED, NULL},
    {"flops_per_core", cores, FLOPS_EACH, NULL},
    {"flops_of_busy_peak", cores, FLOPS_OF_PEAK, NULL},
    {"memory_peak", memory, PEAK, NO_PEAK},
    {"memory_limit", memory, LIMIT, "no memory limit is known"},
    {"memory_peak_of_limit", memory, PEAK_OF_LIMIT, NO_PEAK},
    {"memory_spare", memory, SPARE, NO_PEAK},
    {"memory_requested", memory, REQUESTED, "it may be the default that comes with the cores"},
    {"gpus", gpus, COUNT, NULL},
    {"gpu_job", gpus, IS_GPU_JOB, NO_GPU_USE},
    {"unused_gpus", gpus, UNUSED, NO_GPU_USE},
    {"unused_gpus_share", gpus, UNUSED_PERCENT, NO_GPU_USE},
    {"used_gpu_util", gpus, BUSY_PERCENT, NO_GPU_USE},
    {"used_gpu_idle", gpus, IDLE_PERCENT, NO_GPU_USE},
};

const struct account_feature *account_feature_find(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(features); i++)
        if (strcmp(features[i].name, name) == 0)
            return &features[i];
    return NULL;
}

const char *account_feature_why_unknown(const struct account_feature *feature,
                                        const struct study *study)
{
    const struct totals *totals = study->totals;
    const struct account *account = totals->account;
    const char *reason = feature ? feature->lacks : NULL;
    bool of_memory = feature && feature->number == memory;

    if (reason == NO_CPU_TIME && totals->may_be_threads)
        return "half its CPUs were busy, which is full use if they are hardware threads";
    if ((reason == NO_CPU_TIME || of_memory) && account->state == JOB_RUNNING)
        return "the accounts have that once the job ends";
    if (of_memory && isnan(totals->node.memory_limit_bytes))
        return "no memory limit is known";
    if (reason == NO_CPU_TIME && account->shares_nodes == 1)
        return "averages of a shared node are not the job's own";
    if (reason == NO_GPU_USE && !isnan(account->averages[METRIC_GPU_UTIL]))
        return NULL;
    return reason;
}

static double is_accounted(const struct scope *scope, int unused)
{
    (void)unused;
    return scope->study->totals != NULL;
}

const struct feature accounts_features[] = {
    {"accounted", "", "1 if only the scheduler's totals are known, and no series; or 0.",
     .number = is_accounted, NO_METRIC},
    {0},
};
