#include <math.h>
#include <stdlib.h>

#include "analysis/signal/edges.h"
#include "analysis/signal/fold.h"
#include "analysis/signal/samples.h"

enum {
    FEWEST_SWITCHES = 11,
    MOST_ROUNDS_COMPARED = 64
};

static const double LEAST_SWING = 0.5;
/* Less time than this at one level makes bursts, which have a baseline to be measured from. */
static const double LEAST_DUTY = 0.15;
/* This share of the samples lies within this share of the height from one of the two levels. */
static const double ON_LEVEL_SHARE = 0.9;
static const double ON_LEVEL_SLACK = 0.15;
/* One round's length usually differs from the next by more than this share, or it is a cycle. */
static const double LEAST_UNEVENNESS = 0.25;
/* A stay at one level is a stage if it is this share of the contour, and too long for chance. */
static const double PAUSE_SHARE = 0.1;
static const double PAUSE_IN_STAYS = 8;

struct switching {
    const size_t *times; /* of the switches */
    size_t count;
    double low, high, duty;
};

static double unevenness(const struct switching *switching)
{
    float differences[MOST_ROUNDS_COMPARED];
    size_t places = switching->count - 4, count = size_min(places, MOST_ROUNDS_COMPARED);
    for (size_t k = 0; k < count; k++) {
        const size_t *at = switching->times + k * places / count;
        double first = (double)(at[2] - at[0]), second = (double)(at[4] - at[2]);
        differences[k] = (float)(2 * fabs(first - second) / (first + second));
    }
    return samples_median(differences, count);
}

/* Sets the levels and the duty, and tells whether the values keep to those levels. */
static bool find_levels(const float *values, size_t count, struct switching *switching)
{
    double low = switching->low = samples_quantile(values, count, LEAST_DUTY / 2);
    double high = switching->high = samples_quantile(values, count, 1 - LEAST_DUTY / 2);
    double slack = ON_LEVEL_SLACK * (high - low);
    size_t lows = 0, highs = 0, present = 0;
    for (size_t i = 0; i < count; i++) {
        lows += fabs(values[i] - low) < slack;
        highs += fabs(values[i] - high) < slack;
        present += isnan(values[i]) ? 0 : 1;
    }
    switching->duty = (double)highs / fmax((double)(lows + highs), 1);
    return high - low > LEAST_SWING && (double)(lows + highs) >= ON_LEVEL_SHARE * (double)present &&
           fmin(switching->duty, 1 - switching->duty) >= LEAST_DUTY;
}

/* Whether the stretch is one more stay at either level. */
static bool is_stay(const struct contour *contour, const struct switching *switching, size_t begin,
                    size_t end, double longest)
{
    double level = samples_median(contour->values + begin, end - begin);
    return (double)(end - begin) < longest &&
           fmin(fabs(level - switching->low), fabs(level - switching->high)) <
               ON_LEVEL_SLACK * (switching->high - switching->low);
}

static int fold_stretch(struct contour *contour, struct switching switching, double longest,
                        struct runs *runs)
{
    if (switching.count < FEWEST_SWITCHES || unevenness(&switching) < LEAST_UNEVENNESS)
        return 0;
    size_t begin = switching.times[0], end = switching.times[switching.count - 1];
    if (!find_levels(contour->values + begin, end - begin, &switching))
        return 0;
    double spacing = 2 * (double)(end - begin) / (double)(switching.count - 1);
    if (is_stay(contour, &switching, 0, begin, longest))
        begin = 0;
    if (is_stay(contour, &switching, end, contour->length, longest))
        end = contour->length;
    samples_fill(contour->values, begin, end,
                 switching.duty > 0.5 ? switching.high : switching.low);
    return runs_add(runs, (struct run){.kind = RUN_BURSTS,
                                       .begin = begin,
                                       .end = end,
                                       .count = switching.count / 2,
                                       .spacing = spacing,
                                       .width = spacing * fmin(switching.duty, 1 - switching.duty),
                                       .height = switching.high - switching.low});
}

int fold_switching(struct contour *contour, struct runs *runs)
{
    size_t *times = malloc(contour->length * sizeof *times);
    if (!times)
        return -1;
    const float *values = contour->values;
    size_t count =
        size_less(edges_find_turns(values, NULL, contour->length, LEAST_SWING, times), 1);
    for (size_t k = 0; k < count && count >= FEWEST_SWITCHES; k++) {
        float from = values[times[k]], to = values[times[k + 1]];
        times[k] =
            edges_crossing(values, times[k], times[k + 1], (from + to) / 2, to > from ? 1 : -1);
    }
    int result = 0;
    for (size_t first = 0, k = 1; count >= FEWEST_SWITCHES && k <= count && result == 0; k++) {
        double longest =
            fmax(PAUSE_SHARE * (double)contour->length,
                 PAUSE_IN_STAYS * (double)(times[count - 1] - times[0]) / (double)count);
        if (k < count && (double)(times[k] - times[k - 1]) < longest)
            continue;
        struct switching switching = {.times = times + first, .count = k - first};
        result = fold_stretch(contour, switching, longest, runs);
        first = k;
    }
    free(times);
    return result;
}
