#include "analysis/signal/reduction.h"

#include <math.h>
#include <stdint.h>

#include "analysis/signal/samples.h"

enum {
    PEAK_PARTS = 8
};

static struct signal lay_out(const struct signal *signal, struct reduction *reduction)
{
    size_t block = (signal->length + REDUCTION_MOST_SAMPLES - 1) / REDUCTION_MOST_SAMPLES;
    reduction->block = size_max(block, 1);
    if (block <= 1)
        return *signal;
    return (struct signal){reduction->values, signal->length / block, signal->negligible};
}

struct signal reduction_thin(const struct signal *signal, struct reduction *reduction)
{
    struct signal thin = lay_out(signal, reduction);
    size_t block = reduction->block;
    uint32_t state = 1;
    for (size_t k = 0; block > 1 && k < thin.length; k++) {
        /* The place varies, so that no cycle is always met in the same phase. */
        state = state * 1664525U + 1013904223U;
        size_t place = (size_t)(((uint64_t)state * block) >> 32);
        const double *values = signal->values + k * block;
        for (size_t tried = 1; tried < block && !isfinite(values[place]); tried++)
            place = place + 1 < block ? place + 1 : 0;
        reduction->values[k] = values[place];
    }
    return thin;
}

static void keep_peaks(const double *values, size_t begin, size_t end, struct reduction *reduction)
{
    double lowest = INFINITY, highest = -INFINITY;
    size_t lowest_at = 0, highest_at = 0;
    for (size_t i = begin; i < end; i++) {
        if ((values[i] >= lowest && values[i] <= highest) || !isfinite(values[i]))
            continue;
        if (values[i] < lowest)
            lowest = values[lowest_at = i];
        if (values[i] > highest)
            highest = values[highest_at = i];
    }
    if (lowest > highest)
        return;
    /* Both may be in one block, and the one that its sample does not stand for matters. */
    double *low = &reduction->values[lowest_at / reduction->block];
    double *high = &reduction->values[highest_at / reduction->block];
    if (low != high) {
        *low = lowest;
        *high = highest;
    } else {
        *low = *low - lowest > highest - *low ? lowest : highest;
    }
}

struct signal reduction_thin_with_peaks(const struct signal *signal, struct reduction *reduction)
{
    struct signal thin = reduction_thin(signal, reduction);
    size_t block = reduction->block;
    for (size_t part = 0; block > 1 && part < PEAK_PARTS; part++)
        keep_peaks(signal->values, part * thin.length / PEAK_PARTS * block,
                   (part + 1) * thin.length / PEAK_PARTS * block, reduction);
    return thin;
}

struct signal reduction_average(const struct signal *signal, struct reduction *reduction)
{
    struct signal means = lay_out(signal, reduction);
    size_t block = reduction->block;
    for (size_t k = 0; block > 1 && k < means.length; k++) {
        double sum = 0;
        size_t present = 0;
        for (size_t i = k * block; i < (k + 1) * block; i++) {
            if (isfinite(signal->values[i])) {
                sum += signal->values[i];
                present++;
            }
        }
        reduction->values[k] = present ? sum / (double)present : NAN;
    }
    return means;
}
