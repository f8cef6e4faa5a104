#include <math.h>
#include <stdlib.h>

#include "analysis/signal/fold.h"
#include "analysis/signal/samples.h"

enum {
    FEWEST_STEPS = 5,
    FEWEST_UNEVEN_STEPS = 7
};

static const double STEP_IN_NOISE = 6;
/* Finer steps are a ramp to the search anyway. */
static const double SMALLEST_STEP = 0.005;
static const double SIZE_RATIO = 3;
static const double SPACING_RATIO = 7;
static const double UNEVEN_SIZE_RATIO = 5;

struct step {
    size_t begin, end; /* the last sample before it, and the first after */
    double size;
};

/* Steps are taken over two samples, since a sample may fall in the middle of one. */
static size_t find_steps(const struct contour *contour, double threshold, struct step *steps)
{
    const float *values = contour->values;
    size_t count = 0;
    for (size_t i = 2; i < contour->length; i++) {
        double change = values[i] - values[i - 2];
        if (!(fabs(change) > threshold))
            continue;
        if (count == 0 || steps[count - 1].end + 1 < i || steps[count - 1].size * change < 0)
            steps[count++].begin = i - 2;
        steps[count - 1].end = i;
        steps[count - 1].size = values[i] - values[steps[count - 1].begin];
    }
    return count;
}

static double distance(const struct step *from, const struct step *to)
{
    return (double)(to->begin - from->begin);
}

/* How many steps from the first on are alike in size and spacing. */
static size_t flight_length(const struct step *steps, size_t count)
{
    double rise = steps[0].size;
    size_t length = 1;
    for (; length < count; length++) {
        double ratio = steps[length].size / (rise / (double)length);
        if (!(ratio < SIZE_RATIO && ratio > 1 / SIZE_RATIO))
            break;
        if (length > 1) {
            double spacing = distance(steps, &steps[length - 1]) / (double)(length - 1);
            double tread = distance(&steps[length - 1], &steps[length]);
            if (tread > SPACING_RATIO * spacing || (length == 2 && SPACING_RATIO * tread < spacing))
                break;
        }
        rise += steps[length].size;
    }
    return length;
}

/* How many steps from the first on go one way, with none that dwarfs the others and no long halt.
 * Chance seldom lines up many phases of a program so, however unlike their steps are. */
static size_t uneven_flight_length(const struct step *steps, size_t count)
{
    size_t length = 1;
    double rise = fabs(steps[0].size), highest = rise, longest = 0;
    for (; length < count && steps[length].size * steps[0].size > 0; length++) {
        rise += fabs(steps[length].size);
        highest = fmax(highest, fabs(steps[length].size));
        longest = fmax(longest, distance(&steps[length - 1], &steps[length]));
    }
    bool is_flight =
        length >= FEWEST_UNEVEN_STEPS && highest * (double)length < UNEVEN_SIZE_RATIO * rise &&
        longest * (double)(length - 1) < SPACING_RATIO * distance(steps, &steps[length - 1]) &&
        2 * longest < distance(steps, &steps[length - 1]);
    return is_flight ? length : 0;
}

/* A tread before the first step and after the last may belong to the stairs or not. Hiding them
 * lets the other signals, or the end of the job, decide. */
static int straighten(struct contour *contour, const struct step *steps, size_t count,
                      struct runs *runs)
{
    float *values = contour->values;
    size_t begin = steps[0].begin + 1, end = steps[count - 1].end - 1;
    double spacing = distance(steps, &steps[count - 1]) / (double)(count - 1);
    double from = values[steps[0].begin], to = values[steps[count - 1].end];
    double stepped = 0, rising_samples = 0;
    for (size_t k = 0; k < count; k++) {
        stepped += steps[k].size;
        rising_samples += (double)(steps[k].end - steps[k].begin) - 3;
    }
    bool has_treads =
        fabs(to - from - stepped) < fabs(stepped) / 4 && rising_samples < (double)(end - begin) / 8;
    if (!has_treads)
        return 0;

    for (size_t i = begin; i < end; i++)
        values[i] = (float)(from + (to - from) * (double)(i - begin) / (double)(end - begin));
    size_t tread = (size_t)(3 * spacing);
    double slack = fabs(stepped) / (double)count / 2;
    if (begin <= tread && fabs(samples_median(values, begin) - from) < slack)
        samples_fill(values, 0, begin, NAN);
    if (contour->length - end <= tread &&
        fabs(samples_median(values + end, contour->length - end) - to) < slack)
        samples_fill(values, end, contour->length, NAN);
    return runs_add(runs, (struct run){.kind = RUN_STAIRS,
                                       .begin = begin,
                                       .end = end,
                                       .count = count,
                                       .spacing = spacing,
                                       .height = 2 * slack});
}

int fold_stairs(struct contour *contour, struct runs *runs)
{
    struct step *steps = calloc(contour->length, sizeof *steps);
    if (!steps)
        return -1;
    double noise = samples_fast_noise(contour->values, contour->length);
    size_t count = find_steps(contour, fmax(STEP_IN_NOISE * noise, SMALLEST_STEP), steps);
    int result = 0;
    for (size_t first = 0; first < count && result == 0;) {
        size_t length = flight_length(steps + first, count - first);
        /* Trying only where the direction turns keeps the search linear. */
        if (first == 0 || steps[first].size * steps[first - 1].size <= 0)
            length = size_max(length, uneven_flight_length(steps + first, count - first));
        if (length >= FEWEST_STEPS)
            result = straighten(contour, steps + first, length, runs);
        first += length >= FEWEST_STEPS ? length : 1;
    }
    free(steps);
    return result;
}
