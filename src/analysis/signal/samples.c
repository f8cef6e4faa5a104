#include "analysis/signal/samples.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "analysis/signal/quad.h"

/* A median of this many samples is within 4% of a standard deviation of the true one. */
enum {
    SUBSET_SIZE = 1024
};
/* Blocks come in hundreds, and their errors average out. */
enum {
    BLOCK_SUBSET_SIZE = 48
};

/* Differences at this lag, against those of neighbours, give the autocorrelation. */
enum {
    FAR_LAG = 8
};

/* Steps and outliers are in the largest fifth of the differences. The rest of a Gaussian has this
 * share of its variance. */
static const double KEPT_SHARE = 0.8;
static const double KEPT_VARIANCE = 0.4377;

/* Moves what is below `pivot`, or at most `pivot`, to the front without a branch on the data. */
static size_t move_to_front(float *values, size_t count, float pivot, bool with_equal)
{
    size_t front = 0;
    for (size_t i = 0; i < count; i++) {
        float value = values[i];
        values[i] = values[front];
        values[front] = value;
        front += (size_t)(with_equal ? value <= pivot : value < pivot);
    }
    return front;
}

static float middle_of_three(float a, float b, float c)
{
    float low = a < b ? a : b;
    float high = a < b ? b : a;
    high = high < c ? high : c;
    return low > high ? low : high;
}

/* The value that sorting would put at `rank`. Reorders `values`, which must have no gaps. */
static float select_rank(float *values, size_t count, size_t rank)
{
    while (count > 1) {
        float pivot = middle_of_three(values[count / 4], values[count / 2], values[count * 3 / 4]);
        size_t front = move_to_front(values, count, pivot, false);
        if (front == 0) {
            front = move_to_front(values, count, pivot, true);
            if (rank < front || front == 0)
                return pivot;
        }
        if (rank < front) {
            count = front;
        } else {
            values += front;
            count -= front;
            rank -= front;
        }
    }
    return values[0];
}

/* Copies the values, or their differences at `lag`, without gaps. A long run gives one from each
 * stretch, at a place that varies so that no cycle is always met in the same phase. */
static size_t take_subset(const float *values, size_t count, size_t lag, float *subset, size_t room)
{
    size_t usable = size_less(count, lag);
    size_t stride = (usable + room - 1) / room;
    size_t taken = 0;
    uint32_t phase = 0;
    for (size_t begin = 0; begin < usable; begin += stride) {
        phase += 0x9e3779b9U; /* the golden ratio, in units of 2^-32 */
        size_t i = size_min(begin + (size_t)(((uint64_t)phase * stride) >> 32), usable - 1);
        subset[taken] = lag ? values[i + lag] - values[i] : values[i];
        taken += isnan(subset[taken]) ? 0 : 1;
    }
    return taken;
}

static double quantile_of_subset(const float *values, size_t count, double share, size_t room)
{
    float subset[SUBSET_SIZE];
    size_t taken = take_subset(values, count, 0, subset, room);
    if (taken == 0)
        return samples_mean(values, count);
    return select_rank(subset, taken, size_min((size_t)(share * (double)taken), taken - 1));
}

double samples_quantile(const float *values, size_t count, double share)
{
    return quantile_of_subset(values, count, share, SUBSET_SIZE);
}

size_t samples_block_medians(const float *values, size_t count, size_t block, float *medians)
{
    size_t blocks = 0;
    for (size_t begin = 0; begin < count; begin += block)
        medians[blocks++] = (float)quantile_of_subset(
            values + begin, size_min(block, count - begin), 0.5, BLOCK_SUBSET_SIZE);
    return blocks;
}

double samples_median(const float *values, size_t count)
{
    return samples_quantile(values, count, 0.5);
}

/* Where the batch of whole quads that starts at `begin` ends. */
static size_t batch_end(size_t begin, size_t count)
{
    return size_min(begin + QUAD_BATCH, count - count % QUAD_LENGTH);
}

/* The mean of the values' distances from `centre`, or of their squares. */
static inline double mean_distance(const float *values, size_t count, float centre, bool squared)
{
    double sum = 0;
    size_t present = 0, i = 0;
    while (i + QUAD_LENGTH <= count) {
        quad sums = {0};
        quad_mask masks = {0};
        for (size_t end = batch_end(i, count); i < end; i += QUAD_LENGTH) {
            quad distances = quad_load(values + i) - centre;
            masks += quad_present(distances);
            sums += quad_keep(squared ? distances * distances : distances, quad_present(distances));
        }
        sum += quad_sum(sums);
        present += quad_count(masks);
    }
    for (; i < count; i++) {
        double distance = values[i] - centre;
        if (!isnan(distance)) {
            sum += squared ? distance * distance : distance;
            present++;
        }
    }
    return present ? sum / (double)present : NAN;
}

double samples_mean(const float *values, size_t count)
{
    /* Measured from one of them, equal values have exactly their own mean. */
    float centre = count && !isnan(values[0]) ? values[0] : 0;
    return centre + mean_distance(values, count, centre, false);
}

double samples_variance(const float *values, size_t count)
{
    double mean = samples_mean(values, count);
    return isnan(mean) ? 0 : mean_distance(values, count, (float)mean, true);
}

struct products samples_products(const float *a, const float *b, size_t count)
{
    struct products sums = {0};
    for (size_t i = 0; i < count; i += QUAD_BATCH) {
        quad only_a = {0}, only_b = {0}, ab = {0}, aa = {0}, bb = {0};
        quad_mask masks = {0};
        for (size_t k = i; k < batch_end(i, count); k += QUAD_LENGTH) {
            quad x = quad_load(a + k), y = quad_load(b + k);
            quad_mask both = quad_present(x + y);
            masks += both;
            only_a += x = quad_keep(x, both);
            only_b += y = quad_keep(y, both);
            ab += x * y;
            aa += x * x;
            bb += y * y;
        }
        sums.count += quad_count(masks);
        sums.a += quad_sum(only_a);
        sums.b += quad_sum(only_b);
        sums.ab += quad_sum(ab);
        sums.aa += quad_sum(aa);
        sums.bb += quad_sum(bb);
    }
    for (size_t i = count - count % QUAD_LENGTH; i < count; i++) {
        if (!isnan(a[i] + b[i])) {
            sums.count++;
            sums.a += a[i];
            sums.b += b[i];
            sums.ab += a[i] * b[i];
            sums.aa += a[i] * a[i];
            sums.bb += b[i] * b[i];
        }
    }
    return sums;
}

/* Half the variance of the differences at `lag`, steps and outliers aside. */
static double semivariance(const float *values, size_t count, size_t lag)
{
    float subset[SUBSET_SIZE];
    size_t taken = take_subset(values, count, lag, subset, SUBSET_SIZE);
    if (taken < 2)
        return 0;
    float drift = select_rank(subset, taken, taken / 2);
    for (size_t i = 0; i < taken; i++)
        subset[i] = (subset[i] - drift) * (subset[i] - drift);
    size_t kept = (size_t)(KEPT_SHARE * (double)taken);
    select_rank(subset, taken, kept);
    return samples_mean(subset, kept) / KEPT_VARIANCE / 2;
}

double samples_fast_noise(const float *values, size_t count)
{
    return sqrt(semivariance(values, count, 1));
}

struct noise samples_noise(const float *values, size_t count)
{
    double near = semivariance(values, count, 1);
    /* Wander that is slower than a fiftieth of the run is signal, not noise. */
    double high = clamp(1 - 50 / (double)size_max(count, 1), 0, 0.97);
    double far = high > 0 ? semivariance(values, count, FAR_LAG) : 0;
    double correlation = 0;
    for (int halving = 0; halving < 10 && high > 0; halving++) {
        double middle = (correlation + high) / 2;
        if (near * (1 - pow(middle, FAR_LAG)) < far * (1 - middle))
            correlation = middle;
        else
            high = middle;
    }
    return (struct noise){
        .fast = sqrt(near),
        .total = sqrt(near / (1 - correlation)),
        .long_run = sqrt(near * (1 + correlation)) / (1 - correlation),
    };
}

struct line samples_line(const float *values, size_t count)
{
    double middle = (double)count / 2;
    double present = 0, times = 0, squares = 0, sum = 0, products = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        double time = (double)i - middle;
        present++;
        times += time;
        squares += time * time;
        sum += values[i];
        products += time * values[i];
    }
    if (present < 2)
        return (struct line){sum, 0};
    double slope = (products - times * sum / present) / (squares - times * times / present);
    return (struct line){sum / present - slope * (times / present + middle), slope};
}

void samples_fill(float *values, size_t begin, size_t end, double value)
{
    for (size_t i = begin; i < end; i++)
        values[i] = isnan(values[i]) ? NAN : (float)value;
}

static float middle_of_five(const float *five)
{
    float low_a = five[0] < five[1] ? five[0] : five[1];
    float high_a = five[0] > five[1] ? five[0] : five[1];
    float low_b = five[3] < five[4] ? five[3] : five[4];
    float high_b = five[3] > five[4] ? five[3] : five[4];
    return middle_of_three(five[2], low_a > low_b ? low_a : low_b,
                           high_a < high_b ? high_a : high_b);
}

void samples_despike(float *values, size_t count, double limit)
{
    float window[5] = {0};
    size_t centre = 0, next = 0, seen = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        window[0] = window[1];
        window[1] = window[2];
        window[2] = window[3];
        window[3] = window[4];
        window[4] = values[i];
        /* Three of five near the centre hold the median there, which is the usual case. */
        bool is_calm =
            fabsf(window[2] - window[1]) <= limit && fabsf(window[2] - window[3]) <= limit;
        if (++seen >= 5 && !is_calm) {
            float middle = middle_of_five(window);
            if (fabsf(window[2] - middle) > limit)
                values[centre] = middle;
        }
        centre = next;
        next = i;
    }
}

size_t samples_shrink(const float *values, size_t count, size_t block, float *means)
{
    if (block == 1) {
        memmove(means, values, count * sizeof *means);
        return count;
    }
    size_t blocks = 0;
    for (size_t begin = 0; begin < count; begin += block) {
        size_t length = size_min(block, count - begin);
        /* Most short blocks have no gap, and need no more than a sum. */
        float sum = length < 4 * QUAD_LENGTH ? 0 : NAN;
        if (length == QUAD_LENGTH)
            sum = (float)quad_sum(quad_load(values + begin));
        else if (!isnan(sum))
            for (size_t i = begin; i < begin + length; i++)
                sum += values[i];
        means[blocks++] =
            isnan(sum) ? (float)samples_mean(values + begin, length) : sum / (float)length;
    }
    return blocks;
}
