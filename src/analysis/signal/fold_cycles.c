#include <math.h>
#include <stdlib.h>

#include "analysis/signal/fold.h"
#include "analysis/signal/samples.h"
#include "analysis/signal/trains.h"
#include "base/array.h"

/* A train as pulses that leave a resting level. */
struct pulses {
    const struct train *train;
    double height; /* negative for dips */
    double width;
    double noise;
    bool is_square;  /* it has a level of rest, unlike a wave or a sawtooth */
    bool is_clean;   /* and nothing but noise happens at that level */
    bool beats_open; /* the beats are where pulses start, not where they end */
};

/* The samples beyond one end of a train, counted outwards from it. */
struct margin {
    float *first;
    ptrdiff_t step;
    size_t length;
    double rest;   /* the resting level of the outermost cycle */
    double drift;  /* of that level, for each period outwards */
    bool in_pulse; /* the beat opens a pulse towards this side */
};

int runs_add(struct runs *runs, struct run run)
{
    struct run *added = ARRAY_APPEND(runs->items, runs->count);
    if (!added)
        return -1;
    *added = run;
    return 0;
}

static float *margin_at(const struct margin *margin, size_t distance)
{
    return margin->first + margin->step * (ptrdiff_t)distance;
}

/* How far `count` samples lie from rest, in pulse heights. */
static double pulse_share(const struct margin *margin, const struct pulses *pulses, size_t distance,
                          size_t count)
{
    count = size_min(count, margin->length - distance);
    double mean =
        samples_mean(margin_at(margin, margin->step > 0 ? distance : distance + count - 1), count);
    double rest = margin->rest + margin->drift * ((double)distance / pulses->train->period + 0.5);
    return (mean - rest) / pulses->height;
}

/* Walks on while the samples are between `low` and `high` pulse heights from rest. Gaps and single
 * outliers do not stop it. */
static size_t walk(const struct margin *margin, const struct pulses *pulses, size_t from,
                   double low, double high)
{
    size_t limit = size_min(margin->length, from + (size_t)(2 * pulses->train->period));
    size_t reached = from;
    /* Strides are long enough for their means to tell pulse from rest. */
    double needed = 40 * pulses->noise * pulses->noise / (pulses->height * pulses->height);
    size_t stride = (size_t)clamp(needed, 1, 1 + pulses->width / 3);
    int credit = 0;
    for (size_t distance = from; distance < limit && credit > -4; distance += stride) {
        double share = pulse_share(margin, pulses, distance, stride);
        credit += share < low || share > high ? -2 : 1;
        if (credit > 0) {
            credit = 0;
            reached = size_min(distance + stride, limit);
        }
    }
    return reached;
}

/* How far out one more whole pulse ends, or 0 if there is none. The stage beyond may lie on the
 * pulse's side of the resting level, so a pulse also ends where its own level does. */
static size_t reach_of_pulse(const struct margin *margin, const struct pulses *pulses)
{
    double rest_width = pulses->train->period - pulses->width;
    size_t start = margin->in_pulse ? 0 : walk(margin, pulses, 0, -0.5, 0.5);
    if (!margin->in_pulse && fabs((double)start - rest_width) > 0.4 * pulses->train->period)
        return 0;
    double longest = 1.6 * pulses->width + 2;
    size_t end = walk(margin, pulses, start, 0.5, INFINITY);
    if (end == start)
        return 0;
    double share = pulse_share(margin, pulses, start, end - start);
    if ((double)(end - start) <= longest && (margin->in_pulse || share > 0.75))
        return end;
    double slack = 0.05 + 3 * pulses->noise / fabs(pulses->height);
    end = walk(margin, pulses, start, 1 - slack, 1 + slack);
    double width = (double)(end - start);
    return width <= longest && width >= pulses->width / 2 ? end : 0;
}

/* How far out a wave goes on as it did one period further in. */
static size_t reach_of_wave(const struct margin *margin, const struct pulses *pulses)
{
    size_t period = (size_t)lround(pulses->train->period);
    double slack = 0.25 * fabs(pulses->height) + 2.5 * pulses->noise;
    size_t reached = 0;
    ptrdiff_t credit = 0;
    for (size_t distance = 0; distance < size_min(margin->length, 2 * period); distance++) {
        const float *sample = margin_at(margin, distance);
        double expected = sample[-margin->step * (ptrdiff_t)period] + margin->drift;
        credit += fabs(*sample - expected) > slack ? -2 : 1;
        if (credit < -(ptrdiff_t)(period / 5 + 6))
            break;
        if (credit > 0) {
            credit = 0;
            reached = distance + 1;
        }
    }
    /* A little of a cycle at the end of the data is not worth a stage. */
    return margin->length - reached < period / 4 ? margin->length : reached;
}

static size_t reach(const struct margin *margin, const struct pulses *pulses)
{
    if (!pulses->is_square)
        return reach_of_wave(margin, pulses);
    /* Much noise makes a wave look square. */
    bool may_be_wave = pulses->noise > 0.2 * fabs(pulses->height);
    return may_be_wave && reach_of_wave(margin, pulses) == margin->length
               ? margin->length
               : reach_of_pulse(margin, pulses);
}

/* The steady change of the resting level from one cycle to the next, or 0. */
static double find_drift(const float *rests, size_t cycles, float *scratch)
{
    for (size_t k = 0; k + 1 < cycles; k++)
        scratch[k] = rests[k + 1] - rests[k];
    double drift = samples_median(scratch, cycles - 1);
    return fabs(drift) > 2 * samples_fast_noise(rests, cycles) ? drift : 0;
}

/* Whether a sample of a cycle is far enough from its pulses to be kept, with any step in it. */
static bool is_at_rest(const struct pulses *pulses, size_t cycle, size_t sample)
{
    const size_t *beat = pulses->train->beats + cycle;
    double near = 2, far = 1.5 * pulses->width + 3;
    return pulses->is_clean &&
           (double)sample >= (double)beat[0] + (pulses->beats_open ? far : near) &&
           (double)sample < (double)beat[1] - (pulses->beats_open ? near : far);
}

/* Flattens each cycle to the median of the resting levels around it, which keeps steps and ramps
 * and drops what differs from cycle to cycle. */
static void flatten(struct contour *contour, const struct pulses *pulses, const float *rests,
                    const struct run *run, float *scratch)
{
    const struct train *train = pulses->train;
    size_t cycles = train->beat_count - 1;
    double drift = find_drift(rests, cycles, scratch);
    for (size_t k = 0; k < cycles; k++)
        scratch[k] = rests[k] - (float)(drift * (double)k);

    size_t window = cycles < 10 ? 3 : 5;
    for (size_t k = 0; k < cycles; k++) {
        size_t first = size_min(size_less(k, window / 2), cycles - window);
        double rest = samples_median(scratch + first, window) + drift * (double)k;
        double centre = (double)(train->beats[k] + train->beats[k + 1]) / 2;
        size_t end = k + 1 < cycles ? train->beats[k + 1] : run->end;
        for (size_t i = k > 0 ? train->beats[k] : run->begin; i < end; i++) {
            if (!isnan(contour->values[i]) && !is_at_rest(pulses, k, i))
                contour->values[i] = (float)(rest + drift * ((double)i - centre) / train->period);
        }
    }
}

static struct pulses pulses_of(const struct contour *contour, const struct train *train)
{
    double height = train->high - train->low;
    double noise = samples_fast_noise(contour->values + train->beats[0],
                                      train_last_beat(train) - train->beats[0]);
    /* The differences within a short wave pass for noise. */
    bool rests_in_noise = train->period > 20 && train->rest_scatter < 1.3 * noise;
    return (struct pulses){
        .train = train,
        .height = train->duty > 0.5 ? -height : height,
        .width = train->period * fmin(train->duty, 1 - train->duty),
        .noise = noise,
        .is_clean = train->rest_scatter < 1.3 * noise + 0.01 * height && noise < 0.1 * height,
        .beats_open = (train->duty > 0.5) == (train->direction < 0),
        .is_square = rests_in_noise || train->rest_scatter < 0.15 * height,
    };
}

static double resting_level(const struct pulses *pulses, const float *cycle, size_t length)
{
    double duty = pulses->train->duty;
    if (!pulses->is_square)
        return samples_mean(cycle, length);
    return samples_quantile(cycle, length, pulses->height < 0 ? 1 - duty / 2 : (1 - duty) / 2);
}

static int fold_train(struct contour *contour, const struct train *train, struct runs *runs)
{
    size_t cycles = train->beat_count - 1;
    float *rests = calloc(2 * cycles, sizeof *rests);
    if (!rests)
        return -1;
    struct pulses pulses = pulses_of(contour, train);
    for (size_t k = 0; k < cycles; k++)
        rests[k] = (float)resting_level(&pulses, contour->values + train->beats[k],
                                        train->beats[k + 1] - train->beats[k]);

    size_t first = train->beats[0], last = train_last_beat(train);

    double drift = find_drift(rests, cycles, rests + cycles);
    struct margin before = {contour->values + first - 1, -1, first, rests[0], -drift,
                            !pulses.beats_open};
    struct margin after = {contour->values + last, 1,     contour->length - last,
                           rests[cycles - 1],      drift, pulses.beats_open};
    struct run run = {
        .kind = RUN_CYCLES,
        .begin = first - reach(&before, &pulses),
        .end = last + reach(&after, &pulses),
        .count = train->beat_count,
        .spacing = train->period,
        .width = pulses.width,
        .height = fabs(pulses.height),
        .noise = samples_fast_noise(rests, cycles) * sqrt(train->period),
    };
    flatten(contour, &pulses, rests, &run, rests + cycles);
    free(rests);
    return runs_add(runs, run);
}

int fold_cycles(struct contour *contour, struct runs *runs)
{
    struct trains trains;
    int result = trains_find(contour, &trains);
    for (size_t k = 0; k < trains.count && result == 0; k++)
        result = fold_train(contour, &trains.items[k], runs);
    trains_release(&trains);
    return result;
}
