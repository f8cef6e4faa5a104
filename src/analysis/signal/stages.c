#include "analysis/signal/stages.h"

#include <stdlib.h>

#include "analysis/signal/boundaries.h"
#include "analysis/signal/patterns.h"

enum {
    SHORTEST_CUT = 6,
    SHORTEST_DESPIKED = 30
};

static int fold_contour(struct contour *contour, struct runs *runs)
{
    if (fold_switching(contour, runs) < 0 || fold_cycles(contour, runs) < 0)
        return -1;
    if (contour->length < SHORTEST_DESPIKED)
        return 0;
    if (fold_bursts(contour, runs) < 0)
        return -1;
    return fold_stairs(contour, runs);
}

static int fold_job(const struct signal *signals, size_t signal_count, struct folded_job *job)
{
    job->contours = calloc(signal_count + 1, sizeof *job->contours);
    job->unfolded = calloc(signal_count + 1, sizeof *job->unfolded);
    if (!job->contours || !job->unfolded)
        return -1;
    for (size_t s = 0; s < signal_count && job->length >= SHORTEST_CUT; s++) {
        size_t source = job->contour_count, first_run = job->runs.count;
        struct contour *contour = &job->contours[source];
        int moves = contour_from_signal(&signals[s], CONTOUR_CLIP_EXTREMES, contour);
        if (moves < 0)
            return -1;
        if (moves == 0)
            continue;
        job->contour_count++;
        if (contour_copy(contour, &job->unfolded[source]) < 0 ||
            fold_contour(contour, &job->runs) < 0)
            return -1;
        for (size_t k = first_run; k < job->runs.count; k++)
            job->runs.items[k].source = source;
    }
    return 0;
}

static void release_job(struct folded_job *job)
{
    for (size_t c = 0; c < job->contour_count; c++) {
        free(job->contours[c].values);
        free(job->unfolded[c].values);
    }
    free(job->contours);
    free(job->unfolded);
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
    if (job->contour_count == 0)
        return 0;
    if (boundaries_from_levels(job, cuts) < 0)
        return -1;
    boundaries_from_runs(job, cuts);
    boundaries_from_spread(job, cuts);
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
        if (pattern_find(&job, &found[k]) < 0) {
            free(found);
            found = NULL;
        }
    }
    *segments = found;
    *segment_count = found ? pattern_join_cycles(&job, found, cuts.count - 1) : 0;
    free(cuts.at);
    release_job(&job);
    return found ? 0 : -1;
}
