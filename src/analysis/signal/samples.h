/* Robust statistics of plain samples, in which NaN is a gap. Nothing here allocates. */
#pragma once

#include <stddef.h>

struct line {
    double start; /* the value at index 0 */
    double slope; /* per sample */
};

/* Standard deviations of the noise, taken to be first-order autoregressive. */
struct noise {
    double fast;     /* what shows between neighbouring samples */
    double total;    /* of one sample */
    double long_run; /* of the mean of many, times the root of their number */
};

static inline size_t size_min(size_t a, size_t b)
{
    return a < b ? a : b;
}

static inline size_t size_max(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* a - b, or zero if that would be negative. */
static inline size_t size_less(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

static inline double clamp(double value, double low, double high)
{
    return value < low ? low : value > high ? high : value;
}

static inline double line_at(struct line line, double index)
{
    return line.start + line.slope * index;
}

/* NaN without values. Of a long run, quantiles and noise look at an evenly spread subset. */
double samples_quantile(const float *values, size_t count, double share);
double samples_median(const float *values, size_t count);
double samples_mean(const float *values, size_t count);

/* Zero without values. */
double samples_variance(const float *values, size_t count);
double samples_fast_noise(const float *values, size_t count);
struct noise samples_noise(const float *values, size_t count);
struct line samples_line(const float *values, size_t count);

/* Sums over the places at which both have a value. */
struct products {
    size_t count;
    double a, b, ab, aa, bb;
};

struct products samples_products(const float *a, const float *b, size_t count);

void samples_fill(float *values, size_t begin, size_t end, double value);

/* Replaces runs of one or two samples that lie more than `limit` from their surroundings. */
void samples_despike(float *values, size_t count, double limit);

/* Writes the mean of each `block` samples and returns their number. `means` may be `values`. */
size_t samples_shrink(const float *values, size_t count, size_t block, float *means);
/* Likewise for their medians, which are rough for long blocks. */
size_t samples_block_medians(const float *values, size_t count, size_t block, float *medians);
