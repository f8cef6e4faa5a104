#include "analysis/signal/spectrum.h"

#include <math.h>

#include "analysis/signal/autocorrelation.h"
#include "analysis/signal/samples.h"

enum {
    SHORTEST_LAG = 2,
    SHORTEST_LAG_IN_MEANS = 8,
    ZOOM_FACTOR = 32,
};

/* Looks at means of `block` samples, as many as a spectrum takes, from `begin` on. */
static int cycle_in_excerpt(const struct contour *contour, size_t begin, size_t block,
                            struct cycle *cycle)
{
    float means[AUTOCORRELATION_MOST_SAMPLES];
    const float *values = contour->values + begin;
    size_t length = size_min(contour->length - begin, block * AUTOCORRELATION_MOST_SAMPLES);
    size_t count = samples_shrink(values, length, block, means);
    struct cycle_query query = {.shortest_lag = SHORTEST_LAG, .negligible = contour->negligible};
    if (block > 1) {
        query.shortest_lag = SHORTEST_LAG_IN_MEANS;
        query.lost_variance =
            fmax(samples_variance(values, length) - samples_variance(means, count), 0);
    }
    int result = autocorrelation_find_cycle(means, count, query, cycle);
    if (result == 1)
        cycle->length_samples *= (double)block;
    return result;
}

/* A cycle too short for the means of the whole contour must show in both of its halves. */
static int cycle_at_resolution(const struct contour *contour, size_t block, struct cycle *cycle)
{
    size_t spare = size_less(contour->length, block * AUTOCORRELATION_MOST_SAMPLES);
    int result = cycle_in_excerpt(contour, spare / 4, block, cycle);
    if (result != 1 || spare == 0)
        return result;
    struct cycle later;
    result = cycle_in_excerpt(contour, spare - spare / 4, block, &later);
    return result == 1 ? period_is_same(cycle->length_samples, later.length_samples) : result;
}

int spectrum_find_period(const struct contour *contour, struct cycle *cycle)
{
    size_t block =
        (contour->length + AUTOCORRELATION_MOST_SAMPLES - 1) / AUTOCORRELATION_MOST_SAMPLES;
    int found = 0;
    for (;; block = size_max(block / ZOOM_FACTOR, 1)) {
        struct cycle finer;
        int result = cycle_at_resolution(contour, block, &finer);
        if (result < 0)
            return -1;
        /* Means show a short cycle at a multiple of its length, so the finer view wins a tie. */
        if (result == 1 && (!found || finer.strength >= 0.8 * cycle->strength)) {
            *cycle = finer;
            found = 1;
        }
        if (block == 1)
            return found && cycle->length_samples >= PERIOD_SHORTEST_SAMPLES;
    }
}
