/* Features of the job's GPUs. Those of single devices are means over the whole job. */
#include <math.h>

#include "analysis/features/feature.h"

/* A process that only holds a context, or a monitor's own queries, stay below this. */
static const double UNUSED_BELOW = 0.01;

enum gpu_figure {
    COUNT,
    UNUSED,
    UNUSED_SHARE,
    LEAST,
    MOST,
    GAP,
    SHORTFALL,
    IS_GPU_JOB
};

struct gpu_spread {
    double used, least, most, sum;
};

static struct gpu_spread used_gpus(const struct study *study)
{
    struct gpu_spread spread = {.least = NAN, .most = NAN};

    for (const struct gpu_study *gpu = study->gpus; gpu < study->gpus + study->gpu_count; gpu++) {
        if (gpu->busy < UNUSED_BELOW)
            continue;
        spread.used++;
        spread.least = fmin(spread.least, gpu->busy);
        spread.most = fmax(spread.most, gpu->busy);
        spread.sum += gpu->busy;
    }
    return spread;
}

static double figure(const struct scope *scope, int what)
{
    const struct study *study = scope->study;
    struct gpu_spread spread = used_gpus(study);
    double unused_share = 1 - spread.used / (double)study->gpu_count;

    switch ((enum gpu_figure)what) {
    case COUNT:
        return study->gpu_count || !study->job->node_count
                   ? study->diagnosis->gpus
                   : or_zero(study->job->nodes[0]->gpus) * (double)study->job->node_count;
    case UNUSED:
        return round(unused_share * study->diagnosis->gpus);
    case UNUSED_SHARE:
        return 100 * unused_share;
    case LEAST:
        return 100 * spread.least;
    case MOST:
        return 100 * spread.most;
    case GAP:
        return !study->gpu_count ? NAN : 100 * or_zero(1 - spread.least / spread.most);
    case SHORTFALL:
        return 100 * (spread.most * spread.used - spread.sum) / (double)study->gpu_count;
    case IS_GPU_JOB:
        return spread.used > 0;
    }
    return NAN;
}

/* The GPUs that never work have a finding of their own. */
static double used_gpu_percent(const struct scope *scope, int as_idle_share_of_all)
{
    double used_share = 1 - figure(scope, UNUSED_SHARE) / 100;
    double busy_share = scope_average(scope, METRIC_GPU_UTIL) / 100;

    if (isnan(busy_share))
        return NAN;
    if (as_idle_share_of_all)
        return 100 * fmax(used_share - busy_share, 0);
    return used_share > 0 ? 100 * fmin(busy_share / used_share, 1) : 0;
}

static bool is_odd(const struct gpu_study *gpu, int lagging, const struct gpu_spread *spread)
{
    if (!lagging)
        return gpu->busy < UNUSED_BELOW;
    return gpu->busy >= UNUSED_BELOW && gpu->busy < (spread->least + spread->most) / 2;
}

static void find_nodes(const struct scope *scope, int lagging, bool *picked)
{
    const struct study *study = scope->study;
    struct gpu_spread spread = used_gpus(study);

    for (const struct gpu_study *gpu = study->gpus; gpu < study->gpus + study->gpu_count; gpu++)
        picked[gpu->series->node->index] |=
            study->job->node_count > 1 && is_odd(gpu, lagging, &spread);
}

static void name_devices(const struct scope *scope, int lagging, struct buffer *out)
{
    enum {
        MAX_NAMED = 4
    };
    const struct study *study = scope->study;
    struct gpu_spread spread = used_gpus(study);
    size_t count = 0;

    for (const struct gpu_study *gpu = study->gpus; gpu < study->gpus + study->gpu_count; gpu++)
        if (gpu->series->device && is_odd(gpu, lagging, &spread) && count++ < MAX_NAMED)
            buffer_printf(out, "%s%s:%s", count > 1 ? ", " : "", gpu->series->node->name,
                          gpu->series->device);
    if (count > MAX_NAMED)
        buffer_printf(out, " and %zu more", count - MAX_NAMED);
}

#define GPU .needs = METRIC_GPU_UTIL

const struct feature gpu_features[] = {
    {"gpus", "", "The job's GPUs, or 0.", .number = figure, .argument = COUNT, GPU},
    {"gpu_job", "", "1 if any of them does any work, or 0.", .number = figure,
     .argument = IS_GPU_JOB, GPU},
    {"unused_gpus", "", "Those that are busy for under 1% of the job.", .number = figure,
     .argument = UNUSED, GPU},
    {"unused_gpus_share", "%", "Their share of the GPUs.", .number = figure,
     .argument = UNUSED_SHARE, GPU},
    {"unused_gpu_names", "", "Their nodes and devices.", FEATURE_TEXT, .text = name_devices},
    {"unused_gpu_nodes", "", "Their nodes.", FEATURE_NODES, .pick_nodes = find_nodes},
    {"used_gpu_util", "%", "How busy the other GPUs are.", .number = used_gpu_percent, GPU},
    {"used_gpu_idle", "%", "Their idle time, as a share of all the GPUs' time.",
     .number = used_gpu_percent, .argument = true, GPU},
    {"least_gpu_util", "%", "How busy the least busy of them is.", .number = figure,
     .argument = LEAST, GPU},
    {"most_gpu_util", "%", "How busy the busiest is.", .number = figure, .argument = MOST, GPU},
    {"gpu_gap", "%", "How far the least busy falls short of the busiest.", .number = figure,
     .argument = GAP, GPU},
    {"gpu_shortfall", "%", "The share of all the GPUs' time that this difference leaves idle.",
     .number = figure, .argument = SHORTFALL, GPU},
    {"lagging_gpu_names", "", "The nodes and devices of the less busy ones.", FEATURE_TEXT,
     .text = name_devices, .argument = true},
    {"lagging_gpu_nodes", "", "Their nodes.", FEATURE_NODES, .pick_nodes = find_nodes,
     .argument = true},
    {0},
};
