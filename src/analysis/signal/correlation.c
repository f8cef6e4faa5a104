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

int fluctuation_from_signal(const struct signal *signal, struct fluctuation *fluctuation)
{
    *fluctuation = (struct fluctuation){.length = signal->length};
    struct contour contour;
    int moves = contour_from_signal(signal, CONTOUR_CLIP_EXTREMES, &contour);
    if (moves != 1)
        return moves;
    /* What a job's start and end do to every metric is no link between them. */
    size_t edge = contour.length > 10 * CONTOUR_EDGE_SAMPLES ? CONTOUR_EDGE_SAMPLES + 2 : 0;
    samples_fill(contour.values, 0, edge, NAN);
    samples_fill(contour.values, contour.length - edge, contour.length, NAN);
    detrend(&contour);
    if (!strays(&contour)) {
        free(contour.values);
        return 0;
    }
    struct products near = samples_products(contour.values, contour.values + 1, contour.length - 1);
    fluctuation->values = contour.values;
    fluctuation->smoothness = near.ab > 0 ? near.ab / sqrt(near.aa * near.bb) : 0;
    return 0;
}

double fluctuation_correlation(const struct fluctuation *a, const struct fluctuation *b)
{
    if (!a->values || !b->values)
        return NAN;
    struct products sums = samples_products(a->values, b->values, a->length);
    /* Where gaps differ, neither mean is zero over the samples that they share. */
    double covariance = sums.ab - sums.a * sums.b / (double)sums.count;
    double variance_a = sums.aa - sums.a * sums.a / (double)sums.count;
    double variance_b = sums.bb - sums.b * sums.b / (double)sums.count;
    if (!(variance_a > 1e-4 * sums.aa && variance_b > 1e-4 * sums.bb))
        return NAN;
    double correlation = clamp(covariance / sqrt(variance_a * variance_b), -1, 1);
    /* Bartlett's count of independent samples, less the line and Fisher's three. */
    double shared = a->smoothness * b->smoothness;
    double freedom = (double)sums.count * (1 - shared) / (1 + shared) - 4;
    if (freedom < 1 || atanh(fmin(fabs(correlation), 0.9999)) * sqrt(freedom) < CONVINCING_ERRORS)
        return NAN;
    return correlation;
}
