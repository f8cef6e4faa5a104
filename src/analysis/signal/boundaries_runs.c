#include <math.h>

#include "analysis/signal/boundaries.h"

/* To make a stage by itself, a run must be this share of its contour's range high, and it and what
 * it is parted from must last this share of the job. */
static const double LEAST_HEIGHT = 0.2;
static const double LEAST_SHARE = 0.04;
/* The chance that bursts leave so long a pause while their rate stays the same. */
static const double PAUSE_CHANCE = 1e-4;

/* How far beyond its outermost pulses a run's stage may go on without one being missed. */
static double longest_pause(const struct run *run)
{
    if (run->kind == RUN_CYCLES)
        return 1.5 * run->spacing;
    double span = (double)(run->end - run->begin);
    return fmax(span * (pow(PAUSE_CHANCE, -1 / (double)(run->count - 1)) - 1), span / 8);
}

/* Whether the same contour goes on pulsing in the same way just beyond `position`. */
static bool goes_on(const struct runs *runs, const struct run *run, size_t position, bool forward)
{
    for (size_t k = 0; k < runs->count; k++) {
        const struct run *other = &runs->items[k];
        if (other == run || other->source != run->source || other->kind == RUN_STAIRS ||
            other->height < run->height / 3)
            continue;
        double reach = 2 * fmax(longest_pause(run), other->spacing);
        bool beyond = forward ? (double)other->end > (double)position + run->spacing &&
                                    (double)other->begin < (double)position + reach
                              : (double)other->begin < (double)position - run->spacing &&
                                    (double)other->end > (double)position - reach;
        bool same_beat = fabs(log(other->spacing / run->spacing)) < 0.25;
        bool inside = other->begin < run->begin && other->end > run->end;
        if (beyond && (run->kind == RUN_BURSTS || same_beat ||
                       (other->kind == RUN_BURSTS && inside && other->spacing < 4 * run->spacing)))
            return true;
    }
    return false;
}

/* Whether the contour swings as widely in each of the two periods beyond an end of a run, at no
 * other beat. Then the cycle has only become too ragged to follow. */
static bool swings_on(const struct folded_job *job, const struct run *run, bool forward)
{
    size_t period = (size_t)ceil(run->spacing);
    if (run->kind != RUN_CYCLES || (forward ? job->length - run->end : run->begin) < 2 * period)
        return false;
    const float *beyond =
        job->contours[run->source].values + (forward ? run->end : run->begin - 2 * period);
    for (const float *cycle = beyond; cycle <= beyond + period; cycle += period) {
        if (!(samples_quantile(cycle, period, 1) - samples_quantile(cycle, period, 0) >
              0.7 * run->height))
            return false;
    }
    return true;
}

static bool has_cut_between(const struct cuts *cuts, double low, double high)
{
    for (size_t k = 0; k < cuts->count; k++) {
        if ((double)cuts->at[k] >= low && (double)cuts->at[k] <= high)
            return true;
    }
    return false;
}

/* A boundary that cuts the outermost pulse off its run belongs at the end of that pulse. */
static void keep_pulses_whole(const struct run *run, struct cuts *cuts)
{
    double reach = 1.5 * run->width + 1;
    for (size_t k = cuts->count - 1; k-- > 1;) {
        size_t cut = cuts->at[k];
        if (cut <= run->begin || cut >= run->end)
            continue;
        size_t target = cut - run->begin < run->end - cut ? run->begin : run->end;
        if (fabs((double)cut - (double)target) > reach)
            continue;
        cuts_remove(cuts, k);
        if (!has_cut_between(cuts, (double)target - reach, (double)target + reach))
            cuts_insert(cuts, target);
    }
}

static void mark_ends(const struct folded_job *job, const struct run *run, struct cuts *cuts)
{
    double least = LEAST_SHARE * (double)job->length;
    double begin = (double)run->begin, end = (double)run->end;
    if (run->height < LEAST_HEIGHT || end - begin < least)
        return;
    double outward = fmax(longest_pause(run), least);
    double inward = fmin(fmax(2 * run->spacing, least), (end - begin) / 3);
    if (!has_cut_between(cuts, begin - outward, begin + inward) &&
        !goes_on(&job->runs, run, run->begin, false) && !swings_on(job, run, false))
        cuts_insert(cuts, run->begin);
    if (!has_cut_between(cuts, end - inward, end + outward) &&
        !goes_on(&job->runs, run, run->end, true) && !swings_on(job, run, true))
        cuts_insert(cuts, run->end);
}

void boundaries_from_runs(const struct folded_job *job, struct cuts *cuts)
{
    for (size_t k = 0; k < job->runs.count; k++) {
        const struct run *run = &job->runs.items[k];
        if (run->kind == RUN_CYCLES) {
            keep_pulses_whole(run, cuts);
            mark_ends(job, run, cuts);
        }
    }
    for (size_t k = 0; k < job->runs.count; k++) {
        if (job->runs.items[k].kind == RUN_BURSTS)
            mark_ends(job, &job->runs.items[k], cuts);
    }
}
