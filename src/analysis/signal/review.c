#include "analysis/signal/review.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/signal/partition.h"

/* Lines fit any smooth wander, so a bend without a jump must either explain this share of the
 * variance, or pass with a margin that grows with the smoothness of what the lines leave. */
static const double BEND_SHARE = 0.1;
static const double BEND_MARGIN = 5;
static const double WIDEST_BEND_MARGIN = 100;
/* A stretch shows its own noise once it lasts this many times the noise's memory. */
static const double MEMORIES_TO_TRUST = 5;
/* For white noise, a difference of two medians of five has less than a third of the variance of a
 * difference of two cells. For smooth noise it has as much. */
static const double JUMP_WEIGHT = 1.3;
static const double HIGHEST_CORRELATION = 0.98;
/* Heights of a jump, in standard deviations of the noise beside it. */
static const double JUMP_IN_NOISE = 2;
static const double SHARP_JUMP_IN_NOISE = 6;

enum {
    JUMP_CELLS = 5,
    JUMP_LAG = 4,
    BRIEF_CELLS = 12
};

/* One lane on one side of a boundary. */
struct side {
    size_t begin, end;
    struct line line;
    double count, mean;
    double squares, neighbour_products; /* of what the line leaves */
    double lag_squares, lag_count;      /* of its changes over the reach of a jump */
    double beside;                      /* the level next to the boundary */
};

/* One lane at one boundary. */
struct change {
    struct side left, right;
    double jump;
    double size; /* the largest of the jump, the change of mean, and what a bend amounts to */
    double variance, long_run_variance; /* of the noise on both sides */
    double memory;                      /* the cells that it takes to make one independent value */
};

static struct side measure_side(const struct lane *lane, size_t from, size_t to)
{
    size_t begin = size_min(from, to), end = size_max(from, to);
    struct side side = {.begin = begin, .end = end, .line = lane_line(lane, begin, end)};
    float nearest[JUMP_CELLS];
    size_t count = 0;
    double recent[JUMP_LAG] = {0};
    for (size_t step = 0; step < end - begin; step++) {
        size_t i = from < to ? from + step : from - 1 - step;
        if (isnan(lane->cells[i]))
            continue;
        if (count < JUMP_CELLS)
            nearest[count] = lane->cells[i];
        count++;
        double residual = lane->cells[i] - line_at(side.line, (double)i);
        side.squares += residual * residual;
        side.neighbour_products += residual * recent[(count - 1) % JUMP_LAG];
        if (count > JUMP_LAG) {
            double change = residual - recent[count % JUMP_LAG];
            side.lag_squares += change * change;
            side.lag_count++;
        }
        recent[count % JUMP_LAG] = residual;
    }
    side.count = (double)count;
    side.mean = lane_moments(lane, begin, end).value / side.count;
    side.beside = samples_median(nearest, size_min(count, JUMP_CELLS));
    return side;
}

/* The most that a brief stretch can count, if the cells of its neighbour often go as far. In noise
 * with heavy tails, a few of those in a row pass for a level. */
static double brief_gain_limit(const struct lane *lane, const struct side *brief,
                               const struct side *other)
{
    double offset = brief->mean - other->mean, as_far = 0;
    for (size_t i = other->begin; i < other->end; i++)
        as_far += (lane->raw[i] - line_at(other->line, (double)i)) / offset > 0.7;
    return as_far < 2 ? INFINITY : -brief->count * log(as_far / other->count);
}

static struct change measure_change(const struct lane *lane, const size_t at[3])
{
    struct change change = {.left = measure_side(lane, at[1], at[0]),
                            .right = measure_side(lane, at[1], at[2])};
    const struct side *left = &change.left, *right = &change.right;
    if (left->count < 2 || right->count < 2)
        return change;
    /* A few stray cells beside the boundary make no jump unless the lines part as well. */
    double apart = fabs(line_at(right->line, (double)at[1]) - line_at(left->line, (double)at[1]));
    change.jump = fmin(fabs(right->beside - left->beside), 1.5 * apart);
    double bend = fabs(left->line.slope - right->line.slope) * fmin(left->count, right->count);
    change.size = fmax(fmax(fabs(left->mean - right->mean), change.jump), bend / 2);

    double count = left->count + right->count, squares = left->squares + right->squares;
    /* The shorter side's mean is the less certain, so its noise counts for more. */
    double crossed =
        left->squares / left->count * right->count + right->squares / right->count * left->count;
    /* The lines have used up some cells, and a variance from few is often too small. */
    change.variance = fmax(squares, crossed) / fmax(count - 6, 1);
    double correlation =
        clamp((left->neighbour_products + right->neighbour_products) / fmax(squares, 1e-12), 0, 1);
    /* Fitted lines take up some of the wander, more so in short stretches. */
    correlation = fmin(correlation + (1 + 2 * correlation) / count, HIGHEST_CORRELATION);
    change.memory = (1 + correlation) / (1 - correlation);
    change.long_run_variance = change.variance * change.memory;
    /* Stretches of a few correlation times cannot show their own noise, so the lane's counts. */
    double overall = lane->noise.long_run * lane->noise.long_run;
    double memory =
        MEMORIES_TO_TRUST * overall / fmax(lane->noise.total * lane->noise.total, 1e-12);
    change.long_run_variance = fmax(change.long_run_variance, overall * memory / (memory + count));
    return change;
}

/* The less sharp a change is, the more it must explain. */
static double variance_to_beat(const struct raster *raster, const struct lane *lane,
                               const struct change *change)
{
    double scatter = sqrt(change->variance), blurred = lane->blurred_noise;
    if (change->jump >= SHARP_JUMP_IN_NOISE * scatter + 1)
        return fmax(change->long_run_variance, 1);
    double variance = fmax(change->long_run_variance, blurred * blurred);
    if (change->jump >= JUMP_IN_NOISE * scatter + blurred / 2)
        return variance;
    /* The more signals there are, the likelier it is that one of them wanders. */
    double for_share = BEND_SHARE * (double)(raster->lane_count * raster->length) * lane->variance /
                       raster_penalty(raster);
    double margin = fmin(BEND_MARGIN * change->memory, WIDEST_BEND_MARGIN);
    return fmax(variance, fmin(for_share, margin * change->long_run_variance));
}

/* A jump far beyond the usual moves counts even where the levels beside it wander. */
static double jump_gain(const struct lane *lane, const struct change *change)
{
    const struct side *left = &change->left, *right = &change->right;
    double jump = change->jump - JUMP_LAG * fmax(fabs(left->line.slope), fabs(right->line.slope));
    double usual =
        (left->lag_squares + right->lag_squares) / fmax(left->lag_count + right->lag_count - 2, 1);
    return jump > 0 ? JUMP_WEIGHT * jump * jump / fmax(usual, lane->least_jump * lane->least_jump)
                    : 0;
}

static double lane_gain(const struct raster *raster, const struct lane *lane, const size_t at[3])
{
    struct change change = measure_change(lane, at);
    if (change.size <= lane->negligible)
        return 0;
    double weight = 1 / variance_to_beat(raster, lane, &change);
    double ramp_penalty = raster_ramp_penalty(raster);
    double gain = lane_explained(lane, at[0], at[1], weight, ramp_penalty) +
                  lane_explained(lane, at[1], at[2], weight, ramp_penalty) -
                  lane_explained(lane, at[0], at[2], weight, ramp_penalty);
    gain = fmax(gain, jump_gain(lane, &change));
    if (change.left.count < fmin(change.right.count, BRIEF_CELLS))
        return fmin(gain, brief_gain_limit(lane, &change.left, &change.right));
    if (change.right.count < BRIEF_CELLS)
        return fmin(gain, brief_gain_limit(lane, &change.right, &change.left));
    return gain;
}

static double cut_gain(const struct raster *raster, const size_t at[3])
{
    double gain = 0;
    for (size_t c = 0; c < raster->lane_count; c++)
        gain += lane_gain(raster, &raster->lanes[c], at);
    return gain;
}

/* Moves a boundary to where the lines fit best, unless it would be less convincing there. */
static void settle(const struct raster *raster, size_t at[3])
{
    double unused = 0;
    size_t moved[] = {at[0], partition_best_cut(raster, at[0], at[2], &unused), at[2]};
    if (moved[1] != at[1] && cut_gain(raster, moved) >= cut_gain(raster, at))
        at[1] = moved[1];
}

/* Near a bend every place fits about as well, and the noise of other lanes would choose. So if a
 * bend is what makes the boundary, this moves it to where the two lines meet. */
static void move_to_bend(const struct raster *raster, size_t at[3])
{
    for (size_t c = 0; c < raster->lane_count; c++) {
        const struct lane *lane = &raster->lanes[c];
        struct change change = measure_change(lane, at);
        const struct line *left = &change.left.line, *right = &change.right.line;
        double meeting = (right->start - left->start) / (left->slope - right->slope);
        double reach = fmin(change.left.count, change.right.count) / 10;
        if (fabs(meeting - (double)at[1]) < reach &&
            lane_gain(raster, lane, at) > 0.7 * cut_gain(raster, at)) {
            at[1] = (size_t)lround(meeting);
            return;
        }
    }
}

/* Removes a boundary, lets its neighbours find their places again, and updates `gains`. */
static void remove_cut(const struct raster *raster, struct cuts *cuts, double *gains, size_t index)
{
    cuts_remove(cuts, index);
    memmove(gains + index, gains + index + 1, (cuts->count - index) * sizeof *gains);
    for (size_t k = size_max(index - 1, 1); k <= index && k + 1 < cuts->count; k++)
        settle(raster, cuts->at + k - 1);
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
    for (size_t k = 1; k + 1 < cuts->count; k++) {
        settle(raster, cuts->at + k - 1);
        move_to_bend(raster, cuts->at + k - 1);
    }
    free(gains);
    return 0;
}
