#include <math.h>
#include <string.h>

#include "analysis/signal/boundaries.h"
#include "analysis/signal/partition.h"
#include "analysis/signal/review.h"
#include "analysis/signal/wander.h"

/* A stretch between unlike neighbours is only the passage from one to the other if it is shorter
 * than this many cells and this share of the job. */
enum {
    PASSAGE_CELLS = 6,
    MOST_SEARCHES = 3
};
static const double PASSAGE_SHARE = 0.05;
/* Nothing shorter than this share of the job is a stage. */
static const double BRIEFEST_SHARE = 0.004;

struct search {
    const struct folded_job *job;
    struct raster raster;
    size_t block; /* samples in a cell */
    bool hidden[RASTER_MOST_CELLS];
};

/* The standard deviation that the cells would have without folding, outliers aside. */
static double unfolded_deviation(const struct contour *unfolded, size_t block)
{
    float cells[RASTER_MOST_CELLS];
    size_t count = samples_shrink(unfolded->values, unfolded->length, block, cells);
    double with_outliers = sqrt(samples_variance(cells, count));
    samples_despike(cells, count, 4 * samples_fast_noise(cells, count));
    return fmax(sqrt(samples_variance(cells, count)), with_outliers / 2);
}

static double folded_noise(const struct runs *runs, size_t source)
{
    double noise = 0;
    for (size_t k = 0; k < runs->count; k++) {
        if (runs->items[k].source == source)
            noise = fmax(noise, runs->items[k].noise);
    }
    return noise;
}

static int fill_raster(struct search *search)
{
    const struct folded_job *job = search->job;
    if (raster_init(&search->raster, (job->length + search->block - 1) / search->block,
                    job->contour_count) < 0)
        return -1;
    for (size_t c = 0; c < job->contour_count; c++) {
        float cells[RASTER_MOST_CELLS];
        samples_shrink(job->contours[c].values, job->length, search->block, cells);
        struct lane_scale scale = {
            .deviation = unfolded_deviation(&job->unfolded[c], search->block),
            .least_noise = folded_noise(&job->runs, c) / sqrt((double)search->block),
            .negligible = job->contours[c].negligible,
        };
        if (raster_add(&search->raster, cells, scale) < 0)
            return -1;
    }
    return 0;
}

/* Whether the stretch from `at[1]` to `at[2]` leads from one level to another, and not back. */
static bool leads_elsewhere(const struct raster *raster, const size_t at[4])
{
    double across = 0;
    for (size_t c = 0; c < raster->lane_count; c++) {
        const struct lane *lane = &raster->lanes[c];
        struct moments before = lane_moments(lane, at[0], at[1]);
        struct moments after = lane_moments(lane, at[2], at[3]);
        if (before.count < 1 || after.count < 1)
            continue;
        double change =
            (before.value / before.count - after.value / after.count) / lane->blurred_noise;
        across += change * change * fmin(fmin(before.count, after.count), 4 * PASSAGE_CELLS) / 2;
    }
    return across > raster_penalty(raster);
}

static bool is_passage(const struct raster *raster, const struct cuts *cuts, size_t index)
{
    size_t width = cuts->at[index + 1] - cuts->at[index];
    if ((double)width < BRIEFEST_SHARE * (double)raster->length)
        return true;
    if (width >= PASSAGE_CELLS || (double)width > PASSAGE_SHARE * (double)raster->length)
        return false;
    return index == 0 || index + 2 == cuts->count || leads_elsewhere(raster, cuts->at + index - 1);
}

/* A signal may take part in another's cycle too weakly or too seldom to have been folded. */
static bool is_part_of_cycle(const struct search *search, size_t begin, size_t end)
{
    const struct runs *runs = &search->job->runs;
    if ((double)(end - begin) > PASSAGE_SHARE * (double)search->raster.length)
        return false;
    for (size_t k = 0; k < runs->count; k++) {
        const struct run *run = &runs->items[k];
        double width = (double)((end - begin) * search->block);
        if (run->kind != RUN_STAIRS && (begin + 1) * search->block + 1 >= run->begin &&
            (end - 1) * search->block <= run->end + 1 &&
            width <= (run->kind == RUN_CYCLES ? 1.5 : 3) * run->width + fmin(5, run->spacing / 4) +
                         (double)search->block)
            return true;
    }
    return false;
}

/* Hides the stretches that are too brief to be stages, and tells if there were any. */
static bool hide_transients(struct search *search, const struct cuts *cuts)
{
    bool any = false;
    for (size_t k = 0; k + 1 < cuts->count && cuts->count > 2; k++) {
        size_t begin = cuts->at[k], end = cuts->at[k + 1];
        if (is_passage(&search->raster, cuts, k) || is_part_of_cycle(search, begin, end)) {
            raster_hide(&search->raster, begin, end);
            memset(search->hidden + begin, true, end - begin);
            any = true;
        }
    }
    return any;
}

/* Adds what it would cost to give each sample from `begin` on to the left side, not the right. */
static double cost_of_left(const struct search *search, const size_t at[3], size_t sample)
{
    double cell = ((double)sample + 0.5) / (double)search->block - 0.5;
    double cost = 0;
    for (size_t c = 0; c < search->raster.lane_count; c++) {
        const struct lane *lane = &search->raster.lanes[c];
        double left = line_at(lane_line(lane, at[0], at[1]), cell);
        double right = line_at(lane_line(lane, at[1], at[2]), cell);
        double value = (search->job->contours[c].values[sample] - lane->origin) / lane->unit;
        if (isnan(left + right + value))
            continue;
        /* A transient far beyond both levels says no more than one at either. */
        value = clamp(value, fmin(left, right) - 3, fmax(left, right) + 3);
        cost += (value - left) * (value - left) - (value - right) * (value - right);
    }
    return cost;
}

/* The sample at which the boundary `at[1]` lies, within the cells and hidden stretch around it. */
static size_t locate(const struct search *search, const size_t at[3])
{
    size_t first = at[1], last = at[1];
    while (first > at[0] && search->hidden[first - 1])
        first--;
    while (last < at[2] && search->hidden[last])
        last++;
    size_t block = search->block, slack = block > 1;
    size_t begin = size_max(size_less(first, slack) * block, (at[0] + at[1]) * block / 2 + 1);
    size_t end = size_min((last + slack) * block, (at[1] + at[2]) * block / 2);
    size_t best = begin;
    double cost = 0, least = 0;
    for (size_t sample = begin; sample < end; sample++) {
        cost += cost_of_left(search, at, sample);
        if (cost < least) {
            least = cost;
            best = sample + 1;
        }
    }
    return best;
}

static int search_raster(struct search *search, struct cuts *cuts)
{
    for (int round = 1;; round++) {
        raster_sum(&search->raster);
        if (partition_find(&search->raster, cuts) < 0 || review_cuts(&search->raster, cuts) < 0)
            return -1;
        if (cuts->count > 2 && wander_explains(&search->raster, cuts)) {
            cuts->at[1] = search->raster.length;
            cuts->count = 2;
        }
        if (round == MOST_SEARCHES || !hide_transients(search, cuts))
            break;
    }
    size_t at[3] = {0, 0, cuts->at[1]};
    for (size_t k = 1; k + 1 < cuts->count; k++) {
        at[0] = at[1];
        at[1] = at[2];
        at[2] = cuts->at[k + 1];
        cuts->at[k] = locate(search, at);
    }
    cuts->at[cuts->count - 1] = search->job->length;
    return 0;
}

int boundaries_from_levels(const struct folded_job *job, struct cuts *cuts)
{
    struct search search = {.job = job,
                            .block = (job->length + RASTER_MOST_CELLS - 1) / RASTER_MOST_CELLS};
    int result = fill_raster(&search);
    if (result == 0)
        result = search_raster(&search, cuts);
    raster_release(&search.raster);
    return result;
}
