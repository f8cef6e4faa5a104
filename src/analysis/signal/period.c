#include "analysis/signal/period.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/signal/contour.h"
#include "analysis/signal/reduction.h"
#include "analysis/signal/samples.h"
#include "analysis/signal/spectrum.h"
#include "analysis/signal/trains.h"

/* Trains of one period are the signal's cycle if they fill this share of it. */
static const double TRAIN_COVERAGE = 0.5;
static const double TRAIN_LIKENESS = 0.35;

/* The correlation of each cycle with the next, lined up on their beats. */
static double train_likeness(const struct contour *contour, const struct train *train)
{
    const float *values = contour->values;
    double mean = samples_mean(values + train->beats[0], train_last_beat(train) - train->beats[0]);
    size_t reach = (size_t)(train->period / 2);
    double products = 0, squares = 0;
    for (size_t k = 0; k + 1 < train->beat_count; k++) {
        size_t shift = train->beats[k + 1] - train->beats[k];
        size_t end = size_min(train->beats[k] + reach, contour->length - shift);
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

static int cycle_from_trains(const struct contour *contour, struct cycle *cycle)
{
    struct trains trains;
    int result = trains_find(contour, &trains);
    if (result == 0 && trains.count > 0) {
        const struct train *best = &trains.items[0];
        double coverage = 0;
        for (size_t k = 0; k < trains.count; k++) {
            const struct train *train = &trains.items[k];
            if (period_is_same(train->period, best->period))
                coverage += ((double)(train_last_beat(train) - train->beats[0]) + train->period) /
                            (double)contour->length;
        }
        double likeness = train_likeness(contour, best);
        result = coverage >= TRAIN_COVERAGE && likeness >= TRAIN_LIKENESS;
        if (result)
            *cycle = (struct cycle){best->period, best->duty, fmin(coverage, 1) * likeness};
    }
    trains_release(&trains);
    return result;
}

int period_find(const struct signal *signal, struct cycle *cycle)
{
    struct contour contour;
    int result = contour_from_signal(signal, CONTOUR_CLIP_EXTREMES, &contour);
    if (result != 1)
        return result;
    result = cycle_from_trains(&contour, cycle);
    if (result == 0)
        result = spectrum_find_period(&contour, cycle);
    free(contour.values);
    return result == 1 ? cycle->length_samples >= PERIOD_SHORTEST_SAMPLES : result;
}

int period_find_long(const struct signal *signal, struct cycle *cycle)
{
    struct reduction reduction;
    struct signal means = reduction_average(signal, &reduction);
    int result = period_find(&means, cycle);
    if (result == 1)
        cycle->length_samples *= (double)reduction.block;
    return result;
}
