#include "analysis/signal/stages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/signal/boundaries.h"
#include "analysis/signal/period.h"

enum {
    SHORTEST_CUT = 6,
    SHORTEST_DESPIKED = 30
};

/* A cycle that only a spectrum shows makes a stage periodic if this share of a signal repeats. */
static const double PERIODIC_STRENGTH = 0.3;
/* Narrow bursts that fill less of their run than this are outliers. */
static const double BURSTY_SHARE = 0.03;

/* The standard deviation that the curve has without its outliers. */
static int find_deviation(const struct curve *curve, double *deviation)
{
    float *copy = malloc(curve->length * sizeof *copy);
    if (!copy)
        return -1;
    memcpy(copy, curve->values, curve->length * sizeof *copy);
    if (curve->length >= SHORTEST_DESPIKED)
        samples_despike(copy, curve->length, 4 * samples_fast_noise(copy, curve->length));
    *deviation = sqrt(samples_variance(copy, curve->length));
    free(copy);
    return 0;
}

static int fold_curve(struct curve *curve, struct runs *runs)
{
    if (fold_cycles(curve, runs) < 0)
        return -1;
    if (curve->length < SHORTEST_DESPIKED)
        return 0;
    if (fold_bursts(curve, runs) < 0)
        return -1;
    return fold_stairs(curve, runs);
}

static int fold_job(const struct signal *signals, size_t signal_count, struct folded_job *job)
{
    job->curves = calloc(signal_count + 1, sizeof *job->curves);
    job->deviations = calloc(signal_count + 1, sizeof *job->deviations);
    if (!job->curves || !job->deviations)
        return -1;
    for (size_t s = 0; s < signal_count && job->length >= SHORTEST_CUT; s++) {
        size_t source = job->curve_count, first_run = job->runs.count;
        struct curve *curve = &job->curves[source];
        int moves = curve_from_signal(&signals[s], CURVE_CLIP_EXTREMES, curve);
        if (moves < 0)
            return -1;
        if (moves == 0)
            continue;
        job->curve_count++;
        if (find_deviation(curve, &job->deviations[source]) < 0 ||
            fold_curve(curve, &job->runs) < 0)
            return -1;
        for (size_t k = first_run; k < job->runs.count; k++)
            job->runs.items[k].source = source;
    }
    return 0;
}

static void release_job(struct folded_job *job)
{
    for (size_t c = 0; c < job->curve_count; c++)
        free(job->curves[c].values);
    free(job->curves);
    free(job->deviations);
    free(job->runs.items);
}

static int find_cuts(const struct folded_job *job, struct cuts *cuts)
{
    size_t room = RASTER_MOST_CELLS + 1 + 2 * job->runs.count + BOUNDARIES_MOST_FROM_SPREAD;
    cuts->at = calloc(room, sizeof *cuts->at);
    if (!cuts->at)
        return -1;
    cuts->at[1] = job->length;
    cuts->count = 2;
    if (job->curve_count == 0)
        return 0;
    if (boundaries_from_levels(job, cuts) < 0)
        return -1;
    boundaries_from_runs(job, cuts);
    boundaries_from_spread(job, cuts);
    return 0;
}

/* The most prominent run of a kind that fills most of the segment, or NULL. */
static const struct run *filling_run(const struct runs *runs, enum run_kind kind,
                                     const struct segment *segment)
{
    const struct run *best = NULL;
    double most = 0;
    for (size_t k = 0; k < runs->count; k++) {
        const struct run *run = &runs->items[k];
        double shared = (double)size_less(size_min(run->end, segment->end),
                                          size_max(run->begin, segment->begin));
        bool outliers = kind == RUN_BURSTS && run->width < fmin(BURSTY_SHARE * run->spacing, 3);
        if (run->kind != kind || outliers || shared < 3 * run->spacing ||
            2 * (shared + run->spacing) < (double)(segment->end - segment->begin))
            continue;
        if (shared * run->height > most) {
            most = shared * run->height;
            best = run;
        }
    }
    return best;
}

static int find_pattern(const struct signal *signals, size_t signal_count, const struct runs *runs,
                        struct segment *segment)
{
    const struct run *cycles = filling_run(runs, RUN_CYCLES, segment);
    segment->period_samples = cycles ? cycles->spacing : NAN;
    double strongest = PERIODIC_STRENGTH;
    for (size_t s = 0; s < signal_count && !cycles; s++) {
        struct signal slice = signal_slice(&signals[s], segment->begin, segment->end);
        struct cycle cycle;
        int found = period_find(&slice, &cycle);
        if (found < 0)
            return -1;
        if (found && cycle.strength > strongest) {
            strongest = cycle.strength;
            segment->period_samples = cycle.length_samples;
        }
    }
    if (!isnan(segment->period_samples))
        segment->pattern = SEGMENT_PERIODIC;
    else
        segment->pattern = filling_run(runs, RUN_BURSTS, segment) ? SEGMENT_BURSTY : SEGMENT_STEADY;
    return 0;
}

int stages_find(const struct signal *signals, size_t signal_count, struct segment **segments,
                size_t *segment_count)
{
    struct folded_job job = {.length = signal_count ? signals[0].length : 0};
    struct cuts cuts = {0};
    struct segment *found = NULL;
    if (fold_job(signals, signal_count, &job) == 0 && find_cuts(&job, &cuts) == 0)
        found = calloc(cuts.count, sizeof *found);
    for (size_t k = 0; found && k + 1 < cuts.count; k++) {
        found[k] = (struct segment){.begin = cuts.at[k], .end = cuts.at[k + 1]};
        if (find_pattern(signals, signal_count, &job.runs, &found[k]) < 0) {
            free(found);
            found = NULL;
        }
    }
    *segments = found;
    *segment_count = found ? cuts.count - 1 : 0;
    free(cuts.at);
    release_job(&job);
    return found ? 0 : -1;
}
