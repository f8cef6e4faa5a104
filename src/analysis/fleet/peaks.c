#include "analysis/fleet/peaks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/hostlist.h"

enum {
    JOBS_PER_PEAK = 5
};

static bool is_file_system(size_t resource)
{
    return resources[resource].kind == RESOURCE_FILE_SYSTEM;
}

static bool is_full(size_t resource, double value, double limit)
{
    return resources[resource].full_share > 0 && limit > 0 &&
           value >= resources[resource].full_share * limit;
}

static struct peak peak_at(const struct history *history, size_t resource, size_t step)
{
    const struct placed_spot *at = &history->hottest[resource][step];
    struct peak peak = {.resource = resource,
                        .source = HISTORY_OF_NODES,
                        .start_unix_s = at->spot.unix_s,
                        .length_s = 60,
                        .value = at->spot.value,
                        .limit = at->spot.limit,
                        .is_saturated = is_full(resource, at->spot.value, at->spot.limit),
                        .at = *at,
                        .jobs.most = JOBS_PER_PEAK};

    if (is_file_system(resource)) {
        peak.is_total = true;
        peak.start_unix_s = fmax(history_step_start(history, step), history->from_unix_s);
        peak.length_s = history_step_length(history, step);
        peak.value = history->steps[resource][HISTORY_OF_NODES][step].total / peak.length_s;
    }
    return peak;
}

static bool is_higher(const struct peak *peak, const struct peak *other)
{
    return peak->is_total ? peak->value > other->value
                          : hot_spot_is_hotter(&peak->at.spot, &other->at.spot);
}

/* Steps that are saturated one after another are one peak. Keeps the highest few, in order. */
static size_t find_saturated(const struct history *history, size_t resource, struct peak *kept)
{
    size_t count = 0, times = 0;
    struct peak best = {0};

    for (size_t step = 0; step <= history->step_count; step++) {
        struct peak peak =
            step < history->step_count ? peak_at(history, resource, step) : (struct peak){0};
        times += peak.is_saturated;
        if (peak.is_saturated && is_higher(&peak, &best))
            best = peak;
        if (peak.is_saturated || !best.is_saturated)
            continue;
        size_t place = count;
        for (; place && is_higher(&best, &kept[place - 1]); place--)
            if (place < PEAKS_PER_RESOURCE)
                kept[place] = kept[place - 1];
        if (place < PEAKS_PER_RESOURCE)
            kept[place] = best;
        count += count < PEAKS_PER_RESOURCE;
        best = (struct peak){0};
    }
    for (size_t i = 0; i < count; i++)
        kept[i].times = times;
    return count;
}

static size_t find_highest(const struct history *history, size_t resource, struct peak *kept)
{
    *kept = peak_at(history, resource, 0);
    for (size_t step = 1; step < history->step_count; step++) {
        struct peak peak = peak_at(history, resource, step);
        if (is_higher(&peak, kept))
            *kept = peak;
    }
    return kept->value > metric_catalogue[resources[resource].metric].negligible;
}

void peaks_start(struct peaks *peaks, const struct history *history)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        peaks->saturating[i].most = PEAKS_PER_RESOURCE;
        peaks->highest[i].most = 1;
        if (!history->hottest[i] || !(resources[i].full_share > 0 || is_file_system(i)))
            continue;
        size_t found = find_saturated(history, i, &peaks->items[peaks->count]);
        peaks->count += found ? found : find_highest(history, i, &peaks->items[peaks->count]);
    }
}

static double node_count(const struct footprint *job)
{
    return job->nodes > 0 ? job->nodes : 1;
}

static bool was_there(const struct footprint *job, const struct placed_spot *at)
{
    return at->spot.node && job->start_unix_s < at->spot.unix_s + 60 &&
           job->end_unix_s > at->spot.unix_s && hostlist_count(job->node_list) > 0 &&
           hostlist_holds(job->node_list, at->spot.node);
}

/* A job is behind a peak if it had the busiest node then, or if it ran then and moved enough in all
 * to have made a tenth of the total. */
static void attribute(struct peak *peak, const struct footprint *job, struct arena *arena)
{
    double shared_s = fmin(job->end_unix_s, peak->start_unix_s + peak->length_s) -
                      fmax(job->start_unix_s, peak->start_unix_s);
    const struct use *use = footprint_use(job, resources[peak->resource].metric);
    double own = use ? use->mean * (peak->is_total ? node_count(job) : 1) : NAN;
    bool in_cluster = !*job->cluster || !peak->at.cluster || !*peak->at.cluster ||
                      strcmp(job->cluster, peak->at.cluster) == 0;

    if (peak->is_total && own * job->duration_s >= 0.1 * peak->value * peak->length_s)
        ranking_offer(&peak->jobs, job, own * shared_s, own, arena);
    else if (in_cluster && (!peak->is_total || !use) && was_there(job, &peak->at))
        ranking_offer(&peak->jobs, job, fmax(own, 0) * shared_s, own, arena);
}

void peaks_add(struct peaks *peaks, const struct footprint *job, struct arena *arena)
{
    for (struct peak *peak = peaks->items; peak < peaks->items + peaks->count; peak++)
        if (job->start_unix_s < peak->start_unix_s + peak->length_s &&
            job->end_unix_s > peak->start_unix_s)
            attribute(peak, job, arena);
    for (const struct use *use = job->uses; use < job->uses + job->use_count; use++) {
        size_t i = use->resource;
        /* A job's limit of memory is what it asked for, and not the node's. */
        if (resources[i].metric == METRIC_MEMORY_USED)
            continue;
        if (is_full(i, use->mean, use->limit)) {
            peaks->saturating_jobs[i]++;
            ranking_offer(&peaks->saturating[i], job, use->mean / use->limit, use->mean, arena);
        } else if (is_file_system(i)) {
            double total = use->mean * node_count(job);
            ranking_offer(&peaks->highest[i], job, total, total, arena);
        } else if (resources[i].full_share > 0 && use->limit > 0) {
            ranking_offer(&peaks->highest[i], job, use->mean / use->limit, use->mean, arena);
        } else {
            peaks->limitless_jobs[i]++;
        }
    }
}

static void add_peaks_of_jobs(struct peaks *peaks, size_t resource)
{
    size_t times = peaks->saturating_jobs[resource];
    const struct ranking *ranking =
        times ? &peaks->saturating[resource] : &peaks->highest[resource];

    for (struct ranked_job *job = ranking->jobs; job && job < ranking->jobs + ranking->count; job++)
        if (job->value > metric_catalogue[resources[resource].metric].negligible)
            peaks->items[peaks->count++] =
                (struct peak){.resource = resource,
                              .source = HISTORY_OF_JOBS,
                              .is_total = is_file_system(resource),
                              .start_unix_s = job->start_unix_s,
                              .length_s = NAN,
                              .value = job->value,
                              .limit = is_file_system(resource) ? NAN : job->value / job->score,
                              .is_saturated = times > 0,
                              .times = times,
                              .jobs = {1, 1, job}};
}

static int compare_peaks(const void *left, const void *right)
{
    const struct peak *first = left, *second = right;

    if (first->is_saturated != second->is_saturated)
        return first->is_saturated ? -1 : 1;
    if (first->resource != second->resource)
        return first->resource < second->resource ? -1 : 1;
    if (first->source != second->source)
        return first->source < second->source ? -1 : 1;
    return (first->start_unix_s > second->start_unix_s) -
           (first->start_unix_s < second->start_unix_s);
}

void peaks_finish(struct peaks *peaks, const struct history *history)
{
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        /* That no job came near a limit can be said only where most jobs' limits are known. */
        bool is_telling =
            peaks->saturating_jobs[i] || 2 * peaks->limitless_jobs[i] <= history->jobs_with[i];
        if (is_telling && history_whole(history, i, HISTORY_OF_JOBS).weight > 0)
            add_peaks_of_jobs(peaks, i);
    }
    qsort(peaks->items, peaks->count, sizeof(*peaks->items), compare_peaks);
}
