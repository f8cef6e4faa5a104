/* Features of memory: how full, how it grows, and swapping. */
#include <math.h>

#include "analysis/activity.h"
#include "analysis/features/feature.h"

static double memory_limit(const struct node_study *node)
{
    return metric_full_scale(METRIC_MEMORY_USED, node->node);
}

static double fullness(const struct node_study *node)
{
    return node->memory_peak_bytes / memory_limit(node);
}

static double rise_bytes(const struct node_study *node)
{
    return isnan(node->memory_peak_bytes) ? NAN
                                          : node->growth.last_bytes - node->growth.first_bytes;
}

/* The node with the highest measure, or NULL if none has one. */
static const struct node_study *highest(const struct study *study,
                                        double (*measure)(const struct node_study *node))
{
    const struct node_study *best = NULL;

    for (const struct node_study *node = study->nodes; node < study->nodes + study->job->node_count;
         node++)
        if (best ? measure(node) > measure(best) : !isnan(measure(node)))
            best = node;
    return best;
}

enum level {
    PEAK,
    LIMIT,
    PEAK_OF_LIMIT,
    SPARE,
    REQUESTED
};

static double level(const struct scope *scope, int what)
{
    const struct node_study *node = highest(scope->study, fullness);
    const struct job *job = scope->study->job;

    if (what == PEAK)
        return scope->study->diagnosis->memory_peak_bytes;
    if (what == REQUESTED)
        return job->scheduler && !job->memory_is_default && job->node_count &&
               !isnan(job->nodes[0]->memory_limit_bytes);
    if (!node)
        return NAN;
    if (what == PEAK_OF_LIMIT)
        return 100 * fullness(node);
    return memory_limit(node) - (what == SPARE ? node->memory_peak_bytes : 0);
}

static void find_full_nodes(const struct scope *scope, int unused, bool *picked)
{
    double fullest = level(scope, PEAK_OF_LIMIT) / 100;

    (void)unused;
    for (size_t i = 0; i < scope->study->job->node_count; i++)
        picked[i] = scope->study->job->node_count > 1 &&
                    fullness(&scope->study->nodes[i]) >= 0.95 * fullest;
}

enum growth_figure {
    RISE,
    RISE_SHARE,
    FIRST,
    LAST,
    HOURLY,
    OVERLAP,
    STARTS,
    ENDS,
    TIME_LEFT
};

static double growth_overlap(const struct scope *scope, const struct growth *growth)
{
    double inside_s = 0;

    for (size_t i = 0; i < scope->stage_count; i++) {
        const struct stage *stage = scope_stage(scope, i);
        inside_s +=
            fmax(fmin(stage->end_s, growth->end_s) - fmax(stage->start_s, growth->start_s), 0);
    }
    return inside_s / scope->duration_s;
}

/* Of the node whose memory rises most. */
static double growth(const struct scope *scope, int what)
{
    const struct node_study *node = highest(scope->study, rise_bytes);

    if (!node)
        return NAN;
    const struct growth *found = &node->growth;
    double bytes_per_s =
        rise_bytes(node) > 0 ? rise_bytes(node) / (found->end_s - found->start_s) : 0;
    switch ((enum growth_figure)what) {
    case RISE:
        return rise_bytes(node);
    case RISE_SHARE:
        return 100 * rise_bytes(node) / fmax(found->last_bytes, 1);
    case FIRST:
        return fmax(found->first_bytes, scope_minimum(scope, METRIC_MEMORY_USED));
    case LAST:
        return fmin(found->last_bytes, node->memory_peak_bytes);
    case HOURLY:
        return bytes_per_s * 3600;
    case OVERLAP:
        return 100 * growth_overlap(scope, found);
    case STARTS:
        return 100 * found->start_s / scope->study->job->duration_s;
    case ENDS:
        return 100 * found->end_s / scope->study->job->duration_s;
    case TIME_LEFT:
        return memory_limit(node) > found->last_bytes
                   ? (memory_limit(node) - found->last_bytes) / bytes_per_s
                   : NAN;
    }
    return NAN;
}

static void find_growing_nodes(const struct scope *scope, int unused, bool *picked)
{
    double most_bytes = growth(scope, RISE);

    (void)unused;
    for (size_t i = 0; i < scope->study->job->node_count; i++)
        picked[i] = scope->study->job->node_count > 1 &&
                    rise_bytes(&scope->study->nodes[i]) >= most_bytes / 2;
}

/* Pages that were put in swap long ago cost nothing, so look for traffic where that is known. */
static double swap_is_active(const struct scope *scope, int unused)
{
    double traffic = scope_average(scope, METRIC_SWAP_TRAFFIC) /
                     metric_catalogue[METRIC_SWAP_TRAFFIC].negligible;
    double faults = scope_average(scope, METRIC_MAJOR_FAULTS) /
                    metric_catalogue[METRIC_MAJOR_FAULTS].negligible;
    double swapped = scope_maximum(scope, METRIC_SWAP) / metric_catalogue[METRIC_SWAP].negligible;

    (void)unused;
    if (isnan(swapped))
        return isnan(traffic) ? NAN : traffic >= 1;
    if (swapped < 1 || !isnan(fmax(traffic, faults)))
        return swapped >= 1 && fmax(traffic, faults) >= 1;

    /* Otherwise it must be changing, or there must be nothing else to wait for. */
    const struct diagnosis *diagnosis = scope->study->diagnosis;
    double least = diagnosis->whole.figures[diagnosis_curve(diagnosis, METRIC_SWAP)].min /
                   metric_catalogue[METRIC_SWAP].negligible;
    double file_bytes_per_s =
        fmax(scope_average(scope, METRIC_IO_READ), scope_average(scope, METRIC_IO_WRITE));
    return swapped - least >= fmax(1, swapped / 4) ||
           !(level(scope, PEAK_OF_LIMIT) < 80 || activity_files_are_busy(file_bytes_per_s, 0));
}

#define MEMORY .needs = METRIC_MEMORY_USED
#define NO_LIMIT .or_lacks = "no memory limit is known"

const struct feature memory_features[] = {
    {"memory_peak", "B", "The most memory that the job held on any node.", .number = level,
     .argument = PEAK, MEMORY},
    {"memory_limit", "B", "The memory that it may use on the fullest node.", .number = level,
     .argument = LIMIT, MEMORY, NO_LIMIT},
    {"memory_peak_of_limit", "%", "The peak, against that limit.", .number = level,
     .argument = PEAK_OF_LIMIT, MEMORY, NO_LIMIT},
    {"memory_spare", "B", "The limit less the peak.", .number = level, .argument = SPARE, MEMORY,
     NO_LIMIT},
    {"memory_requested", "", "1 if the job asked a scheduler for an amount of memory, or 0.",
     .number = level, .argument = REQUESTED, NO_METRIC},
    {"full_node_names", "", "Of several nodes, those with the least memory to spare.",
     FEATURE_NODES, .pick_nodes = find_full_nodes},
    {"memory_rise", "B", "The largest steady rise of memory on any node, or 0.", .number = growth,
     .argument = RISE, MEMORY},
    {"memory_rise_share", "%", "That rise, against the level that it reaches.", .number = growth,
     .argument = RISE_SHARE, MEMORY},
    {"memory_rise_from", "B", "The level that it starts from.", .number = growth, .argument = FIRST,
     MEMORY},
    {"memory_rise_to", "B", "The level that it reaches.", .number = growth, .argument = LAST,
     MEMORY},
    {"memory_rise_hourly", "B", "What it adds in an hour.", .number = growth, .argument = HOURLY,
     MEMORY},
    {"memory_rising", "%", "The share of the stages in question that it covers.", .number = growth,
     .argument = OVERLAP, MEMORY},
    {"memory_rise_starts", "%", "How far into the job it starts.", .number = growth,
     .argument = STARTS, MEMORY},
    {"memory_rise_ends", "%", "How far into the job it ends.", .number = growth, .argument = ENDS,
     MEMORY},
    {"memory_time_left", "s", "How much longer it could go on before the limit.", .number = growth,
     .argument = TIME_LEFT, MEMORY, NO_LIMIT},
    {"growing_node_names", "", "Of several nodes, those whose memory rises.", FEATURE_NODES,
     .pick_nodes = find_growing_nodes},
    {"swap_active", "", "1 if memory is moving to or from swap, or 0.", .number = swap_is_active,
     .needs = METRIC_SWAP},
    {0},
};
