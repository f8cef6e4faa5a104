#include "analysis/signal/chain.h"

#include <math.h>
#include <stdbool.h>

#include "analysis/signal/samples.h"

/* A beat may be this share of a period early or late; any more and it is nearer to the next. */
static const double TOLERANCE = 0.42;
static const double SIZE_RATIO = 2.5;

/* After this many faulty beats in a row, the rhythm has changed. */
enum {
    FAULTS_IN_A_ROW = 3
};

struct beat {
    size_t index;  /* 0 if there is none */
    double rounds; /* periods since the last beat */
    size_t strays;
    bool excused;
};

static bool alike(double size, double typical)
{
    return size < SIZE_RATIO * typical && typical < SIZE_RATIO * size;
}

static size_t count_gaps(const float *values, size_t begin, size_t end)
{
    size_t gaps = 0;
    for (size_t i = begin; i < end; i++)
        gaps += isnan(values[i]) != 0;
    return gaps;
}

/* The edge of the chain's size that lies nearest to a whole number of periods after its last. */
static struct beat next_beat(const struct edge_list *list, const struct chain *chain)
{
    size_t from = list->edges[chain->last].time;
    struct beat best = {0};
    double least_error = TOLERANCE;
    size_t passed = 0;
    for (size_t k = chain->last + 1; k < list->count && k <= chain->last + 8; k++) {
        double periods = (double)(list->edges[k].time - from) / chain->period;
        double rounds = periods < 1 ? 1 : (double)(size_t)(periods + 0.5);
        if (best.index && rounds > best.rounds)
            break;
        if (!alike(list->edges[k].size, chain->size))
            continue;
        if (fabs(periods - rounds) < least_error) {
            least_error = fabs(periods - rounds);
            best = (struct beat){.index = k, .rounds = rounds, .strays = passed};
        }
        passed++;
    }
    if (best.rounds < 2)
        return best;
    double gaps = (double)count_gaps(list->values, from, list->edges[best.index].time);
    best.excused = gaps > 0 && gaps > (best.rounds - 3) * chain->period;
    if (!best.excused && (best.rounds > 3 || best.rounds >= (double)chain->beat_count))
        best.index = 0;
    return best;
}

static double surprise(const struct edge_list *list, const struct chain *chain)
{
    double beats = (double)chain->beat_count;
    /* Whole samples hide a third of a sample of jitter. The swings of smooth noise come more
     * evenly than Poisson events, so the window that each beat had to hit is taken wide. */
    double window = 4 * hypot(chain->jitter, 0.3 / chain->period);
    double chance = fmin(window * (1 + 2 * (double)chain->strays / beats), 1);
    return -(beats - 2) * log(chance) - 2 * (double)chain->missed -
           log((double)list->count - beats + 1);
}

struct chain chain_follow(const struct edge_list *list, size_t first, size_t second, size_t *beats)
{
    const struct edge *edges = list->edges;
    beats[0] = edges[first].time;
    beats[1] = edges[second].time;
    struct chain chain = {
        .beat_count = 2,
        .last = second,
        .period = (double)(beats[1] - beats[0]),
        .size = (edges[first].size + edges[second].size) / 2,
        .strays = second - first - 1,
    };
    if (!alike(edges[first].size, edges[second].size))
        return chain;

    struct chain sound = chain; /* up to the last beat without a fault */
    double rounds = 1, squares = chain.period * chain.period;
    double sound_rounds = rounds, sound_squares = squares;
    for (size_t faults = 0; faults < FAULTS_IN_A_ROW;) {
        struct beat beat = next_beat(list, &chain);
        if (!beat.index)
            break;
        size_t time = edges[beat.index].time;
        double interval = (double)(time - edges[chain.last].time);
        beats[chain.beat_count++] = time;
        rounds += beat.rounds;
        squares += interval * interval / beat.rounds;
        chain.last = beat.index;
        chain.period = (double)(time - beats[0]) / rounds;
        chain.size += (edges[beat.index].size - chain.size) / (double)chain.beat_count;
        size_t missed = beat.excused ? 0 : (size_t)beat.rounds - 1;
        chain.missed += missed;
        chain.strays += beat.strays;
        faults = missed || beat.strays ? faults + 1 : 0;
        if (faults == 0 || (faults == 1 && !missed)) {
            sound = chain;
            sound_rounds = rounds;
            sound_squares = squares;
        }
    }
    if (sound.beat_count < CHAIN_FEWEST_BEATS)
        return sound;
    double scatter = sound_squares / (sound.period * sound.period) - sound_rounds;
    sound.jitter = scatter > 0 ? sqrt(scatter / (double)(sound.beat_count - 2)) : 0;
    sound.surprise = surprise(list, &sound);
    return sound;
}
