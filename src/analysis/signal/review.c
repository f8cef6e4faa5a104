#include "analysis/signal/review.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/signal/partition.h"

/* A bend without a jump must explain this share of a channel's variance. */
static const double BEND_SHARE = 0.1;
/* Heights of a jump, in standard deviations of the noise beside it. */
static const double JUMP_IN_NOISE = 2;
static const double SHARP_JUMP_IN_NOISE = 6;

enum {
    JUMP_CELLS = 5
};

/* One channel on one side of a boundary. */
struct side {
    struct line line;
    double count, mean;
    double squares, neighbour_products; /* of what the line leaves */
    double beside;                      /* the level next to the boundary */
};

static struct side measure_side(const struct channel *channel, size_t from, size_t to)
{
    size_t begin = size_min(from, to), end = size_max(from, to);
    struct side side = {.line = channel_line(channel, begin, end)};
    float nearest[JUMP_CELLS];
    size_t count = 0;
    double previous = 0;
    for (size_t step = 0; step < end - begin; step++) {
        size_t i = from < to ? from + step : from - 1 - step;
        if (isnan(channel->cells[i]))
            continue;
        if (count < JUMP_CELLS)
            nearest[count] = channel->cells[i];
        count++;
        double residual = channel->cells[i] - line_at(side.line, (double)i);
        side.squares += residual * residual;
        side.neighbour_products += residual * previous;
        previous = residual;
    }
    side.count = (double)count;
    side.mean = channel_moments(channel, begin, end).value / side.count;
    side.beside = samples_median(nearest, size_min(count, JUMP_CELLS));
    return side;
}

/* How far a single line, or the two sides' own, would have to move to describe the other side. */
static double size_of_change(const struct side *left, const struct side *right, double jump)
{
    double bend = fabs(left->line.slope - right->line.slope) * fmin(left->count, right->count);
    return fmax(fmax(fabs(left->mean - right->mean), jump), bend / 2);
}

/* The inverse of the variance against which the channel's change at `at[1]` is judged. */
static double channel_weight(const struct raster *raster, const struct channel *channel,
                             const size_t at[3])
{
    struct side left = measure_side(channel, at[1], at[0]);
    struct side right = measure_side(channel, at[1], at[2]);
    if (left.count < 2 || right.count < 2)
        return 0;
    double jump = fabs(right.beside - left.beside);
    if (size_of_change(&left, &right, jump) < channel->negligible)
        return 0;

    double count = left.count + right.count, squares = left.squares + right.squares;
    /* The shorter side's mean is the less certain, so its noise counts for more. */
    double crossed =
        left.squares / left.count * right.count + right.squares / right.count * left.count;
    double variance = fmax(squares, crossed) / count;
    double correlation =
        clamp((left.neighbour_products + right.neighbour_products) / fmax(squares, 1e-12), 0, 0.97);
    double long_run = variance * (1 + correlation) / (1 - correlation);

    double blurred = channel->blurred_noise;
    double least = 1;
    if (jump < SHARP_JUMP_IN_NOISE * sqrt(variance) + 1)
        least = blurred * blurred;
    if (jump < JUMP_IN_NOISE * sqrt(variance) + least / blurred / 2)
        least = fmax(least, BEND_SHARE * (double)raster->length * channel->variance /
                                raster_penalty(raster));
    return 1 / fmax(long_run, least);
}

static double cut_gain(const struct raster *raster, const size_t at[3])
{
    double ramp_penalty = raster_ramp_penalty(raster);
    double gain = 0;
    for (size_t c = 0; c < raster->channel_count; c++) {
        const struct channel *channel = &raster->channels[c];
        double weight = channel_weight(raster, channel, at);
        gain += channel_explained(channel, at[0], at[1], weight, ramp_penalty) +
                channel_explained(channel, at[1], at[2], weight, ramp_penalty) -
                channel_explained(channel, at[0], at[2], weight, ramp_penalty);
    }
    return gain;
}

/* Removes a boundary, lets its neighbours find their places again, and updates `gains`. */
static void remove_cut(const struct raster *raster, struct cuts *cuts, double *gains, size_t index)
{
    cuts_remove(cuts, index);
    memmove(gains + index, gains + index + 1, (cuts->count - index) * sizeof *gains);
    double unused = 0;
    for (size_t k = size_max(index - 1, 1); k <= index && k + 1 < cuts->count; k++)
        cuts->at[k] = partition_best_cut(raster, cuts->at[k - 1], cuts->at[k + 1], &unused);
    for (size_t k = size_max(size_less(index, 2), 1); k <= index + 1 && k + 1 < cuts->count; k++)
        gains[k] = cut_gain(raster, cuts->at + k - 1);
}

int review_cuts(const struct raster *raster, struct cuts *cuts)
{
    double *gains = calloc(cuts->count, sizeof *gains);
    if (!gains)
        return -1;
    for (size_t k = 1; k + 1 < cuts->count; k++)
        gains[k] = cut_gain(raster, cuts->at + k - 1);
    while (cuts->count > 2) {
        size_t weakest = 1;
        for (size_t k = 2; k + 1 < cuts->count; k++)
            weakest = gains[k] < gains[weakest] ? k : weakest;
        if (gains[weakest] >= raster_penalty(raster))
            break;
        remove_cut(raster, cuts, gains, weakest);
    }
    free(gains);
    return 0;
}
