#include "analysis/signal/correlation.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/signal/contour.h"
#include "analysis/signal/samples.h"

/* Standard errors of Fisher's z. A job has some hundred pairs of metrics, and chance should link
 * none of them. */
static const double CONVINCING_ERRORS = 3.7;

static void detrend(struct contour *contour)
{
    struct line line = samples_line(contour->values, contour->length);
    for (size_t i = 0; i < contour->length; i++)
        contour->values[i] -= (float)line_at(line, (double)i);
}

static double mean_product(const float *a, const float *b, size_t count)
{
    double sum = 0, present = 0;
    for (size_t i = 0; i < count; i++) {
        if (!isnan(a[i] + b[i])) {
            sum += (double)a[i] * b[i];
            present++;
        }
    }
    return present > 0 ? sum / present : 0;
}

/* The correlation of neighbouring samples, of a contour whose mean is zero. */
static double smoothness(const struct contour *contour, double variance)
{
    return clamp(mean_product(contour->values, contour->values + 1, contour->length - 1) / variance,
                 0, 1);
}

/* Whether the detrended contour ever strays by an amount that matters. */
static int strays(const struct contour *contour)
{
    float least = 0, most = 0;
    for (size_t i = 0; i < contour->length; i++) {
        least = contour->values[i] < least ? contour->values[i] : least;
        most = contour->values[i] > most ? contour->values[i] : most;
    }
    /* The clipped ends of a straight line are all that is left of it. */
    return most - least > fmax(contour->negligible, 1e-4);
}

static double correlate(struct contour *a, struct contour *b)
{
    size_t count = 0;
    for (size_t i = 0; i < a->length; i++) {
        /* What a job's start and end do to every metric is no link between them. */
        int at_edge = a->length > 10 * CONTOUR_EDGE_SAMPLES &&
                      size_min(i, a->length - 1 - i) < CONTOUR_EDGE_SAMPLES + 2;
        if (at_edge || isnan(a->values[i] + b->values[i]))
            a->values[i] = b->values[i] = NAN;
        else
            count++;
    }
    detrend(a);
    detrend(b);
    if (!strays(a) || !strays(b))
        return NAN;
    double variance_a = mean_product(a->values, a->values, a->length);
    double variance_b = mean_product(b->values, b->values, b->length);
    double correlation =
        clamp(mean_product(a->values, b->values, a->length) / sqrt(variance_a * variance_b), -1, 1);
    /* Bartlett's count of independent samples, less the line and Fisher's three. */
    double shared = smoothness(a, variance_a) * smoothness(b, variance_b);
    double freedom = (double)count * (1 - shared) / (1 + shared) - 4;
    if (freedom < 1 || atanh(fmin(fabs(correlation), 0.9999)) * sqrt(freedom) < CONVINCING_ERRORS)
        return NAN;
    return correlation;
}

double signal_correlation(const struct signal *a, const struct signal *b)
{
    struct contour first = {0}, second = {0};
    double correlation = NAN;
    if (a->length == b->length && contour_from_signal(a, CONTOUR_CLIP_EXTREMES, &first) == 1 &&
        contour_from_signal(b, CONTOUR_CLIP_EXTREMES, &second) == 1)
        correlation = correlate(&first, &second);
    free(first.values);
    free(second.values);
    return correlation;
}
