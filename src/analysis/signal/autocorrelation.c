#include "analysis/signal/autocorrelation.h"

#include <kiss_fftr.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#include "analysis/signal/samples.h"

enum {
    FEWEST_SAMPLES = 15,
    MOST_TRIALS = 5,
    HARMONICS = 6,
    FFT_ROOM = 4096,
    LAG_ROOM = AUTOCORRELATION_MOST_SAMPLES / 2,
};

static const double FEWEST_CYCLES = 4.6;
static const double LEAST_STRENGTH = 0.15;
/* Five rounds make four pairs of neighbours, which are never quite equal. */
static const double FEWEST_LIKE_PAIRS = 3.3;
static const double LEAST_EXTENT = 0.3;
/* A shorter lag that repeats this share of what the best one does is the true period. */
static const double FUNDAMENTAL_SHARE = 0.65;
/* Noise sets a staircase back by less than this share of a step. */
static const double STAIRCASE_SETBACK = 0.25;
/* Minus the logarithm of the chance that noise shows such lines at some frequency. */
static const double CONVINCING_SURPRISE = 5;

struct analysis {
    size_t count, fft_size, longest_lag;
    kiss_fftr_cfg fft;
    double slope;
    float values[AUTOCORRELATION_MOST_SAMPLES]; /* without gaps or trend */
    float scratch[FFT_ROOM];
    kiss_fft_cpx bins[FFT_ROOM / 2 + 1];
    float power[FFT_ROOM / 2 + 1];
    double covariance[LAG_ROOM];
    double covariance_sums[LAG_ROOM + 1];
    double repeating[LAG_ROOM]; /* the variance that returns after each lag */
    bool candidate[LAG_ROOM];
};

static void bridge_and_detrend(struct analysis *analysis, const float *values)
{
    struct line line = samples_line(values, analysis->count);
    analysis->slope = line.slope;
    float *out = analysis->values;
    size_t known = 0; /* everything before it is written */
    for (size_t i = 0; i < analysis->count; i++) {
        out[i] = 0;
        if (isnan(values[i]))
            continue;
        out[i] = (float)(values[i] - line_at(line, (double)i));
        for (size_t k = known; known > 0 && k < i; k++)
            out[k] = out[k - 1] + (out[i] - out[known - 1]) / (float)(i - known + 1);
        known = i + 1;
    }
}

/* The power spectrum of the values, with `taper` samples at each end faded out. */
static void find_power(struct analysis *analysis, size_t taper)
{
    for (size_t i = 0; i < analysis->fft_size; i++)
        analysis->scratch[i] = i < analysis->count ? analysis->values[i] : 0;
    for (size_t i = 0; i < taper; i++) {
        float way = ((float)i + 0.5F) / (float)taper;
        analysis->scratch[i] *= way * way * (3 - 2 * way);
        analysis->scratch[analysis->count - 1 - i] *= way * way * (3 - 2 * way);
    }
    kiss_fftr(analysis->fft, analysis->scratch, analysis->bins);
    for (size_t k = 0; k <= analysis->fft_size / 2; k++) {
        kiss_fft_cpx bin = analysis->bins[k];
        analysis->power[k] = bin.r * bin.r + bin.i * bin.i;
    }
}

static void find_covariance(struct analysis *analysis)
{
    size_t size = analysis->fft_size;
    find_power(analysis, 0);
    /* The power is real and even, so the forward transform is also its inverse. */
    for (size_t k = 0; k < size; k++)
        analysis->scratch[k] = analysis->power[size_min(k, size - k)];
    kiss_fftr(analysis->fft, analysis->scratch, analysis->bins);
    analysis->covariance_sums[0] = 0;
    for (size_t lag = 0; lag <= analysis->count / 2 - 1; lag++) {
        analysis->covariance[lag] = analysis->bins[lag].r / (double)(size * analysis->count);
        analysis->covariance_sums[lag + 1] =
            analysis->covariance_sums[lag] + analysis->covariance[lag];
    }
}

/* The covariance at `centre` above its mean over one `period` around it. That mean is what drift
 * slower than the period adds. */
static double covariance_excess(const struct analysis *analysis, size_t centre, size_t period)
{
    const double *sums = analysis->covariance_sums;
    const double *covariance = analysis->covariance;
    size_t half = period / 2;
    double sum =
        centre ? sums[centre + half + 1] - sums[centre - half] : 2 * sums[half + 1] - covariance[0];
    if (period % 2 == 0)
        sum -= (covariance[centre + half] + covariance[centre ? centre - half : half]) / 2;
    return covariance[centre] - sum / (double)period;
}

static double strength_at(const struct analysis *analysis, size_t lag, double lost_variance)
{
    double variance = covariance_excess(analysis, 0, lag) + lost_variance;
    double overlap = 1 - (double)lag / (double)analysis->count;
    return variance > 0 ? clamp(analysis->repeating[lag] / overlap / variance, 0, 1) : 0;
}

static void mark_candidates(struct analysis *analysis, size_t shortest)
{
    size_t longest = analysis->longest_lag;
    analysis->repeating[1] = 0;
    for (size_t lag = 2; lag <= longest + 1; lag++)
        analysis->repeating[lag] = covariance_excess(analysis, lag, lag);
    for (size_t lag = 0; lag <= longest; lag++) {
        bool peak = lag >= size_max(shortest, 2);
        for (size_t step = 1; peak && step <= size_max(lag / 4, 1); step++)
            peak =
                analysis->repeating[lag] > analysis->repeating[lag - step] &&
                analysis->repeating[lag] >= analysis->repeating[size_min(lag + step, longest + 1)];
        analysis->candidate[lag] = peak && strength_at(analysis, lag, 0) >= LEAST_STRENGTH;
    }
}

/* Removes the most promising lag from the candidates and returns it, or 0. */
static size_t take_candidate(struct analysis *analysis)
{
    double most = 0;
    for (size_t lag = 0; lag <= analysis->longest_lag; lag++) {
        if (analysis->candidate[lag])
            most = fmax(most, analysis->repeating[lag]);
    }
    for (size_t lag = 0; lag <= analysis->longest_lag; lag++) {
        if (analysis->candidate[lag] && analysis->repeating[lag] >= FUNDAMENTAL_SHARE * most) {
            analysis->candidate[lag] = false;
            return lag;
        }
    }
    return 0;
}

static double peak_between_lags(const struct analysis *analysis, size_t lag)
{
    const double *at = analysis->repeating + lag;
    double bend = at[-1] - 2 * at[0] + at[1];
    return (double)lag + (bend < 0 ? clamp((at[-1] - at[1]) / bend / 2, -0.5, 0.5) : 0);
}

/* Minus the logarithm of the chance of so high a line near `bin`, given the power around it. */
static double line_surprise(const struct analysis *analysis, double bin, double spacing)
{
    double padding = (double)analysis->fft_size / (double)analysis->count;
    size_t last = analysis->fft_size / 2;
    double width = clamp(0.04 * bin, 0.6 * padding, spacing / 4);
    float line = 0;
    for (size_t k = (size_t)lround(bin - width); k <= size_min((size_t)lround(bin + width), last);
         k++)
        line = fmaxf(line, analysis->power[k]);

    double reach = fmax(spacing / 2, 10 * padding);
    size_t begin = (size_t)fmax(bin - reach, padding);
    size_t end = size_min((size_t)(bin + fmin(reach, 2 * bin)), last) + 1;
    double background = samples_median(analysis->power + begin, end - begin) / M_LN2;
    /* Power in noise is exponential; a background from few bins makes the tail heavier. */
    double freedom = 0.7 * (double)(end - begin) / padding;
    return freedom * log1p(line / fmax(background, 1e-12) / freedom) - log1p(2 * width / padding);
}

static bool has_lines(const struct analysis *analysis, double period)
{
    double spacing = (double)analysis->fft_size / period;
    double sum = 0;
    for (int harmonic = 1; harmonic <= HARMONICS && 2 * harmonic <= period + 0.1; harmonic++) {
        sum += line_surprise(analysis, harmonic * spacing, spacing);
        /* The tail of a sum of exponentials, and the number of periods that could be told apart. */
        double surprise = sum - (harmonic - 1) * log(fmax(sum, 1)) + lgamma(harmonic);
        if (sum > harmonic && surprise >= CONVINCING_SURPRISE + log(25.0 * harmonic))
            return true;
    }
    return false;
}

/* Leaves in `scratch` the values less their moving mean over `lag`. */
static void remove_drift(struct analysis *analysis, size_t lag)
{
    size_t begin = 0;
    double sum = samples_mean(analysis->values, lag) * (double)lag;
    for (size_t i = 0; i < analysis->count; i++) {
        if (i > lag / 2 && begin + lag < analysis->count) {
            sum += analysis->values[begin + lag] - analysis->values[begin];
            begin++;
        }
        analysis->scratch[i] = (float)(analysis->values[i] - sum / (double)lag);
    }
}

/* Whether enough cycles, over enough of the values, resemble the next one. Each counts by its share
 * in the whole resemblance, so a few large ones do not carry the rest. */
static bool repeats_widely(const float *values, size_t count, size_t lag)
{
    double sum = 0, squares = 0, times = 0, times_squared = 0, weights = 0;
    for (size_t begin = 0; begin + lag < count; begin += lag) {
        double product = 0;
        for (size_t i = begin; i < begin + lag && i + lag < count; i++)
            product += (double)values[i] * values[i + lag];
        sum += product;
        squares += product * product;
        double weight = fmax(product, 0), time = (double)begin / (double)count;
        weights += weight;
        times += weight * time;
        times_squared += weight * time * time;
    }
    if (sum <= 0 || sum * sum < FEWEST_LIKE_PAIRS * squares)
        return false;
    /* An even spread over some extent has a twelfth of its square as variance. */
    double variance = times_squared / weights - (times / weights) * (times / weights);
    return 12 * variance >= LEAST_EXTENT * LEAST_EXTENT;
}

static double find_duty(const float *values, size_t count, size_t lag)
{
    double middle = 0;
    size_t cycles = count / lag;
    for (size_t k = 0; k < cycles; k++) {
        float least = INFINITY, most = -INFINITY;
        for (size_t i = k * lag; i < (k + 1) * lag; i++) {
            least = values[i] < least ? values[i] : least;
            most = values[i] > most ? values[i] : most;
        }
        middle += (least + most) / 2 / (double)cycles;
    }
    size_t high = 0;
    for (size_t i = 0; i < count; i++)
        high += values[i] > middle;
    return (double)high / (double)count;
}

/* Regular steps leave a sawtooth about their trend, but the signal itself never turns back. */
static bool is_staircase(const struct analysis *analysis, double period)
{
    enum {
        MOST_PHASES = 12
    };
    double sums[MOST_PHASES] = {0}, counts[MOST_PHASES] = {0};
    size_t phases = size_min((size_t)lround(period), MOST_PHASES);
    for (size_t i = 0; i < analysis->count; i++) {
        size_t phase = (size_t)((double)(i * phases) / period + 0.5) % phases;
        sums[phase] += analysis->scratch[i];
        counts[phase]++;
    }
    double rise = analysis->slope * period, setback = 0;
    for (size_t phase = 0; phase < phases; phase++) {
        size_t next = (phase + 1) % phases;
        double change = sums[next] / fmax(counts[next], 1) - sums[phase] / fmax(counts[phase], 1) +
                        rise / (double)phases;
        setback += change * rise < 0 ? fabs(change) : 0;
    }
    return setback < STAIRCASE_SETBACK * fabs(rise);
}

static bool try_candidates(struct analysis *analysis, struct cycle_query query, struct cycle *cycle)
{
    for (int trial = 0; trial < MOST_TRIALS; trial++) {
        size_t lag = take_candidate(analysis);
        if (lag == 0)
            break;
        if (trial == 0)
            find_power(analysis, analysis->count / 10);
        double period = peak_between_lags(analysis, lag);
        if (!has_lines(analysis, period))
            continue;
        remove_drift(analysis, lag);
        double duty = find_duty(analysis->scratch, analysis->count, lag);
        if (!repeats_widely(analysis->scratch, analysis->count, lag) ||
            analysis->repeating[lag] < query.negligible * query.negligible * duty * (1 - duty))
            continue;
        if (is_staircase(analysis, period))
            break;
        *cycle = (struct cycle){period, duty, strength_at(analysis, lag, query.lost_variance)};
        return true;
    }
    return false;
}

/* Planning a transform costs more than running it, so each thread keeps its last plan. */
static kiss_fftr_cfg plan_transform(size_t size)
{
    static _Thread_local struct {
        kiss_fftr_cfg plan;
        size_t size;
        max_align_t room[(FFT_ROOM * 3 / 2) * sizeof(kiss_fft_cpx) / sizeof(max_align_t)];
    } last;
    if (!last.plan || last.size != size) {
        size_t bytes = sizeof last.room;
        last.plan = kiss_fftr_alloc((int)size, 0, last.room, &bytes);
        last.size = size;
    }
    return last.plan;
}

int autocorrelation_find_cycle(const float *values, size_t count, struct cycle_query query,
                               struct cycle *cycle)
{
    if (count < FEWEST_SAMPLES || count > AUTOCORRELATION_MOST_SAMPLES)
        return 0;
    struct analysis *analysis = malloc(sizeof *analysis);
    if (!analysis)
        return -1;
    analysis->count = count;
    analysis->longest_lag = (size_t)((double)count / FEWEST_CYCLES);
    /* The padding keeps the lags in use from wrapping around. */
    analysis->fft_size = 32;
    while (analysis->fft_size < count + count / 3 + 2)
        analysis->fft_size *= 2;
    analysis->fft = plan_transform(analysis->fft_size);
    int result = -1;
    if (analysis->fft) {
        bridge_and_detrend(analysis, values);
        find_covariance(analysis);
        mark_candidates(analysis, query.shortest_lag);
        result = try_candidates(analysis, query, cycle);
    }
    free(analysis);
    return result;
}
