#include "analysis/fleet/footprint.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "model/cluster.h"

/* Headers and gaps leave a full link a little short of its nominal speed. */
const struct resource resources[RESOURCE_COUNT] = {
    {METRIC_CPU_USER, RESOURCE_OF_CORES, 0, 0.5, 40},
    {METRIC_CPU_SYSTEM, RESOURCE_OF_CORES, 0, 10, 20},
    {METRIC_CPU_IOWAIT, RESOURCE_OF_CORES, 0, 10, 20},
    {METRIC_GPU_UTIL, RESOURCE_OF_GPUS, 0, 0.25, 40},
    {METRIC_LOAD, RESOURCE_OF_NODE, 0, 2.5, 4},
    {METRIC_FLOPS, RESOURCE_OF_NODE, 0, 0.1, 1e9},
    {METRIC_MEMORY_USED, RESOURCE_OF_NODE, 0.95, 10, 16e9},
    {METRIC_MEMORY_BANDWIDTH, RESOURCE_OF_NODE, 0.8, 10, 10e9},
    {METRIC_IO_READ, RESOURCE_FILE_SYSTEM, 0, 10, 20e6},
    {METRIC_IO_WRITE, RESOURCE_FILE_SYSTEM, 0, 10, 20e6},
    {METRIC_IO_META, RESOURCE_FILE_SYSTEM, 0, 10, 500},
    {METRIC_LUSTRE_READ, RESOURCE_FILE_SYSTEM, 0, 10, 20e6},
    {METRIC_LUSTRE_WRITE, RESOURCE_FILE_SYSTEM, 0, 10, 20e6},
    {METRIC_LUSTRE_META, RESOURCE_FILE_SYSTEM, 0, 10, 500},
    {METRIC_NFS_READ, RESOURCE_FILE_SYSTEM, 0, 10, 20e6},
    {METRIC_NFS_WRITE, RESOURCE_FILE_SYSTEM, 0, 10, 20e6},
    {METRIC_NFS_META, RESOURCE_FILE_SYSTEM, 0, 10, 500},
    {METRIC_DISK_READ, RESOURCE_OF_NODE, 0, 10, 50e6},
    {METRIC_DISK_WRITE, RESOURCE_OF_NODE, 0, 10, 50e6},
    {METRIC_NET_RECEIVE, RESOURCE_OF_NODE, 0.85, 10, 50e6},
    {METRIC_NET_SEND, RESOURCE_OF_NODE, 0.85, 10, 50e6},
    {METRIC_FABRIC_RECEIVE, RESOURCE_OF_NODE, 0.85, 10, 500e6},
    {METRIC_FABRIC_SEND, RESOURCE_OF_NODE, 0.85, 10, 500e6},
    {METRIC_POWER, RESOURCE_OF_NODE, 0, 0, 0},
};

static const double LEAST_CPU_PERCENT = 65, LEAST_GPU_PERCENT = 40;
/* Equal nodes at equal work differ by a few percent. */
static const double LAGGING_SHARE = 0.85;

size_t resource_find(enum metric_id metric)
{
    size_t i = 0;

    while (i < RESOURCE_COUNT && resources[i].metric != metric)
        i++;
    return i;
}

const char *fit_name(size_t fit)
{
    static const char *const names[FIT_COUNT] = {[FIT_UNKNOWN] = "unknown",
                                                 [FIT_GOOD] = "good",
                                                 [FIT_UNDERUSED] = "underused",
                                                 [FIT_OVERLOADED] = "overloaded",
                                                 [FIT_MISPLACED] = "misplaced"};

    return fit < FIT_COUNT ? names[fit] : NULL;
}

const struct use *footprint_use(const struct footprint *footprint, enum metric_id metric)
{
    for (size_t i = 0; i < footprint->use_count; i++)
        if (resources[footprint->uses[i].resource].metric == metric)
            return &footprint->uses[i];
    return NULL;
}

static double mean_use(const struct footprint *footprint, enum metric_id metric)
{
    const struct use *use = footprint_use(footprint, metric);

    return use ? use->mean : NAN;
}

/* Past the peak or, where that is not known, past what any core can do. One such mean would
 * outweigh all other jobs. */
static bool is_impossible(const struct footprint *footprint, const struct job *job, struct use use)
{
    enum metric_id metric = resources[use.resource].metric;
    double per_core = use.mean * footprint->nodes / footprint->cores;

    if (metric != METRIC_FLOPS && metric != METRIC_MEMORY_BANDWIDTH)
        return false;
    return (job->home && hardware_rules_out(&job->home->node, metric, use.mean)) ||
           per_core > (metric == METRIC_FLOPS ? 1e12 : 100e9);
}

static void take_uses(struct footprint *footprint, const struct diagnosis *diagnosis)
{
    const struct job *job = diagnosis->job;

    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct curve *curve = &diagnosis->curves[i];
        struct use use = {resource_find(curve->metric), diagnosis->whole.figures[i].avg,
                          curve->full_scale};
        bool has_neighbours = curve->scope == SERIES_NODE && job->shares_nodes;
        /* A few cores can take far more than their share of it. */
        if (curve->metric == METRIC_MEMORY_BANDWIDTH && job->home)
            use.limit = fmax(use.limit, job->home->node.peak_memory_bytes_per_s);
        if (use.resource < RESOURCE_COUNT && !isnan(use.mean) && !has_neighbours &&
            !is_impossible(footprint, job, use) && footprint->use_count < RESOURCE_COUNT)
            footprint->uses[footprint->use_count++] = use;
    }
    footprint->cpu_percent =
        mean_use(footprint, METRIC_CPU_USER) + fmax(mean_use(footprint, METRIC_CPU_SYSTEM), 0);
    footprint->memory_peak_bytes = diagnosis->memory_peak_bytes;
}

static double at_most(double lost_s, double left_s)
{
    return lost_s > 0 ? fmax(fmin(lost_s, left_s), 0) : 0;
}

/* Findings may overlap, and no job can waste more than it had. */
static void take_losses(struct footprint *footprint, const struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        const struct loss loss = {
            finding_root_cause(finding)->id,
            at_most(finding->lost_core_s, footprint->core_s - footprint->wasted_core_s),
            at_most(finding->lost_gpu_s,
                    footprint->gpus * footprint->duration_s - footprint->wasted_gpu_s)};
        size_t place = 0;
        while (place < footprint->loss_count &&
               strcmp(footprint->losses[place].finding, loss.finding) != 0)
            place++;
        if (!(loss.core_s + loss.gpu_s > 0) || place == FOOTPRINT_MOST_LOSSES)
            continue;
        if (place == footprint->loss_count)
            footprint->losses[footprint->loss_count++] = (struct loss){loss.finding, 0, 0};
        footprint->losses[place].core_s += loss.core_s;
        footprint->losses[place].gpu_s += loss.gpu_s;
        footprint->wasted_core_s += loss.core_s;
        footprint->wasted_gpu_s += loss.gpu_s;
    }
}

static bool has_finding(const struct footprint *footprint, const char *spaced_id)
{
    return strstr(footprint->findings, spaced_id);
}

/* A job with GPUs may leave its cores idle. */
static enum fit judge_fit(const struct footprint *footprint)
{
    double gpu_percent = mean_use(footprint, METRIC_GPU_UTIL);
    double busy_percent = footprint->cpu_percent;

    if (has_finding(footprint, " wrong-partition "))
        return FIT_MISPLACED;
    if (footprint->gpus > 0 || (isnan(footprint->gpus) && gpu_percent > 0))
        return gpu_percent >= LEAST_GPU_PERCENT  ? FIT_GOOD
               : gpu_percent < LEAST_GPU_PERCENT ? FIT_UNDERUSED
                                                 : FIT_UNKNOWN;
    if (has_finding(footprint, " oversubscribed "))
        return FIT_OVERLOADED;
    /* The load average takes minutes to follow a job's start. */
    if (isnan(busy_percent) && footprint->duration_s >= 300)
        busy_percent = 100 * mean_use(footprint, METRIC_LOAD) * footprint->nodes / footprint->cores;
    return busy_percent >= LEAST_CPU_PERCENT  ? FIT_GOOD
           : busy_percent < LEAST_CPU_PERCENT ? FIT_UNDERUSED
                                              : FIT_UNKNOWN;
}

/* For each of the job's cores there, or NaN unless the node was watched for most of the job. */
static double node_rate(const struct job *job, const struct node *node, enum metric_id metric)
{
    const struct series *series = node_series(node, metric_catalogue[metric].name, NULL);

    if (!series || !series->has_summary || series->summary.covered_s < 0.8 * job->duration_s ||
        (series->scope == SERIES_NODE && job->shares_nodes))
        return NAN;
    return series->summary.integral / series->summary.covered_s /
           (metric != METRIC_CPU_USER && node->cores > 0 ? node->cores : 1);
}

static int compare_lags(const void *left, const void *right)
{
    double first = ((const struct lag *)left)->share, second = ((const struct lag *)right)->share;

    return (first > second) - (first < second);
}

/* Only where most nodes did alike. One that did next to nothing was unused, and not slow. */
static void compare_nodes(struct footprint *footprint, const struct job *job, enum metric_id metric,
                          struct lag *rates)
{
    size_t count = job->node_count, lagging = 0;

    for (size_t i = 0; i < count; i++)
        if (isnan((rates[i] =
                       (struct lag){job->nodes[i]->name, node_rate(job, job->nodes[i], metric)})
                      .share))
            return;
    qsort(rates, count, sizeof(*rates), compare_lags);
    double median = rates[count / 2].share;
    while (rates[lagging].share < LAGGING_SHARE * median)
        lagging++;
    if (median < (metric == METRIC_CPU_USER ? 20 : 1e7) || 3 * lagging > count)
        return;
    footprint->compares_nodes = true;
    for (size_t i = 0; i < lagging && footprint->lag_count < FOOTPRINT_MOST_LAGS; i++)
        if (rates[i].share >= 0.05 * median)
            footprint->lags[footprint->lag_count++] =
                (struct lag){rates[i].node, rates[i].share / median};
}

static void take_lags(struct footprint *footprint, const struct job *job)
{
    static const enum metric_id signs_of_speed[] = {METRIC_FLOPS, METRIC_INSTRUCTIONS,
                                                    METRIC_CPU_USER};
    struct lag *rates = job->node_count >= 3 ? calloc(job->node_count, sizeof(*rates)) : NULL;

    for (size_t i = 0; rates && !footprint->compares_nodes && i < ARRAY_LENGTH(signs_of_speed); i++)
        compare_nodes(footprint, job, signs_of_speed[i], rates);
    free(rates);
}

void footprint_take(struct footprint *footprint, const struct diagnosis *diagnosis)
{
    footprint->wasted_core_s = footprint->wasted_gpu_s = 0;
    footprint->use_count = footprint->loss_count = footprint->lag_count = 0;
    footprint->compares_nodes = false;
    take_uses(footprint, diagnosis);
    take_losses(footprint, diagnosis);
    take_lags(footprint, diagnosis->job);
    footprint->fit = judge_fit(footprint);
    footprint->better_partition = footprint->fit == FIT_MISPLACED && diagnosis->better_partition
                                      ? diagnosis->better_partition
                                      : "";
}
