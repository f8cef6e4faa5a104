#include "analysis/fleet/history.h"

#include <math.h>
#include <string.h>

#include "base/array.h"

enum {
    /* A month, hour by hour. */
    MOST_STEPS = 800,
    MOST_DAYS = 366,
    HOUR_S = 3600,
    DAY_S = 86400,
};

bool hot_spot_is_hotter(const struct hot_spot *spot, const struct hot_spot *other)
{
    if (!spot->node || !other->node)
        return spot->node;
    if ((spot->limit > 0) != (other->limit > 0))
        return spot->limit > 0;
    return spot->limit > 0 ? spot->value / spot->limit > other->value / other->limit
                           : spot->value > other->value;
}

void load_add(struct load *into, const struct load *other)
{
    into->sum += other->sum;
    into->node_s += other->node_s;
    into->max = fmax(into->max, other->max);
    if (hot_spot_is_hotter(&other->hottest, &into->hottest))
        into->hottest = other->hottest;
}

static double choose_step(double length_s)
{
    static const double steps_s[] = {60, 600, HOUR_S, 6 * HOUR_S};

    for (size_t i = 0; i < ARRAY_LENGTH(steps_s); i++)
        if (length_s / steps_s[i] < MOST_STEPS)
            return steps_s[i];
    return DAY_S * ceil(length_s / DAY_S / MOST_STEPS);
}

void history_start(struct history *history, double from_unix_s, double to_unix_s,
                   struct arena *arena)
{
    *history = (struct history){.from_unix_s = NAN, .to_unix_s = NAN, .step_s = NAN};
    if (!(to_unix_s > from_unix_s) || !isfinite(to_unix_s - from_unix_s))
        return;
    history->from_unix_s = from_unix_s;
    history->to_unix_s = to_unix_s;
    history->step_s = choose_step(to_unix_s - from_unix_s);
    history->first_unix_s = floor(from_unix_s / history->step_s) * history->step_s;
    size_t count = (size_t)ceil((to_unix_s - history->first_unix_s) / history->step_s);
    for (enum allocation what = 0; what < ALLOCATION_COUNT; what++)
        history->allocated_s[what] = arena_alloc(arena, count, sizeof(double));

    double end_day = floor(to_unix_s / DAY_S);
    double first_day = fmax(ceil(from_unix_s / DAY_S), end_day - MOST_DAYS);
    size_t days = (size_t)fmax(end_day - first_day, 0);
    history->first_day_unix_s = first_day * DAY_S;
    for (enum history_source source = 0; source < HISTORY_SOURCE_COUNT; source++)
        history->hours[source] = arena_alloc(arena, 24 * days + 1, sizeof(struct history_step));
    history->step_count = arena->failed ? 0 : count;
    history->day_count = arena->failed ? 0 : days;
}

double history_step_start(const struct history *history, size_t step)
{
    return history->first_unix_s + (double)step * history->step_s;
}

static double overlap_s(double start_s, double end_s, double from_s, double to_s)
{
    return (end_s < to_s ? end_s : to_s) - (start_s > from_s ? start_s : from_s);
}

double history_step_length(const struct history *history, size_t step)
{
    return overlap_s(history_step_start(history, step), history_step_start(history, step + 1),
                     history->from_unix_s, history->to_unix_s);
}

double history_allocated(const struct history *history, enum allocation what, size_t step)
{
    return history->allocated_s[what][step] / history_step_length(history, step);
}

struct allocation_summary history_summarise(const struct history *history, enum allocation what)
{
    struct allocation_summary summary = {0};

    for (size_t i = 0; i < history->step_count; i++) {
        summary.mean += history->allocated_s[what][i] / (history->to_unix_s - history->from_unix_s);
        summary.max = fmax(summary.max, history_allocated(history, what, i));
    }
    return summary;
}

static struct history_step *find_steps(struct history *history, size_t resource,
                                       enum history_source source, struct arena *arena)
{
    struct history_step **steps = &history->steps[resource][source];

    return *steps ? *steps : (*steps = arena_alloc(arena, history->step_count, sizeof(**steps)));
}

static void add_uses(struct history *history, const struct footprint *job, size_t index,
                     double time_s, struct arena *arena)
{
    double nodes = job->nodes > 0 ? job->nodes : 1;

    for (const struct use *use = job->uses; use < job->uses + job->use_count; use++) {
        struct history_step *steps = find_steps(history, use->resource, HISTORY_OF_JOBS, arena);
        double size = resources[use->resource].kind == RESOURCE_OF_CORES  ? job->cores
                      : resources[use->resource].kind == RESOURCE_OF_GPUS ? job->gpus
                                                                          : nodes;
        if (!steps || !(size > 0))
            continue;
        struct history_step *step = &steps[index];
        step->sum += use->mean * size * time_s;
        step->weight += size * time_s;
        step->total += use->mean * nodes * time_s;
        step->max = use->mean > step->max ? use->mean : step->max;
    }
}

static void add_hours(struct history *history, double start_s, double end_s, double cores)
{
    start_s = fmax(start_s - history->first_day_unix_s, 0);
    end_s = fmin(end_s - history->first_day_unix_s, (double)history->day_count * DAY_S);
    for (size_t hour = (size_t)(start_s / HOUR_S); (double)hour * HOUR_S < end_s; hour++)
        history->hours[HISTORY_OF_JOBS][hour].sum +=
            cores * overlap_s(start_s, end_s, (double)hour * HOUR_S, (double)(hour + 1) * HOUR_S);
}

void history_add_job(struct history *history, const struct footprint *job, struct arena *arena)
{
    const double sizes[ALLOCATION_COUNT] = {job->cores > 0 ? job->cores : 0,
                                            job->gpus > 0 ? job->gpus : 0, 1};

    if (!history->step_count ||
        !(job->start_unix_s < history->to_unix_s && job->end_unix_s > history->from_unix_s &&
          job->end_unix_s > job->start_unix_s))
        return;
    double start_s = fmax(job->start_unix_s, history->from_unix_s);
    double end_s = fmin(job->end_unix_s, history->to_unix_s);
    for (size_t step = (size_t)((start_s - history->first_unix_s) / history->step_s);
         step < history->step_count && history_step_start(history, step) < end_s; step++) {
        double time_s = overlap_s(start_s, end_s, history_step_start(history, step),
                                  history_step_start(history, step + 1));
        for (enum allocation what = 0; what < ALLOCATION_COUNT; what++)
            history->allocated_s[what][step] += sizes[what] * time_s;
        add_uses(history, job, step, time_s, arena);
    }
    for (size_t i = 0; i < job->use_count; i++)
        history->jobs_with[job->uses[i].resource]++;
    add_hours(history, start_s, end_s, sizes[ALLOCATED_CORES]);
}

static const char *keep_name(struct history *history, const char *name, struct arena *arena)
{
    const struct named *kept =
        named_find(&history->names, name, strlen(name), sizeof(*kept), arena);

    return kept ? kept->name : "";
}

void history_add_load(struct history *history, size_t resource, const char *cluster,
                      double start_unix_s, double length_s, const struct load *load,
                      struct arena *arena)
{
    double place = floor((start_unix_s - history->first_unix_s) / history->step_s);
    double hour = floor((start_unix_s - history->first_day_unix_s) / HOUR_S);
    double inside_s =
        overlap_s(start_unix_s, start_unix_s + length_s, history->from_unix_s, history->to_unix_s);
    struct placed_spot **hottest = &history->hottest[resource];

    if (!(place >= 0 && place < (double)history->step_count && inside_s > 0))
        return;
    struct history_step *step = find_steps(history, resource, HISTORY_OF_NODES, arena);
    if (!*hottest)
        *hottest = arena_alloc(arena, history->step_count, sizeof(**hottest));
    if (!step || !*hottest)
        return;
    step += (size_t)place;
    step->sum += load->sum;
    step->weight += load->node_s;
    step->total += load->sum * inside_s / length_s;
    step->max = fmax(step->max, load->max);

    struct placed_spot *placed = &(*hottest)[(size_t)place];
    if (hot_spot_is_hotter(&load->hottest, &placed->spot)) {
        *placed = (struct placed_spot){load->hottest, keep_name(history, cluster, arena)};
        placed->spot.node = keep_name(history, load->hottest.node, arena);
    }
    if (resources[resource].metric == METRIC_CPU_USER && length_s <= HOUR_S && hour >= 0 &&
        hour < 24 * (double)history->day_count) {
        history->hours[HISTORY_OF_NODES][(size_t)hour].sum += load->sum;
        history->hours[HISTORY_OF_NODES][(size_t)hour].weight += load->node_s;
    }
}

struct history_step history_whole(const struct history *history, size_t resource,
                                  enum history_source source)
{
    const struct history_step *steps = history->steps[resource][source];
    const struct history_step *of_nodes = history->steps[resource][HISTORY_OF_NODES];
    struct history_step whole = {0};
    size_t known = 0, also_of_nodes = 0;

    for (size_t i = 0; steps && i < history->step_count; i++) {
        whole.sum += steps[i].sum;
        whole.weight += steps[i].weight;
        whole.total += steps[i].total;
        whole.max = fmax(whole.max, steps[i].max);
        known += steps[i].weight > 0;
        also_of_nodes += steps[i].weight > 0 && of_nodes && of_nodes[i].weight > 0;
    }
    return source == HISTORY_OF_JOBS && 10 * also_of_nodes >= 9 * known ? (struct history_step){0}
                                                                        : whole;
}

/* An hour is quiet if it is well below its day's mean on the whole, and below it on most days. A
 * day with a gap in its samples, or with no work at all, does not count. */
static struct rhythm find_rhythm(const struct history *history, enum history_source source)
{
    struct rhythm rhythm = {.source = source};
    double shares[24] = {0}, low_days[24] = {0};

    for (size_t day = 0; day < history->day_count; day++) {
        const struct history_step *hours = &history->hours[source][24 * day];
        double values[24], mean = 0;
        for (size_t i = 0; i < 24; i++) {
            values[i] = hours[i].sum / (source == HISTORY_OF_JOBS ? HOUR_S : hours[i].weight);
            mean += values[i] / 24;
        }
        rhythm.days += mean > 0;
        for (size_t i = 0; mean > 0 && i < 24; i++) {
            rhythm.means[i] += values[i];
            shares[i] += values[i] / mean;
            low_days[i] += values[i] < 0.9 * mean;
        }
    }
    for (size_t i = 0; i < 24; i++) {
        double days = (double)rhythm.days;
        rhythm.means[i] /= days;
        rhythm.is_quiet[i] =
            days >= RHYTHM_FEWEST_DAYS && shares[i] < 0.8 * days && 3 * low_days[i] >= 2 * days;
    }
    return rhythm;
}

struct rhythm history_rhythm(const struct history *history)
{
    struct rhythm of_nodes = find_rhythm(history, HISTORY_OF_NODES);
    struct rhythm of_jobs = find_rhythm(history, HISTORY_OF_JOBS);

    return of_nodes.days >= RHYTHM_FEWEST_DAYS || of_nodes.days > of_jobs.days ? of_nodes : of_jobs;
}
