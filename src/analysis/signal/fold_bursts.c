#include <math.h>
#include <stdlib.h>

#include "analysis/signal/fold.h"
#include "analysis/signal/samples.h"

enum {
    FEWEST_BURSTS = 5,
    WIDEST_OUTLIERS = 7,
    NEARBY_SAMPLES = 20,
    MOST_BLOCKS = 256,
    /* The baseline is a median over an eighth of the contour, so a burst lasts under a sixteenth.
     */
    BASELINE_PARTS = 8,
};

static const double BURST_IN_NOISE = 5;
static const double SMALLEST_BURST = 0.04;
static const double ONE_SIDED_RATIO = 3;
/* Bursts too small to be cut off remain, as noise of about this share of the others' deviation. */
static const double LEFTOVER_SHARE = 0.2;
/* An excursion that is so much wider and larger than all but a few is a stage of its own. */
static const double OUTSTANDING_WIDTH = 5;
static const double OUTSTANDING_AREA = 15;
/* A pause parts two runs of bursts if it is this share of the contour, and too long for chance. */
static const double PAUSE_SHARE = 0.1;
static const double PAUSE_IN_SPACINGS = 10;

struct baseline {
    size_t block;
    double threshold;
    float level[MOST_BLOCKS];
    /* Half the threshold beyond the level here and in the next blocks, which allows for a step. */
    float low[MOST_BLOCKS], high[MOST_BLOCKS];
};

struct excursion {
    size_t begin, end;
    double area, peak;
};

struct excursions {
    struct excursion *items;
    size_t count;

    double total_area;
};

static void find_baseline(const struct contour *contour, double threshold,
                          struct baseline *baseline)
{
    float medians[MOST_BLOCKS];
    size_t block = contour->length / MOST_BLOCKS + 1;
    size_t count = samples_block_medians(contour->values, contour->length, block, medians);
    size_t half = size_max(count / BASELINE_PARTS / 2, 4);
    for (size_t k = 0; k < count; k++) {
        size_t begin = size_less(k, half), width = size_min(k + half + 1, count) - begin;
        baseline->level[k] = (float)samples_median(medians + begin, width);
    }
    for (size_t k = 0; k < count; k++) {
        float before = baseline->level[size_less(k, 1)];
        float after = baseline->level[size_min(k + 1, count - 1)];
        baseline->low[k] = fminf(fminf(before, after), baseline->level[k]) - (float)threshold / 2;
        baseline->high[k] = fmaxf(fmaxf(before, after), baseline->level[k]) + (float)threshold / 2;
    }
    baseline->block = block;
    baseline->threshold = threshold;
}

static void add_excursion(const struct baseline *baseline, struct excursion excursion,
                          struct excursions *found)
{
    if (excursion.peak > baseline->threshold / 2) {
        found->items[found->count++] = excursion;
        found->total_area += excursion.area;
    }
}

/* An excursion passes the threshold, and lasts until two samples are back within half of it. */
static void find_excursions(const struct contour *contour, const struct baseline *baseline,
                            int sign, struct excursions *found)
{
    struct excursion current = {0};
    size_t calm = 2;
    for (size_t k = 0; k * baseline->block < contour->length; k++) {
        float limit = sign > 0 ? baseline->high[k] : baseline->low[k];
        size_t end = size_min((k + 1) * baseline->block, contour->length);
        for (size_t i = k * baseline->block; i < end; i++) {
            float beyond = (float)sign * (contour->values[i] - limit);
            if (!(beyond > 0)) {
                calm += beyond <= 0;
                continue;
            }
            if (calm >= 2) {
                add_excursion(baseline, current, found);
                current = (struct excursion){.begin = i};
            }
            calm = 0;
            current.end = i + 1;
            current.area += fabsf(contour->values[i] - baseline->level[k]);
            current.peak = beyond > current.peak ? beyond : current.peak;
        }
    }
    add_excursion(baseline, current, found);
}

static void keep_largest(double largest[FEWEST_BURSTS], double value)
{
    for (size_t k = 0; k < FEWEST_BURSTS; k++) {
        double smaller = fmin(largest[k], value);
        largest[k] = fmax(largest[k], value);
        value = smaller;
    }
}

static void drop_outstanding(struct excursions *found)
{
    double widths[FEWEST_BURSTS] = {0}, areas[FEWEST_BURSTS] = {0};
    for (size_t k = 0; k < found->count; k++) {
        keep_largest(widths, (double)(found->items[k].end - found->items[k].begin));
        keep_largest(areas, found->items[k].area);
    }
    size_t kept = 0;
    for (size_t k = 0; k < found->count; k++) {
        struct excursion excursion = found->items[k];
        double width = (double)(excursion.end - excursion.begin);
        if (width <= OUTSTANDING_WIDTH * widths[FEWEST_BURSTS - 1] &&
            (width <= 2 * widths[FEWEST_BURSTS - 1] ||
             excursion.area <= OUTSTANDING_AREA * areas[FEWEST_BURSTS - 1]))
            found->items[kept++] = excursion;
    }
    found->count = kept;
}

static int add_run(const struct excursion *bursts, size_t count, struct runs *runs)
{
    if (count < FEWEST_BURSTS)
        return 0;
    double width = 0, area = 0;
    for (size_t k = 0; k < count; k++) {
        width += (double)(bursts[k].end - bursts[k].begin);
        area += bursts[k].area;
    }
    return runs_add(
        runs,
        (struct run){
            .kind = RUN_BURSTS,
            .begin = bursts[0].begin,
            .end = bursts[count - 1].end,
            .count = count,
            .spacing = (double)(bursts[count - 1].begin - bursts[0].begin) / (double)(count - 1),
            .width = width / (double)count,
            .height = area / width,
            .noise = LEFTOVER_SHARE * area /
                     sqrt(width * (double)(bursts[count - 1].end - bursts[0].begin)),
        });
}

static int add_runs(const struct contour *contour, const struct excursions *found,
                    struct runs *runs)
{
    const struct excursion *bursts = found->items;
    double long_pause = PAUSE_SHARE * (double)contour->length;
    double spacings = 0, spacing_count = 0;
    for (size_t k = 1; k < found->count; k++) {
        if ((double)(bursts[k].begin - bursts[k - 1].end) < long_pause) {
            spacings += (double)(bursts[k].begin - bursts[k - 1].begin);
            spacing_count++;
        }
    }
    long_pause = fmax(long_pause, PAUSE_IN_SPACINGS * spacings / fmax(spacing_count, 1));
    size_t first = 0;
    for (size_t k = 1; k <= found->count; k++) {
        if (k < found->count && (double)(bursts[k].begin - bursts[k - 1].end) < long_pause)
            continue;
        if (add_run(bursts + first, k - first, runs) < 0)
            return -1;
        first = k;
    }
    return 0;
}

/* Keeps the narrow excursions that also stand out of the noise right around them. */
static void keep_outliers(const struct contour *contour, struct excursions *found)
{
    size_t kept = 0;
    for (size_t k = 0; k < found->count; k++) {
        struct excursion excursion = found->items[k];
        size_t begin = size_less(excursion.begin, NEARBY_SAMPLES);
        size_t end = size_min(excursion.end + NEARBY_SAMPLES, contour->length);
        if (excursion.end - excursion.begin <= WIDEST_OUTLIERS &&
            excursion.peak > 3 * samples_fast_noise(contour->values + begin, end - begin))
            found->items[kept++] = excursion;
    }
    found->count = kept;
}

static void cut_off(struct contour *contour, const struct baseline *baseline,
                    const struct excursions *found)
{
    for (size_t k = 0; k < found->count; k++) {
        for (size_t i = found->items[k].begin; i < found->items[k].end; i++)
            samples_fill(contour->values, i, i + 1, baseline->level[i / baseline->block]);
    }
}

/* Beside a step, and where bursts crowd, the median is no baseline. So this walks from the middle
 * of a run in one direction, cuts off whatever else looks like its bursts, and widens the run. */
static void sweep(struct contour *contour, struct run *run, double signed_height, ptrdiff_t step)
{
    float *values = contour->values;
    double level = samples_median(values + run->begin, run->end - run->begin);
    size_t longest = (size_t)(OUTSTANDING_WIDTH * run->width);
    size_t at_rest = (run->begin + run->end) / 2;
    for (size_t i = at_rest; i < contour->length; i += (size_t)step) {
        size_t begin = size_min(at_rest, i) + 1, end = size_max(at_rest, i);
        bool outside = i < run->begin || i >= run->end;
        if (outside && size_less(end, begin) > longest)
            break;
        if (!(fabs(values[i] - level) < run->height / 4))
            continue;
        at_rest = i;
        if (end <= begin || end - begin > longest)
            continue;
        double share = (samples_mean(values + begin, end - begin) - level) / signed_height;
        double pause = (double)(size_less(run->begin, end) + size_less(begin, run->end));
        if (share > 0.5 && share < 2 && pause < PAUSE_IN_SPACINGS * run->spacing) {
            samples_fill(values, begin, end, level);
            run->begin = size_min(run->begin, begin);
            run->end = size_max(run->end, end);
        }
    }
}

static int fold_one_sided(struct contour *contour, const struct baseline *baseline,
                          struct excursions *found, int sign, struct runs *runs)
{
    drop_outstanding(found);
    cut_off(contour, baseline, found);
    size_t first_run = runs->count;
    if (add_runs(contour, found, runs) < 0)
        return -1;
    for (struct run *run = runs->items + first_run; first_run < runs->count; first_run++, run++) {
        sweep(contour, run, sign * run->height, -1);
        sweep(contour, run, sign * run->height, 1);
    }
    return 0;
}

/* Whether the excursions are bursts, and not the larger half of noise that goes both ways. */
static bool are_one_sided(const struct contour *contour, const struct baseline *baseline,
                          const struct excursions *these, const struct excursions *those, int sign)
{
    if (!(these->total_area > ONE_SIDED_RATIO * those->total_area))
        return false;
    size_t polled = size_min(these->count, 15), mirrored = 0;
    for (size_t k = 0; k < polled; k++) {
        const struct excursion *excursion = &these->items[k * these->count / polled];
        size_t begin = size_less(excursion->begin, NEARBY_SAMPLES);
        size_t end = size_min(excursion->end + NEARBY_SAMPLES, contour->length);
        double opposite =
            samples_quantile(contour->values + begin, end - begin, sign > 0 ? 0.05 : 0.95);
        double depth = sign * (baseline->level[excursion->begin / baseline->block] - opposite);
        mirrored += depth > 0.4 * (excursion->peak + baseline->threshold / 2);
    }
    return 2 * mirrored <= polled;
}

int fold_bursts(struct contour *contour, struct runs *runs)
{
    double noise = samples_noise(contour->values, contour->length).total;
    struct baseline baseline = {0};
    find_baseline(contour, fmax(fmax(BURST_IN_NOISE * noise, contour->negligible), SMALLEST_BURST),
                  &baseline);
    size_t room = contour->length / 2 + 1;
    struct excursion *items = malloc(2 * room * sizeof *items);
    if (!items)
        return -1;
    struct excursions up = {.items = items}, down = {.items = items + room};
    find_excursions(contour, &baseline, 1, &up);
    find_excursions(contour, &baseline, -1, &down);

    /* Bursts go one way. Excursions to both sides are outliers, or many short stages. */
    int result = 0;
    if (are_one_sided(contour, &baseline, &up, &down, 1)) {
        result = fold_one_sided(contour, &baseline, &up, 1, runs);
    } else if (are_one_sided(contour, &baseline, &down, &up, -1)) {
        result = fold_one_sided(contour, &baseline, &down, -1, runs);
    } else if (up.count + down.count >= 2 * FEWEST_BURSTS) {
        keep_outliers(contour, &up);
        keep_outliers(contour, &down);
        cut_off(contour, &baseline, &up);
        cut_off(contour, &baseline, &down);
    }
    free(items);
    return result;
}
