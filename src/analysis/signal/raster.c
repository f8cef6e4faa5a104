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

int raster_init(struct raster *raster, size_t length, size_t most_lanes)
{
    *raster = (struct raster){
        .lanes = calloc(most_lanes + 1, sizeof *raster->lanes),
        .length = length,
        .shortest = length < SHORTEST_DESPIKED ? 2 : 3,
    };
    return raster->lanes ? 0 : -1;
}

int raster_add(struct raster *raster, const float *cells, struct lane_scale scale)
{
    size_t length = raster->length;
    struct lane *lane = &raster->lanes[raster->lane_count++];
    lane->cells = malloc(2 * length * sizeof *lane->cells);
    lane->sums = malloc((length + 1) * sizeof *lane->sums);
    if (!lane->cells || !lane->sums)
        return -1;
    lane->raw = lane->cells + length;
    memcpy(lane->raw, cells, length * sizeof *cells);
    memcpy(lane->cells, cells, length * sizeof *cells);
    if (length >= SHORTEST_DESPIKED)
        samples_despike(lane->cells, length, 4 * samples_fast_noise(cells, length));

    struct noise noise = samples_noise(lane->cells, length);
    double deviation = scale.deviation;
    double least = fmax(fmax(scale.least_noise, scale.negligible / 4), SHARP_FLOOR * deviation);
    /* Steps and cycles inflate the long-run noise, so the search is bolder and the review decides.
     */
    double bold = cbrt(noise.total * noise.total * noise.long_run);
    double unit = fmax(fmax(bold, least), 1e-6);
    lane->noise = (struct noise){noise.fast / unit, noise.total / unit, noise.long_run / unit};
    lane->least_jump = hypot(least, M_SQRT2 * noise.fast) / unit;
    double mean = samples_mean(lane->cells, length);
    for (size_t i = 0; i < 2 * length; i++)
        lane->cells[i] = (float)((lane->cells[i] - mean) / unit);
    lane->origin = mean;
    lane->unit = unit;
    lane->negligible = scale.negligible / unit;
    lane->variance = deviation * deviation / (unit * unit);
    lane->blurred_noise = fmax(BLURRED_FLOOR * deviation / unit, 1);
    return 0;
}

void raster_release(struct raster *raster)
{
    for (size_t c = 0; c < raster->lane_count; c++) {
        free(raster->lanes[c].cells);
        free(raster->lanes[c].sums);
    }
    free(raster->lanes);
    *raster = (struct raster){0};
}

void raster_hide(struct raster *raster, size_t begin, size_t end)
{
    for (size_t c = 0; c < raster->lane_count; c++)
        samples_fill(raster->lanes[c].cells, begin, end, NAN);
}

void raster_sum(struct raster *raster)
{
    for (size_t c = 0; c < raster->lane_count; c++) {
        struct lane *lane = &raster->lanes[c];
        struct moments sum = {0};
        lane->sums[0] = sum;
        for (size_t i = 0; i < raster->length; i++) {
            double time = (double)i, value = lane->cells[i];
            if (!isnan(value)) {
                sum.count++;
                sum.time += time;
                sum.time_squared += time * time;
                sum.value += value;
                sum.product += time * value;
            }
            lane->sums[i + 1] = sum;
        }
    }
}

/* Laurent and Massart's bound: a chi-square of d degrees passes it once in `length` times. */
double raster_penalty(const struct raster *raster)
{
    double degrees = (double)raster->lane_count, places = log((double)raster->length);
    return degrees + 2 * sqrt(degrees * places) + 2 * places;
}

double raster_ramp_penalty(const struct raster *raster)
{
    return log((double)raster->length);
}

struct line lane_line(const struct lane *lane, size_t begin, size_t end)
{
    struct moments m = lane_moments(lane, begin, end);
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
