#include "analysis/signal/contour.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/signal/samples.h"

enum {
    CLIPPED_COUNT = 2,
    SHORTEST_CLIPPED = 30
};

static const double CLIP_MARGIN = 0.2;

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

/* The highest values, and the lowest ones negated. */
struct extremes {
    double high[CLIPPED_COUNT + 1], low[CLIPPED_COUNT + 1];
    size_t count;
};

static void add_extremes(struct extremes *extremes, const double *values, size_t count)
{
    double high = extremes->high[CLIPPED_COUNT], low = -extremes->low[CLIPPED_COUNT];
    size_t gaps = 0;
    for (size_t i = 0; i < count; i++) {
        if (values[i] >= low && values[i] <= high)
            continue;
        if (!isfinite(values[i])) {
            gaps++;
            continue;
        }
        /* The limit keeps every range finite. */
        double value = clamp(values[i], -DBL_MAX / 8, DBL_MAX / 8);
        keep_largest(extremes->high, value);
        keep_largest(extremes->low, -value);
        high = extremes->high[CLIPPED_COUNT];
        low = -extremes->low[CLIPPED_COUNT];
    }
    extremes->count += count - gaps;
}

static int scale_values(const struct signal *signal, double low, double high,
                        struct contour *contour)
{
    contour->values = malloc(signal->length * sizeof *contour->values);
    if (!contour->values)
        return -1;
    double scale = 1 / (high - low);
    for (size_t i = 0; i < signal->length; i++) {
        double value = signal->values[i];
        if (!(value >= low && value <= high))
            value = isfinite(value) ? clamp(value, low, high) : NAN;
        contour->values[i] = (float)((value - low) * scale);
    }
    contour->origin = low;
    contour->range = high - low;
    return 1;
}

int contour_from_signal(const struct signal *signal, enum contour_extremes treatment,
                        struct contour *contour)
{
    *contour = (struct contour){.length = signal->length, .origin = NAN};
    if (signal->length == 0)
        return 0;
    size_t edge = size_min(CONTOUR_EDGE_SAMPLES, signal->length / 2);
    struct extremes inner = {
        {-INFINITY, -INFINITY, -INFINITY}, {-INFINITY, -INFINITY, -INFINITY}, 0};
    add_extremes(&inner, signal->values + edge, signal->length - 2 * edge);
    struct extremes all = inner;
    add_extremes(&all, signal->values, edge);
    add_extremes(&all, signal->values + signal->length - edge, edge);
    if (all.count == 0)
        return 0;

    bool clip = treatment == CONTOUR_CLIP_EXTREMES && inner.count >= SHORTEST_CLIPPED;
    double low = clip ? -inner.low[CLIPPED_COUNT] : -all.low[0];
    double high = clip ? inner.high[CLIPPED_COUNT] : all.high[0];
    double negligible = fmax(signal->negligible, ROUNDING * fmax(fabs(low), fabs(high)));
    if (high - low < fmax(negligible, DBL_MIN)) {
        contour->origin = (low + high) / 2;
        return 0;
    }
    /* The ends of a ramp are extremes too, so leave them some room. */
    double margin = CLIP_MARGIN * (high - low);
    low = fmax(-all.low[0], low - margin);
    high = fmin(all.high[0], high + margin);
    contour->negligible = negligible / (high - low);
    return scale_values(signal, low, high, contour);
}

int contour_copy(const struct contour *contour, struct contour *copy)
{
    *copy = *contour;
    copy->values = malloc(contour->length * sizeof *copy->values);
    if (!copy->values)
        return -1;
    memcpy(copy->values, contour->values, contour->length * sizeof *copy->values);
    return 0;
}
