#include "analysis/fleet/outliers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    CANDIDATES_PER_RESOURCE = 5,
    /* A shorter job is mostly its start. */
    SHORTEST_JOB_S = 300,
};

struct peers {
    struct named named;
    double node_cores; /* the most that a job had */
    struct comparison_of_use {
        struct spread spread;
        struct ranking extremes; /* whose values are their core times */
    } * uses[RESOURCE_COUNT];
};

static bool is_per_core(size_t resource)
{
    return resources[resource].kind != RESOURCE_OF_CORES &&
           resources[resource].kind != RESOURCE_OF_GPUS;
}

static bool is_odd_if_low(size_t resource)
{
    return resources[resource].odd_factor < 1;
}

void outliers_add(struct outliers *outliers, const struct footprint *job, struct arena *arena)
{
    double node_cores = job->cores / job->nodes;

    if (!job->use_count || !(job->duration_s >= SHORTEST_JOB_S && node_cores > 0))
        return;
    struct peers *peers = named_find_in_cluster(&outliers->partitions, job->cluster, job->partition,
                                                sizeof(*peers), arena);
    for (const struct use *use = job->uses; peers && use < job->uses + job->use_count; use++) {
        const struct resource *resource = &resources[use->resource];
        struct comparison_of_use **comparison = &peers->uses[use->resource];
        bool is_low = is_odd_if_low(use->resource);
        /* A job with GPUs may leave its cores idle, and one without has none to use. */
        if (resource->odd_factor == 0 ||
            (is_low && (resource->kind == RESOURCE_OF_GPUS) != (job->gpus > 0)) ||
            (!*comparison && !(*comparison = arena_alloc(arena, 1, sizeof(**comparison)))))
            continue;
        double value = is_per_core(use->resource) ? use->mean / node_cores : use->mean;
        peers->node_cores = fmax(peers->node_cores, node_cores);
        spread_add(&(*comparison)->spread, value);
        (*comparison)->extremes.most = CANDIDATES_PER_RESOURCE;
        if (is_low || use->mean >= resource->odd_least)
            ranking_offer(&(*comparison)->extremes, job, is_low ? -value : value, job->core_s,
                          arena);
    }
}

/* It is held against the value that nine in ten of the others keep to. */
static bool is_odd(const struct peers *peers, size_t i, double value)
{
    const struct spread *spread = &peers->uses[i]->spread;

    if (!is_odd_if_low(i))
        return value > resources[i].odd_factor * spread_quantile(spread, 0.9);
    double bound = spread_quantile(spread, 0.1 + 0.5 / (double)spread->count);
    return value < resources[i].odd_factor * bound &&
           bound * (is_per_core(i) ? peers->node_cores : 1) >= resources[i].odd_least;
}

static void judge(struct outliers *outliers, const struct peers *peers, size_t resource)
{
    const struct comparison_of_use *comparison = peers->uses[resource];

    if (!comparison || comparison->spread.count < FLEET_FEWEST_JOBS)
        return;
    outliers->had_peers = true;
    for (size_t i = 0; i < comparison->extremes.count; i++) {
        const struct ranked_job *job = &comparison->extremes.jobs[i];
        if (is_odd(peers, resource, fabs(job->score)))
            outliers->items[outliers->count++] = (struct outlier){
                .job = job,
                .partition = peers->named.name,
                .resource = resource,
                .peers = comparison->spread.count - 1,
                .is_per_core = is_per_core(resource),
                .value = fabs(job->score),
                .usual = spread_quantile(&comparison->spread, 0.5),
            };
    }
}

static int compare_jobs(const struct ranked_job *first, const struct ranked_job *second)
{
    int order = strcmp(first->id, second->id);

    if (islessgreater(first->value, second->value))
        return first->value > second->value ? -1 : 1;
    return order ? order : strcmp(first->cluster, second->cluster);
}

static int compare_outliers(const void *left, const void *right)
{
    const struct outlier *first = left, *second = right;
    int order = compare_jobs(first->job, second->job);

    return order ? order : (int)first->resource - (int)second->resource;
}

static double any_score(const void *item)
{
    (void)item;
    return 0;
}

void outliers_finish(struct outliers *outliers, size_t most, struct arena *arena)
{
    struct named_list partitions = named_sort(outliers->partitions, any_score, arena);
    size_t kept = 0;

    outliers->items =
        arena_alloc(arena, partitions.count * RESOURCE_COUNT * CANDIDATES_PER_RESOURCE + 1,
                    sizeof(*outliers->items));
    if (!outliers->items)
        return;
    for (size_t i = 0; i < partitions.count; i++)
        for (size_t resource = 0; resource < RESOURCE_COUNT; resource++)
            judge(outliers, partitions.items[i], resource);
    qsort(outliers->items, outliers->count, sizeof(*outliers->items), compare_outliers);
    for (size_t i = 0; i < outliers->count && kept < most; i++)
        if (!kept || compare_jobs(outliers->items[i].job, outliers->items[kept - 1].job) != 0)
            outliers->items[kept++] = outliers->items[i];
    outliers->count = kept;
}
