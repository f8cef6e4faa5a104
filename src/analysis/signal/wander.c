#include "analysis/signal/wander.h"

#include <math.h>

enum {
    FEWEST_CELLS = 40
};

/* Twice the log-likelihood that boundaries gain in a lane of smooth noise stays below this much,
 * plus this much for each boundary and each e-fold of the length. Found by simulation. */
static const double CHANCE_GAIN = 12;
static const double CHANCE_GAIN_OF_CUT = 2.8;
/* What one lane's own level and slope gain by chance at a boundary that others chose. */
static const double CHANCE_GAIN_OF_LANE = 7;
/* A lane whose variance is this many times that of its moves has a course, and is not noise. That
 * takes a correlation of 0.98 between neighbours. */
static const double COURSE_IN_MOVES = 25;
/* With this many independent values in every lane, the review sees enough of the noise. */
static const double ENOUGH_INDEPENDENT = 90;

/* A lane as lines between boundaries, plus first-order autoregressive noise. */
struct fit {
    double memory;  /* the correlation of neighbours in that noise */
    double squares; /* of what neither the lines nor the cell before explain */
};

static struct fit fit_lane(const struct lane *lane, const size_t *at, size_t count)
{
    double squares = 0, earlier_squares = 0, products = 0, previous = NAN;
    for (size_t k = 0; k + 1 < count; k++) {
        struct line line = lane_line(lane, at[k], at[k + 1]);
        for (size_t i = at[k]; i < at[k + 1]; i++) {
            double residual = lane->cells[i] - line_at(line, (double)i);
            if (isnan(residual))
                continue;
            if (!isnan(previous)) {
                squares += residual * residual;
                earlier_squares += previous * previous;
                products += residual * previous;
            }
            previous = residual;
        }
    }
    double memory = clamp(products / fmax(earlier_squares, 1e-12), 0, 1);
    return (struct fit){memory,
                        fmax(squares - memory * (2 * products - memory * earlier_squares), 1e-9)};
}

bool wander_explains(const struct raster *raster, const struct cuts *cuts)
{
    if (raster->length < FEWEST_CELLS)
        return false;
    const size_t ends[] = {0, raster->length};
    double boundaries = (double)(cuts->count - 2), lanes = (double)raster->lane_count;
    double chance = CHANCE_GAIN + 2 * log(lanes) +
                    CHANCE_GAIN_OF_CUT * boundaries * log((double)raster->length);
    double total = 0, memory = 0;
    for (size_t c = 0; c < raster->lane_count; c++) {
        const struct lane *lane = &raster->lanes[c];
        double count = lane_moments(lane, 0, raster->length).count;
        struct fit uncut = fit_lane(lane, ends, 2);
        double gain = count * log(uncut.squares / fit_lane(lane, cuts->at, cuts->count).squares);
        /* Chance gains about half as much in white noise. */
        if (gain > chance * fmin(0.45 + 0.7 * uncut.memory, 1) ||
            count * samples_variance(lane->cells, raster->length) > COURSE_IN_MOVES * uncut.squares)
            return false;
        total += gain;
        memory = fmax(memory, uncut.memory);
    }
    return (double)raster->length * (1 - memory) / (1 + memory) < ENOUGH_INDEPENDENT &&
           total <= chance + CHANCE_GAIN_OF_LANE * boundaries * (lanes - 1);
}
