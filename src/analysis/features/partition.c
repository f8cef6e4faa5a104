/* Features of how a job suits its partition. Without a description of the cluster, every job does.
 */
#include <math.h>

#include "analysis/features/feature.h"
#include "base/hostlist.h"
#include "model/cluster.h"

static enum special_resource special_of(const struct job *job)
{
    return job->home ? cluster_special(job->machine, job->home) : SPECIAL_NONE;
}

/* With the margin that a next request has. */
static double needed_bytes(const struct study *study)
{
    double peak_bytes = study->diagnosis->memory_peak_bytes;
    const struct node *node = study_first_node(study);

    return isnan(peak_bytes) && node ? node->memory_limit_bytes : 1.2 * peak_bytes;
}

static bool can_take(const struct partition *other, const struct study *study)
{
    const struct job *job = study->job;
    const struct node *node = study_first_node(study);
    enum special_resource special = cluster_special(job->machine, other);
    bool leaves_memory = special_of(job) == SPECIAL_MEMORY;

    if (other == job->home || (other->is_node_type && !job->home->is_node_type) ||
        (special != SPECIAL_NONE && (special != SPECIAL_MEMORY || leaves_memory)))
        return false;
    if (leaves_memory ? !(needed_bytes(study) <= other->node.memory_bytes)
                      : needed_bytes(study) > other->node.memory_bytes)
        return false;
    /* Nodes with fewer cores will do for a job that left its GPUs unused: it can take more. */
    return !(1.25 * job->duration_s > other->time_limit_s) &&
           !(leaves_memory && node && node->cores > other->node.cores) &&
           !(other->node_count && job_node_total(job) > (double)other->node_count);
}

/* Plain before special, and then the one with the most nodes, where a job starts soonest. */
static const struct partition *better_partition(const struct study *study)
{
    const struct cluster *cluster = study->job->machine;
    const struct partition *best = NULL;
    long best_score = -1;

    for (size_t i = 0; cluster && i < cluster->partition_count; i++) {
        const struct partition *other = &cluster->partitions[i];
        if (!can_take(other, study))
            continue;
        long score = other->node_count +
                     (cluster_special(cluster, other) == SPECIAL_NONE) * (HOSTLIST_MAX_NAMES + 1L);
        best = score > best_score ? other : best;
        best_score = score > best_score ? score : best_score;
    }
    return best;
}

const char *partition_suggest(const struct study *study)
{
    const struct partition *better =
        special_of(study->job) == SPECIAL_NONE ? NULL : better_partition(study);

    return better ? better->name : NULL;
}

static double is_below(double value, double bound)
{
    return isnan(value) ? NAN : value < bound;
}

static double gpus_are_unused(const struct scope *scope)
{
    const struct node *node = study_first_node(scope->study);
    double percent = scope_average(scope, METRIC_GPU_UTIL);

    if (node && node->gpus == 0 && !(percent >= 1))
        return true;
    for (size_t i = 0; i < scope->study->gpu_count; i++)
        if (scope->study->gpus[i].busy >= 0.01)
            return false;
    return is_below(percent, 1);
}

static double special_unused(const struct scope *scope, int unused)
{
    const struct study *study = scope->study;

    (void)unused;
    switch (special_of(study->job)) {
    case SPECIAL_GPU:
        return gpus_are_unused(scope);
    case SPECIAL_MEMORY:
        /* A run that was cut short may not have reached its peak. */
        return !job_finished(study->job) || isnan(study->diagnosis->memory_peak_bytes)
                   ? NAN
                   : better_partition(study) != NULL;
    case SPECIAL_DISK:
        return is_below(scope_average(scope, METRIC_DISK_READ) +
                            scope_average(scope, METRIC_DISK_WRITE),
                        metric_catalogue[METRIC_DISK_WRITE].negligible);
    default:
        return false;
    }
}

static double special_is(const struct scope *scope, int special)
{
    return special_of(scope->study->job) == (enum special_resource)special;
}

static double has_better(const struct scope *scope, int unused)
{
    (void)unused;
    return partition_suggest(scope->study) != NULL;
}

static void name_partition(const struct scope *scope, int better, struct buffer *out)
{
    const struct job *job = scope->study->job;
    const struct partition *partition = better ? better_partition(scope->study) : job->home;

    if (!better && job->partition)
        buffer_add(out, job->partition);
    else if (partition)
        buffer_add(out, partition->name);
}

const struct feature partition_features[] = {
    {"special_unused", "", "1 if the job has no use for what is special about its partition, or 0.",
     .number = special_unused, NO_METRIC, .or_lacks = "that resource's use is not known"},
    {"special_is_gpu", "", "1 if that is its GPUs, or 0.", .number = special_is,
     .argument = SPECIAL_GPU, NO_METRIC},
    {"special_is_memory", "", "1 if that is its memory, or 0.", .number = special_is,
     .argument = SPECIAL_MEMORY, NO_METRIC},
    {"has_better_partition", "", "1 if a plainer partition could take the job, or 0.",
     .number = has_better, NO_METRIC},
    {"partition", "", "The job's partition.", FEATURE_TEXT, .text = name_partition},
    {"better_partition", "", "That plainer one.", FEATURE_TEXT, .text = name_partition,
     .argument = true},
    {0},
};
