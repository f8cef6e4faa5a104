#include "analysis/signal/patterns.h"

#include <math.h>

#include "analysis/signal/spectrum.h"

enum {
    FEWEST_BURSTS = 5
};

/* Bursts that are narrow and fill less of a stage than this are outliers. */
static const double BURSTY_SHARE = 0.04;
static const double NARROW_SAMPLES = 2.5;
/* Shares of a contour's range: the least burst that counts, and the most by which the means and
 * deviations of one cycle's segments differ. */
static const double BURST_HEIGHT = 0.2;
static const double SAME_LEVEL = 0.1;

static size_t length_of(const struct segment *segment)
{
    return segment->end - segment->begin;
}

static size_t shared_length(const struct run *run, const struct segment *segment)
{
    return size_less(size_min(run->end, segment->end), size_max(run->begin, segment->begin));
}

/* The period of the most prominent run of cycles that fills most of the segment, or NaN. */
static double folded_period(const struct runs *runs, const struct segment *segment)
{
    double period = NAN, most = 0;
    for (size_t k = 0; k < runs->count; k++) {
        const struct run *run = &runs->items[k];
        double shared = (double)shared_length(run, segment);
        if (run->kind == RUN_CYCLES && run->spacing >= PERIOD_SHORTEST_SAMPLES &&
            shared >= 3.5 * run->spacing &&
            2 * (shared + run->spacing) >= (double)length_of(segment) &&
            shared * run->height > most) {
            most = shared * run->height;
            period = run->spacing;
        }
    }
    return period;
}

static bool has_bursts(const struct folded_job *job, const struct run *run,
                       const struct segment *segment)
{
    if (run->kind != RUN_BURSTS || 2 * shared_length(run, segment) < length_of(segment))
        return false;
    const float *folded = job->contours[run->source].values,
                *unfolded = job->unfolded[run->source].values;
    double bursts = 0, samples = 0;
    bool was_in_burst = false;
    for (size_t i = segment->begin; i < segment->end; i++) {
        bool in_burst = fabsf(unfolded[i] - folded[i]) > BURST_HEIGHT;
        bursts += in_burst && !was_in_burst;
        samples += in_burst;
        was_in_burst = in_burst;
    }
    return bursts >= FEWEST_BURSTS &&
           samples >= fmin(BURSTY_SHARE * (double)length_of(segment), NARROW_SAMPLES * bursts);
}

static int find_unfolded_period(const struct folded_job *job, struct segment *segment)
{
    double strongest = 0;
    for (size_t c = 0; c < job->contour_count; c++) {
        struct contour slice = job->unfolded[c];
        slice.values += segment->begin;
        slice.length = length_of(segment);
        struct cycle cycle;
        int found = spectrum_find_period(&slice, &cycle);
        if (found < 0)
            return -1;
        if (found && cycle_is_prominent(&cycle) && cycle.strength > strongest) {
            strongest = cycle.strength;
            segment->period_samples = cycle.length_samples;
        }
    }
    return 0;
}

int pattern_find(const struct folded_job *job, struct segment *segment)
{
    segment->period_samples = folded_period(&job->runs, segment);
    if (isnan(segment->period_samples) && find_unfolded_period(job, segment) < 0)
        return -1;
    segment->pattern = isnan(segment->period_samples) ? SEGMENT_STEADY : SEGMENT_PERIODIC;
    for (size_t k = 0; k < job->runs.count && segment->pattern == SEGMENT_STEADY; k++) {
        if (has_bursts(job, &job->runs.items[k], segment))
            segment->pattern = SEGMENT_BURSTY;
    }
    return 0;
}

/* Whether every signal has about the same mean in both, and none has stopped swinging. */
static bool look_alike(const struct folded_job *job, const struct segment *periodic,
                       const struct segment *other)
{
    for (size_t c = 0; c < job->contour_count; c++) {
        const float *cycles = job->unfolded[c].values + periodic->begin;
        const float *rest = job->unfolded[c].values + other->begin;
        double swing = sqrt(samples_variance(cycles, length_of(periodic)));
        double other_swing = sqrt(samples_variance(rest, length_of(other)));
        double offset =
            samples_mean(cycles, length_of(periodic)) - samples_mean(rest, length_of(other));
        double slack = other->pattern == SEGMENT_PERIODIC ? fmin(swing, other_swing) : other_swing;
        if (fabs(offset) > SAME_LEVEL + slack || swing > SAME_LEVEL + 2 * other_swing)
            return false;
    }
    return true;
}

static bool continues(const struct folded_job *job, const struct segment *periodic,
                      const struct segment *other)
{
    double period = periodic->period_samples;
    bool on_beat = other->pattern == SEGMENT_PERIODIC
                       ? period_is_same(period, other->period_samples)
                       : fabs((double)length_of(other) - period) < 0.2 * period;
    return periodic->pattern == SEGMENT_PERIODIC && on_beat && look_alike(job, periodic, other);
}

size_t pattern_join_cycles(const struct folded_job *job, struct segment *segments, size_t count)
{
    size_t kept = 0;
    for (size_t k = 0; k < count; k++) {
        struct segment next = segments[k];
        for (; kept > 0; kept--) {
            const struct segment *last = &segments[kept - 1];
            if (!continues(job, last, &next) && !continues(job, &next, last))
                break;
            size_t end = next.end;
            if (length_of(last) > length_of(&next))
                next = *last;
            next.begin = last->begin;
            next.end = end;
        }
        segments[kept++] = next;
    }
    return kept;
}
