#include <math.h>
#include <stdlib.h>

#include "analysis/signal/boundaries.h"

enum {
    FEWEST_SAMPLES = 30,
    MOST_PLACES = 40,
    MOST_CHANGES = 512
};

static const double LEAST_SHARE = 0.05;
/* For Gaussian noise, this makes a ratio of 2.2 between the deviations. */
static const double LEAST_RATIO = 1.45;
/* Fluctuation below this share of a contour's range is all the same. */
static const double SMALLEST_SPREAD = 0.02;
/* In log-likelihood. Differences of neighbours overlap, so this is less than it seems. */
static const double CONVINCING_GAIN = 22;
static const double CONVINCING_ERRORS = 6;

/* The differences between neighbours in one stage of one contour, cut back so that outliers and
 * bursts do not count as fluctuation. */
struct spread {
    const float *values;
    size_t length;
    double floor, cap;
};

/* Sums of the squared differences before a place. */
struct tally {
    double count, squares;
};

struct change {
    size_t begin, end; /* a stretch whose spread differs from that of the rest */
    double gain;
};

static void tally_add(struct tally *tally, const struct spread *spread, size_t begin, size_t end)
{
    for (size_t i = size_max(begin, 1); i < end; i++) {
        double change = fabsf(spread->values[i] - spread->values[i - 1]);
        if (isnan(change))
            continue;
        change = change < spread->cap ? change : spread->cap;
        tally->count++;
        tally->squares += change * change + spread->floor * spread->floor;
    }
}

static struct tally tally_less(struct tally all, struct tally part)
{
    return (struct tally){all.count - part.count, all.squares - part.squares};
}

static double log_likelihood(struct tally tally)
{
    return tally.count > 0 ? -tally.count / 2 * log(tally.squares / tally.count) : 0;
}

static double split_gain(struct tally all, struct tally part)
{
    return log_likelihood(part) + log_likelihood(tally_less(all, part)) - log_likelihood(all);
}

/* Tries stretches between evenly spread places. */
static struct change roughly_find_change(const struct spread *spread, size_t shortest)
{
    struct tally before[MOST_PLACES + 1] = {{0}};
    size_t places[MOST_PLACES + 1] = {0};
    for (size_t k = 1; k <= MOST_PLACES; k++) {
        places[k] = k * spread->length / MOST_PLACES;
        before[k] = before[k - 1];
        tally_add(&before[k], spread, places[k - 1], places[k]);
    }
    struct change best = {0};
    for (size_t a = 0; a < MOST_PLACES; a++) {
        for (size_t b = a + 1; b <= MOST_PLACES; b++) {
            size_t after = spread->length - places[b];
            if (places[b] - places[a] < shortest || (a > 0 && places[a] < shortest) ||
                (after > 0 && after < shortest))
                continue;
            double gain = split_gain(before[MOST_PLACES], tally_less(before[b], before[a]));
            if (gain > best.gain)
                best = (struct change){places[a], places[b], gain};
        }
    }
    return best;
}

/* A quantile of the differences of neighbours, which flicker and outliers do not reach. */
static double typical_change(const struct spread *spread, size_t begin, size_t length, double share)
{
    float changes[MOST_CHANGES];
    size_t count = size_min(length - 1, MOST_CHANGES);
    for (size_t k = 0; k < count; k++) {
        const float *pair = spread->values + begin + k * (length - 1) / count;
        changes[k] = fabsf(pair[1] - pair[0]);
    }
    return hypot(samples_quantile(changes, count, share), spread->floor);
}

/* Whether the middling changes in both halves of one stretch are well above the larger ones in both
 * halves of another, so that neither a flurry nor a gradual change passes. */
static bool is_louder(const struct spread *spread, size_t loud, size_t quiet, size_t width)
{
    size_t half = width / 2;
    double least = fmin(typical_change(spread, loud, half, 0.5),
                        typical_change(spread, loud + half, half, 0.5));
    double most = fmax(typical_change(spread, quiet, half, 0.7),
                       typical_change(spread, quiet + half, half, 0.7));
    return least >= LEAST_RATIO * most;
}

struct estimate {
    double mean, variance;
};

static struct estimate mean_log_change(const struct spread *spread, size_t begin, size_t end)
{
    double sum = 0, squares = 0, present = 0;
    size_t count = size_min(end - begin - 1, MOST_CHANGES);
    for (size_t k = 0; k < count; k++) {
        const float *pair = spread->values + begin + k * (end - begin - 1) / count;
        double size = log(fabsf(pair[1] - pair[0]) + spread->floor / 2);
        if (!isnan(size)) {
            sum += size;
            squares += size * size;
            present++;
        }
    }
    return (struct estimate){sum / present, (squares - sum * sum / present) / present / present};
}

/* The likelihood takes the noise to be Gaussian. Logarithms allow for heavy tails. */
static bool is_beyond_chance(const struct spread *spread, size_t begin, size_t cut, size_t end)
{
    struct estimate left = mean_log_change(spread, begin, cut);
    struct estimate right = mean_log_change(spread, cut, end);
    return fabs(left.mean - right.mean) >
           CONVINCING_ERRORS * sqrt(fabs(left.variance + right.variance));
}

/* The best sample near `place` to part `begin` from `end`, or 0 if the typical fluctuation on its
 * two sides is not far apart. */
static size_t locate(const struct spread *spread, size_t begin, size_t place, size_t end)
{
    size_t reach =
        size_min(spread->length / MOST_PLACES + 5, size_min(place - begin, end - place) / 2);
    struct tally left = {0};
    tally_add(&left, spread, begin, place - reach);
    struct tally all = left;
    tally_add(&all, spread, place - reach, end);
    size_t best = place;
    double most = 0;
    for (size_t i = place - reach; i < place + reach; i++) {
        double gain = split_gain(all, left);
        if (gain > most) {
            most = gain;
            best = i;
        }
        tally_add(&left, spread, i, i + 1);
    }

    size_t width = size_min(size_min(best - begin, end - best), size_max(spread->length / 4, 100));
    bool differs = is_louder(spread, best - width, best, width) ||
                   is_louder(spread, best, best - width, width);
    return differs && is_beyond_chance(spread, begin, best, end) ? best : 0;
}

static bool was_folded(const struct folded_job *job, size_t source, size_t begin, size_t end)
{
    for (size_t k = 0; k < job->runs.count; k++) {
        const struct run *run = &job->runs.items[k];
        bool only_outliers = run->kind == RUN_BURSTS && run->width < 3 && run->spacing > 25;
        if (run->source == source && run->begin < end && run->end > begin && !only_outliers)
            return true;
    }
    return false;
}

static struct spread spread_of(const struct contour *contour, size_t begin, size_t end)
{
    struct spread spread = {
        .values = contour->values + begin,
        .length = end - begin,
        .floor = fmax(contour->negligible, SMALLEST_SPREAD),
    };
    enum {
        PARTS = 8
    };
    for (size_t part = 0; part < PARTS; part++)
        spread.cap =
            fmax(spread.cap, 4 * samples_fast_noise(spread.values + part * spread.length / PARTS,
                                                    spread.length / PARTS));
    return spread;
}

/* Returns a boundary within the stage, or 0. */
static size_t split_stage(const struct folded_job *job, size_t begin, size_t end)
{
    size_t shortest = size_max((size_t)(LEAST_SHARE * (double)job->length), FEWEST_SAMPLES);
    size_t best = 0;
    double most = CONVINCING_GAIN;
    for (size_t c = 0; c < job->contour_count && end - begin >= 2 * shortest; c++) {
        if (was_folded(job, c, begin, end))
            continue;
        struct spread spread = spread_of(&job->unfolded[c], begin, end);
        struct change change = roughly_find_change(&spread, shortest);
        if (change.gain <= most)
            continue;
        size_t cut = change.begin > 0 ? locate(&spread, 0, change.begin, change.end) : 0;
        if (cut == 0 && change.end < spread.length)
            cut = locate(&spread, change.begin, change.end, spread.length);
        if (cut > 0) {
            most = change.gain;
            best = begin + cut;
        }
    }
    return best;
}

void boundaries_from_spread(const struct folded_job *job, struct cuts *cuts)
{
    size_t added = 0;
    for (size_t k = 0; k + 1 < cuts->count && added < BOUNDARIES_MOST_FROM_SPREAD;) {
        size_t cut = split_stage(job, cuts->at[k], cuts->at[k + 1]);
        if (cut > 0) {
            cuts_insert(cuts, cut);
            added++;
        } else {
            k++;
        }
    }
}
