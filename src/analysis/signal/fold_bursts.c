#include <math.h>
#include <stdlib.h>

#include "analysis/signal/fold.h"
#include "analysis/signal/samples.h"

enum {
    FEWEST_BURSTS = 5,
    MOST_BLOCKS = 256,
    /* The baseline is a median over an eighth of the curve, so a burst lasts under a sixteenth. */
    BASELINE_PARTS = 8,
};

static const double BURST_IN_NOISE = 5;
static const double SMALLEST_BURST = 0.04;
/* An excursion that is so much wider and larger than all but a few is a stage of its own. */
static const double OUTSTANDING_WIDTH = 5;
static const double OUTSTANDING_AREA = 15;
/* A pause parts two runs of bursts if it is this share of the curve, and too long for chance. */
static const double PAUSE_SHARE = 0.1;
static const double PAUSE_IN_SPACINGS = 10;

struct baseline {
    size_t block;
    float level[MOST_BLOCKS];
    float low[MOST_BLOCKS], high[MOST_BLOCKS]; /* also of the next blocks, to allow for a step */
};

struct excursion {
    size_t begin, end;
    double area;
};

struct excursions {
    struct excursion *items;
    size_t count;
    size_t total_width;
    double total_area;
};

static void find_baseline(const struct curve *curve, double threshold, struct baseline *baseline)
{
    float medians[MOST_BLOCKS];
    size_t block = (curve->length + MOST_BLOCKS - 1) / MOST_BLOCKS;
    size_t count = 0;
    for (size_t begin = 0; begin < curve->length; begin += block)
        medians[count++] =
            (float)samples_median(curve->values + begin, size_min(block, curve->length - begin));
    size_t half = size_max(count / BASELINE_PARTS / 2, 4);
    for (size_t k = 0; k < count; k++) {
        size_t begin = size_less(k, half), width = size_min(k + half + 1, count) - begin;
        baseline->level[k] = (float)samples_median(medians + begin, width);
    }
    for (size_t k = 0; k < count; k++) {
        float before = baseline->level[size_less(k, 1)];
        float after = baseline->level[size_min(k + 1, count - 1)];
        baseline->low[k] = fminf(fminf(before, after), baseline->level[k]) - (float)threshold;
        baseline->high[k] = fmaxf(fmaxf(before, after), baseline->level[k]) + (float)threshold;
    }
    baseline->block = block;
}

static void find_excursions(const struct curve *curve, const struct baseline *baseline, int sign,
                            struct excursions *found)
{
    *found = (struct excursions){.items = found->items};
    for (size_t k = 0; k * baseline->block < curve->length; k++) {
        float limit = sign > 0 ? baseline->high[k] : baseline->low[k];
        size_t end = size_min((k + 1) * baseline->block, curve->length);
        for (size_t i = k * baseline->block; i < end; i++) {
            if (!((float)sign * (curve->values[i] - limit) > 0))
                continue;
            if (found->count == 0 || found->items[found->count - 1].end + 1 < i)
                found->items[found->count++] = (struct excursion){.begin = i};
            double height = fabsf(curve->values[i] - baseline->level[k]);
            found->items[found->count - 1].end = i + 1;
            found->items[found->count - 1].area += height;
            found->total_width++;
            found->total_area += height;
        }
    }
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
            (width <= 2 || excursion.area <= OUTSTANDING_AREA * areas[FEWEST_BURSTS - 1]))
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
    return runs_add(runs, (struct run){
                              .kind = RUN_BURSTS,
                              .begin = bursts[0].begin,
                              .end = bursts[count - 1].end,
                              .count = count,
                              .spacing = (double)(bursts[count - 1].begin - bursts[0].begin) /
                                         (double)(count - 1),
                              .width = width / (double)count,
                              .height = area / width,
                          });
}

static int add_runs(const struct curve *curve, const struct excursions *found, struct runs *runs)
{
    const struct excursion *bursts = found->items;
    double long_pause = PAUSE_SHARE * (double)curve->length;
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

int fold_bursts(struct curve *curve, struct runs *runs)
{
    double noise = samples_noise(curve->values, curve->length).total;
    struct baseline baseline = {0};
    find_baseline(curve, fmax(fmax(BURST_IN_NOISE * noise, curve->negligible), SMALLEST_BURST),
                  &baseline);
    size_t room = curve->length / 2 + 1;
    struct excursion *items = malloc(2 * room * sizeof *items);
    if (!items)
        return -1;
    struct excursions up = {.items = items}, down = {.items = items + room};
    find_excursions(curve, &baseline, 1, &up);
    find_excursions(curve, &baseline, -1, &down);

    /* Bursts go one way. Excursions to both sides are noise, or many short stages. */
    struct excursions *found = up.total_area > down.total_area ? &up : &down;
    int result = 0;
    if (found->total_area > 0.75 * (up.total_area + down.total_area)) {
        drop_outstanding(found);
        for (size_t k = 0; k < found->count; k++) {
            for (size_t i = found->items[k].begin; i < found->items[k].end; i++)
                samples_fill(curve->values, i, i + 1, baseline.level[i / baseline.block]);
        }
        result = add_runs(curve, found, runs);
    }
    free(items);
    return result;
}
