#include "analysis/signal/curve.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "analysis/signal/samples.h"

enum {
    CLIPPED_COUNT = 2,
    SHORTEST_CLIPPED = 30
};

/* Means and rates of a constant differ by about this share of it. */
static const double ROUNDING = 1e-9;

static void keep_largest(double largest[CLIPPED_COUNT + 1], double value)
{
    for (size_t i = CLIPPED_COUNT + 1; i-- > 0 && value > largest[i];) {
        if (i < CLIPPED_COUNT)
            largest[i + 1] = largest[i];
        largest[i] = value;
    }
}

/* Returns the number of values that it looked at. */
static size_t find_range(const struct signal *signal, bool clip, double *low, double *high)
{
    double highest[] = {-INFINITY, -INFINITY, -INFINITY};
    double lowest_negated[] = {-INFINITY, -INFINITY, -INFINITY};
    size_t edge = clip ? CURVE_EDGE_SAMPLES : 0;
    size_t present = 0;
    for (size_t i = edge; i + edge < signal->length; i++) {
        if (isfinite(signal->values[i])) {
            keep_largest(highest, signal->values[i]);
            keep_largest(lowest_negated, -signal->values[i]);
            present++;
        }
    }
    /* The limit keeps the range itself finite. */
    *high = clamp(highest[clip ? CLIPPED_COUNT : 0], -DBL_MAX / 8, DBL_MAX / 8);
    *low = clamp(-lowest_negated[clip ? CLIPPED_COUNT : 0], -DBL_MAX / 8, DBL_MAX / 8);
    return present;
}

int curve_from_signal(const struct signal *signal, enum curve_extremes extremes,
                      struct curve *curve)
{
    double low = 0, high = 0;
    *curve = (struct curve){.length = signal->length, .origin = NAN};
    bool clipped = extremes == CURVE_CLIP_EXTREMES &&
                   find_range(signal, true, &low, &high) >= SHORTEST_CLIPPED;
    if (!clipped && find_range(signal, false, &low, &high) == 0)
        return 0;

    double range = high - low;
    double negligible = fmax(signal->negligible, ROUNDING * fmax(fabs(low), fabs(high)));
    if (range < fmax(negligible, DBL_MIN)) {
        curve->origin = low + range / 2;
        return 0;
    }
    curve->values = malloc(signal->length * sizeof *curve->values);
    if (!curve->values)
        return -1;
    double scale = 1 / range;
    for (size_t i = 0; i < signal->length; i++) {
        double value = signal->values[i];
        curve->values[i] = isfinite(value) ? (float)((clamp(value, low, high) - low) * scale) : NAN;
    }
    curve->negligible = negligible / range;
    curve->origin = low;
    curve->range = range;
    return 1;
}
