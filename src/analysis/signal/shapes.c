#include "analysis/signal/shapes.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/signal/contour.h"
#include "analysis/signal/partition.h"
#include "analysis/signal/reduction.h"
#include "analysis/signal/review.h"
#include "analysis/signal/trend.h"

enum {
    MOST_CELLS = 256,
    FREQUENT_SWINGS = 10,
    STEP_REACH = 256
};

/* A signal is at a limit if it is this near to it, as a share of the limit, this much of the time.
 */
static const double LIMIT_SLACK = 0.03;
static const double LIMIT_TIME_SHARE = 0.2;
/* Scatter below this share of the level still makes a plateau. */
static const double PLATEAU_SCATTER = 0.1;
static const double SPIKE_IN_NOISE = 6;
static const double SPIKE_TIME_SHARE = 0.1;
static const double STEP_IN_SCATTER = 1.5;
static const double STEP_IN_ERRORS = 6;

static unsigned bit(enum shape shape)
{
    return 1U << shape;
}

static unsigned limit_shapes(const struct signal *signal, const struct shape_limits *limits)
{
    double ceiling = limits->upper - LIMIT_SLACK * fabs(limits->upper);
    double floor = limits->lower + signal->negligible;
    size_t present = 0, high = 0, low = 0;
    for (size_t i = 0; i < signal->length; i++) {
        present += isfinite(signal->values[i]) != 0;
        high += isfinite(signal->values[i]) && signal->values[i] >= ceiling;
        low += isfinite(signal->values[i]) && signal->values[i] <= floor;
    }
    double enough = fmax(LIMIT_TIME_SHARE * (double)present, 1);
    return ((double)high >= enough ? bit(SHAPE_MAXIMUM) : 0) |
           ((double)low >= enough ? bit(SHAPE_MINIMUM) : 0);
}

static int find_trend_shape(const struct signal *signal, unsigned *shape)
{
    struct trend trend;
    if (trend_find(signal, &trend) < 0)
        return -1;
    double change = trend.last - trend.first;
    /* Few samples of noise line up by chance. */
    double least_fit = fmax(0.5, 1 - (double)signal->length / 50);
    bool sustained = signal->length >= 5 && fabs(change) > signal->negligible &&
                     trend.fit >= least_fit && trend.steadiness >= 0.7;
    *shape = !sustained ? 0 : bit(change > 0 ? SHAPE_GROWTH : SHAPE_FALL);
    return 0;
}

/* The contour as levels and ramps. */
struct outline {
    struct raster raster;
    struct cuts cuts;
    size_t block;
    size_t positions[MOST_CELLS + 1];
};

static int find_outline(const struct contour *contour, struct outline *outline)
{
    float cells[MOST_CELLS];
    outline->block = (contour->length + MOST_CELLS - 1) / MOST_CELLS;
    outline->cuts.at = outline->positions;
    size_t count = samples_block_medians(contour->values, contour->length, outline->block, cells);
    struct lane_scale scale = {.deviation = sqrt(samples_variance(cells, count)),
                               .negligible = contour->negligible};
    if (raster_init(&outline->raster, count, 1) < 0 ||
        raster_add(&outline->raster, cells, scale) < 0)
        return -1;
    raster_sum(&outline->raster);
    if (partition_find(&outline->raster, &outline->cuts) < 0)
        return -1;
    return review_cuts(&outline->raster, &outline->cuts);
}

/* Steps and wide spikes are the outline's; stretches too short to be plateaus are passed over. */
static unsigned outline_shapes(const struct outline *outline, bool trending)
{
    const struct lane *lane = &outline->raster.lanes[0];
    const struct cuts *cuts = &outline->cuts;
    double least = fmax(lane->negligible, sqrt(lane->variance) * (trending ? 1 : 0.25));
    double plateau_end = NAN; /* the level at which the last plateau ended */
    bool left_it = false;
    unsigned shapes = 0;
    for (size_t k = 0; k + 1 < cuts->count; k++) {
        size_t begin = cuts->at[k], end = cuts->at[k + 1];
        struct line line = lane_line(lane, begin, end);
        if ((double)(end - begin) < SPIKE_TIME_SHARE * (double)outline->raster.length) {
            left_it = true;
            continue;
        }
        double jump = fabs(line_at(line, (double)begin) - plateau_end);
        if (jump > least)
            shapes |= bit(SHAPE_STEP);
        else if (left_it && !isnan(jump))
            shapes |= bit(SHAPE_SPIKE);
        plateau_end = line_at(line, (double)end);
        left_it = false;
    }
    return shapes;
}

/* Leaves in the contour what the outline does not explain. Beside a boundary that is unknown. */
static void subtract_outline(struct contour *contour, const struct outline *outline)
{
    const struct lane *lane = &outline->raster.lanes[0];
    size_t block = outline->block;
    for (size_t k = 0; k + 1 < outline->cuts.count; k++) {
        const size_t *at = outline->cuts.at + k;
        struct line line = lane_line(lane, at[0], at[1]);
        size_t begin = at[0] * block, end = size_min(at[1] * block, contour->length);
        for (size_t i = begin; i < end; i++) {
            double cell = ((double)i + 0.5) / (double)block - 0.5;
            contour->values[i] -= (float)(lane->origin + lane->unit * line_at(line, cell));
        }
        if (k > 0)
            samples_fill(contour->values, begin - block, size_min(begin + block, end), NAN);
    }
}

static bool has_spike(const struct contour *rest, double scatter, double level)
{
    double threshold =
        fmax(fmax(SPIKE_IN_NOISE * scatter, rest->negligible), PLATEAU_SCATTER * level);
    size_t edge = size_min(CONTOUR_EDGE_SAMPLES, size_max(rest->length / 10, 1));
    for (size_t i = edge; i + edge < rest->length; i++) {
        if (fabsf(rest->values[i]) > threshold)
            return true;
    }
    return false;
}

/* A standard deviation that the farthest tenth of the samples does not sway. */
static double scatter_of(const struct contour *rest)
{
    return (samples_quantile(rest->values, rest->length, 0.9) -
            samples_quantile(rest->values, rest->length, 0.1)) /
           2.56;
}

static int find_moving_shapes(struct contour *contour, bool periodic, unsigned *shapes)
{
    bool trending = *shapes & (bit(SHAPE_GROWTH) | bit(SHAPE_FALL));
    double level =
        fabs(contour->origin / contour->range + samples_median(contour->values, contour->length));
    struct outline outline = {0};
    int result = find_outline(contour, &outline);
    if (result == 0) {
        bool swinging = !trending && outline.cuts.count > FREQUENT_SWINGS + 1;
        unsigned found =
            periodic || swinging ? bit(SHAPE_OSCILLATION) : outline_shapes(&outline, trending);
        double whole_scatter = scatter_of(contour);
        subtract_outline(contour, &outline);
        double scatter = scatter_of(contour);
        double calm = fmax(PLATEAU_SCATTER * level, contour->negligible);
        if (!(found & bit(SHAPE_OSCILLATION))) {
            if (has_spike(contour, scatter, level))
                found |= bit(SHAPE_SPIKE);
            if (!trending && !(found & bit(SHAPE_STEP)))
                found |= bit(whole_scatter > calm ? SHAPE_NOISE : SHAPE_PLATEAU);
            else if (!trending)
                found |= bit(scatter > fmax(calm, whole_scatter / 2) ? SHAPE_NOISE : SHAPE_PLATEAU);
        }
        *shapes |= found;
    }
    raster_release(&outline.raster);
    return result;
}

int shapes_find(const struct signal *signal, const struct shape_limits *limits, unsigned *shapes)
{
    struct reduction reduction;
    struct signal thin = reduction_thin_with_peaks(signal, &reduction);
    *shapes = limit_shapes(&thin, limits);
    struct contour contour;
    int moves = contour_from_signal(&thin, CONTOUR_KEEP_EXTREMES, &contour);
    if (moves != 1) {
        *shapes |= isnan(contour.origin) ? 0 : bit(SHAPE_PLATEAU);
        return moves;
    }
    unsigned trend = 0;
    int result = find_trend_shape(signal, &trend);
    *shapes |= trend;
    if (result == 0)
        result = find_moving_shapes(&contour, limits->periodic, shapes);
    free(contour.values);
    return result;
}

bool shapes_steps_at(const struct signal *signal, size_t at)
{
    size_t reach = size_min(size_min(at, signal->length - at), STEP_REACH);
    if (reach < 2)
        return false;
    struct signal near = signal_slice(signal, at - reach, at + reach);
    struct contour contour;
    if (contour_from_signal(&near, CONTOUR_CLIP_EXTREMES, &contour) != 1)
        return false;
    double meeting[2], variance = 0;
    for (size_t side = 0; side < 2; side++) {
        float *values = contour.values + side * reach;
        struct line line = samples_line(values, reach);
        meeting[side] = line_at(line, side ? 0 : (double)reach - 1);
        for (size_t i = 0; i < reach; i++)
            values[i] -= (float)line_at(line, (double)i);
        /* A side without values has no level to step from. */
        meeting[side] += samples_mean(values, reach);
        variance += samples_variance(values, reach) / 2;
    }
    double jump = fabs(meeting[1] - meeting[0]);
    /* The end of a line is half as certain as its middle. */
    double error = sqrt(8 * variance / (double)reach);
    free(contour.values);
    /* A ramp also moves on from one sample to the next. */
    return jump > fmax(contour.negligible, fmin(2 / (double)reach, 0.5) + 0.1) &&
           jump > STEP_IN_SCATTER * sqrt(variance) && jump > STEP_IN_ERRORS * error;
}
