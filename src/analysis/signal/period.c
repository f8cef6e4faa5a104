#include "analysis/signal/period.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/signal/curve.h"
#include "analysis/signal/samples.h"
#include "analysis/signal/spectrum.h"
#include "analysis/signal/trains.h"

enum {
    SHORTEST_PERIOD = 3,
    SHORTEST_PERIOD_IN_MEANS = 8,
    ZOOM_FACTOR = 32,
};

/* Trains of one period are the signal's cycle if they fill this share of it. */
static const double TRAIN_COVERAGE = 0.5;

static bool same_period(double a, double b)
{
    return fabs(a - b) <= 0.1 * fmax(a, b);
}

/* The correlation of each cycle with the next, lined up on their beats. */
static double train_likeness(const struct curve *curve, const struct train *train)
{
    const float *values = curve->values;
    double mean = samples_mean(values + train->beats[0], train_last_beat(train) - train->beats[0]);
    size_t reach = (size_t)(train->period / 2);
    double products = 0, squares = 0;
    for (size_t k = 0; k + 1 < train->beat_count; k++) {
        size_t shift = train->beats[k + 1] - train->beats[k];
        size_t end = size_min(train->beats[k] + reach, curve->length - shift);
        for (size_t i = size_less(train->beats[k], reach); i < end; i++) {
            double a = values[i] - mean, b = values[i + shift] - mean;
            if (!isnan(a + b)) {
                products += a * b;
                squares += (a * a + b * b) / 2;
            }
        }
    }
    return squares > 0 ? clamp(products / squares, 0, 1) : 0;
}

static int cycle_from_trains(const struct curve *curve, struct cycle *cycle)
{
    struct trains trains;
    int result = trains_find(curve, &trains);
    if (result == 0 && trains.count > 0) {
        const struct train *best = &trains.items[0];
        double coverage = 0;
        for (size_t k = 0; k < trains.count; k++) {
            const struct train *train = &trains.items[k];
            if (same_period(train->period, best->period))
                coverage += ((double)(train_last_beat(train) - train->beats[0]) + train->period) /
                            (double)curve->length;
        }
        result = coverage >= TRAIN_COVERAGE;
        if (result)
            *cycle = (struct cycle){best->period, best->duty,
                                    fmin(coverage, 1) * train_likeness(curve, best)};
    }
    trains_release(&trains);
    return result;
}

/* Looks at means of `block` samples, as many as a spectrum takes, from `begin` on. */
static int cycle_in_excerpt(const struct curve *curve, size_t begin, size_t block,
                            struct cycle *cycle)
{
    float means[SPECTRUM_MOST_SAMPLES];
    const float *values = curve->values + begin;
    size_t length = size_min(curve->length - begin, block * SPECTRUM_MOST_SAMPLES);
    size_t count = samples_shrink(values, length, block, means);
    int result =
        spectrum_find_cycle(means, count, block > 1 ? SHORTEST_PERIOD_IN_MEANS : SHORTEST_PERIOD,
                            curve->negligible, cycle);
    if (result == 1 && block > 1) {
        cycle->length_samples *= (double)block;
        cycle->strength *=
            fmin(samples_variance(means, count) / samples_variance(values, length), 1);
    }
    return result;
}

/* A cycle too short for the means of the whole curve must show in both of its halves. */
static int cycle_at_resolution(const struct curve *curve, size_t block, struct cycle *cycle)
{
    size_t spare = size_less(curve->length, block * SPECTRUM_MOST_SAMPLES);
    int result = cycle_in_excerpt(curve, spare / 4, block, cycle);
    if (result != 1 || spare == 0)
        return result;
    struct cycle later;
    result = cycle_in_excerpt(curve, spare - spare / 4, block, &later);
    return result == 1 ? same_period(cycle->length_samples, later.length_samples) : result;
}

static int cycle_from_spectra(const struct curve *curve, struct cycle *cycle)
{
    size_t block = (curve->length + SPECTRUM_MOST_SAMPLES - 1) / SPECTRUM_MOST_SAMPLES;
    int found = 0;
    for (;; block = size_max(block / ZOOM_FACTOR, 1)) {
        struct cycle finer;
        int result = cycle_at_resolution(curve, block, &finer);
        if (result < 0)
            return -1;
        /* Means show a short cycle at a multiple of its length, so the finer view wins a tie. */
        if (result == 1 && (!found || finer.strength >= 0.8 * cycle->strength)) {
            *cycle = finer;
            found = 1;
        }
        if (block == 1)
            return found;
    }
}

int period_find(const struct signal *signal, struct cycle *cycle)
{
    struct curve curve;
    int result = curve_from_signal(signal, CURVE_CLIP_EXTREMES, &curve);
    if (result != 1)
        return result;
    result = cycle_from_trains(&curve, cycle);
    if (result == 0)
        result = cycle_from_spectra(&curve, cycle);
    free(curve.values);
    return result;
}
