#include "analysis/signal/raster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* However clean a signal is, a change must be some share of all that it does. The noise is taken
 * to be at least these shares of its standard deviation, for sharp and for blurred changes. */
static const double SHARP_FLOOR = 0.08;
static const double BLURRED_FLOOR = 0.25;

enum {
    SHORTEST_DESPIKED = 30
};

int raster_init(struct raster *raster, size_t length, size_t most_channels)
{
    *raster = (struct raster){
        .channels = calloc(most_channels + 1, sizeof *raster->channels),
        .length = length,
        .shortest = length < SHORTEST_DESPIKED ? 2 : 3,
    };
    return raster->channels ? 0 : -1;
}

int raster_add(struct raster *raster, const float *cells, double deviation, double negligible)
{
    size_t length = raster->length;
    struct channel *channel = &raster->channels[raster->channel_count++];
    channel->cells = malloc(length * sizeof *channel->cells);
    channel->sums = malloc((length + 1) * sizeof *channel->sums);
    if (!channel->cells || !channel->sums)
        return -1;
    memcpy(channel->cells, cells, length * sizeof *cells);
    if (length >= SHORTEST_DESPIKED)
        samples_despike(channel->cells, length, 4 * samples_fast_noise(cells, length));

    double noise = fmax(samples_noise(channel->cells, length).long_run, negligible / 4);
    double unit = fmax(fmax(noise, SHARP_FLOOR * deviation), 1e-6);
    double mean = samples_mean(channel->cells, length);
    for (size_t i = 0; i < length; i++)
        channel->cells[i] = (float)((channel->cells[i] - mean) / unit);
    channel->origin = mean;
    channel->unit = unit;
    channel->negligible = negligible / unit;
    channel->variance = deviation * deviation / (unit * unit);
    channel->blurred_noise = fmax(BLURRED_FLOOR * deviation / unit, 1);
    return 0;
}

void raster_release(struct raster *raster)
{
    for (size_t c = 0; c < raster->channel_count; c++) {
        free(raster->channels[c].cells);
        free(raster->channels[c].sums);
    }
    free(raster->channels);
    *raster = (struct raster){0};
}

void raster_hide(struct raster *raster, size_t begin, size_t end)
{
    for (size_t c = 0; c < raster->channel_count; c++)
        samples_fill(raster->channels[c].cells, begin, end, NAN);
}

void raster_sum(struct raster *raster)
{
    for (size_t c = 0; c < raster->channel_count; c++) {
        struct channel *channel = &raster->channels[c];
        struct moments sum = {0};
        channel->sums[0] = sum;
        for (size_t i = 0; i < raster->length; i++) {
            double time = (double)i, value = channel->cells[i];
            if (!isnan(value)) {
                sum.count++;
                sum.time += time;
                sum.time_squared += time * time;
                sum.value += value;
                sum.product += time * value;
            }
            channel->sums[i + 1] = sum;
        }
    }
}

/* Laurent and Massart's bound: a chi-square of d degrees passes it once in `length` times. */
double raster_penalty(const struct raster *raster)
{
    double degrees = (double)raster->channel_count, places = log((double)raster->length);
    return degrees + 2 * sqrt(degrees * places) + 2 * places;
}

double raster_ramp_penalty(const struct raster *raster)
{
    return log((double)raster->length);
}

struct line channel_line(const struct channel *channel, size_t begin, size_t end)
{
    struct moments m = channel_moments(channel, begin, end);
    if (m.count < 2)
        return (struct line){m.count > 0 ? m.value : NAN, 0};
    double slope =
        (m.product - m.time * m.value / m.count) / (m.time_squared - m.time * m.time / m.count);
    return (struct line){(m.value - slope * m.time) / m.count, slope};
}

void cuts_remove(struct cuts *cuts, size_t index)
{
    cuts->count--;
    memmove(cuts->at + index, cuts->at + index + 1, (cuts->count - index) * sizeof *cuts->at);
}

void cuts_insert(struct cuts *cuts, size_t position)
{
    size_t index = 0;
    while (index < cuts->count && cuts->at[index] < position)
        index++;
    if (index < cuts->count && cuts->at[index] == position)
        return;
    memmove(cuts->at + index + 1, cuts->at + index, (cuts->count - index) * sizeof *cuts->at);
    cuts->at[index] = position;
    cuts->count++;
}
