#include "analysis/signal/trains.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/signal/chain.h"
#include "analysis/signal/samples.h"
#include "analysis/signal/spectrum.h"

enum {
    MOST_TRAINS = 64,
    SHRINK_FACTOR = 4,
    THOROUGH_LENGTH = 2048,
    PLACES_TRIED = 64,
    CYCLES_MEASURED = 15,
};

/* White noise swings by five standard deviations about once in a hundred samples. */
static const double SWING_IN_NOISE = 5;
static const double SMALLEST_SWING = 0.04;
static const double MOST_JITTER = 0.25;
static const double MOST_LEVEL_SCATTER = 0.15;

/* A chain is believed if its timing alone rules out chance, or, with less, if its pulses stand far
 * out of the noise, so that they are events and not wander, or if the spectrum agrees. */
static const double CONVINCING_SURPRISE = 10;
static const double CLEAR_PULSE_IN_SCATTER = 7;

/* The contour at one resolution, and room to search it. */
struct search {
    const struct contour *contour;
    float *values;
    size_t length;
    size_t block; /* samples of the contour in one value */
    size_t *turns, *beats;
    struct edge *edges;
    size_t swing_count; /* up and down again, of any size that was searched */
    struct trains *trains;
    double spectral_period; /* NaN until it is needed; 0 if there is none */
};

/* Splits one cycle at the middle of its range, and measures both parts. */
static void measure_cycle(const float *values, size_t count, struct train *cycle)
{
    float least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        least = values[i] < least ? values[i] : least;
        most = values[i] > most ? values[i] : most;
    }
    double sums[2] = {0}, counts[2] = {0}, squares[2] = {0};
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i]))
            continue;
        int high = values[i] > (least + most) / 2;
        sums[high] += values[i];
        counts[high]++;
        squares[high] += (double)values[i] * values[i];
    }
    double present = fmax(counts[0] + counts[1], 1);
    cycle->low = sums[0] / fmax(counts[0], 1);
    cycle->high = sums[1] / fmax(counts[1], 1);
    cycle->duty = counts[1] / present;
    double low_squares = fmax(squares[0] - cycle->low * sums[0], 0);
    double high_squares = fmax(squares[1] - cycle->high * sums[1], 0);
    cycle->scatter = sqrt((low_squares + high_squares) / fmax(present - 2, 1));
    cycle->rest_scatter = sqrt((cycle->duty > 0.5 ? high_squares : low_squares) /
                               fmax(fmax(counts[0], counts[1]) - 1, 1));
}

/* Takes the levels, duty and scatter as medians over cycles spread along the train. */
static void measure_train(const float *values, struct train *train)
{
    float lows[CYCLES_MEASURED], highs[CYCLES_MEASURED];
    float duties[CYCLES_MEASURED], scatters[CYCLES_MEASURED], rest_scatters[CYCLES_MEASURED];
    size_t count = size_min(train->beat_count - 1, CYCLES_MEASURED);
    for (size_t k = 0; k < count; k++) {
        const size_t *beat = train->beats + k * (train->beat_count - 1) / count;
        struct train cycle;
        measure_cycle(values + beat[0], beat[1] - beat[0], &cycle);
        lows[k] = (float)cycle.low;
        highs[k] = (float)cycle.high;
        duties[k] = (float)cycle.duty;
        scatters[k] = (float)cycle.scatter;
        rest_scatters[k] = (float)cycle.rest_scatter;
    }
    double rest_change =
        samples_fast_noise(samples_median(duties, count) > 0.5 ? highs : lows, count);
    train->level_scatter = fmax(
        rest_change, hypot(samples_fast_noise(lows, count), samples_fast_noise(highs, count)) / 2);
    train->low = samples_median(lows, count);
    train->high = samples_median(highs, count);
    train->duty = samples_median(duties, count);
    train->scatter = samples_median(scatters, count);
    train->rest_scatter = samples_median(rest_scatters, count);
}

static bool could_be_train(const struct search *search, const struct chain *chain)
{
    return chain->beat_count >= CHAIN_FEWEST_BEATS && chain->jitter <= MOST_JITTER &&
           chain->period >= (search->block > 1 ? 6 : 2.5) && chain->surprise > 0 &&
           3 * (chain->missed + chain->strays) <= chain->beat_count;
}

/* Returns 1 if the chain is more than chance, 0 if not, and -1 when out of memory. */
static int is_train(struct search *search, const struct edge_list *list, const struct chain *chain,
                    const struct train *train)
{
    double height = train->high - train->low;
    /* Stages of equal length keep a beat too, but do not return to the same levels. */
    if (height < search->contour->negligible ||
        (chain->beat_count < 2 * CHAIN_FEWEST_BEATS &&
         train->level_scatter > MOST_LEVEL_SCATTER * height))
        return 0;
    if (chain->surprise >= CONVINCING_SURPRISE)
        return 1;
    double doubts = 2 * (double)(list->count - chain->beat_count) + (double)chain->missed;
    /* Narrow pulses could be outliers, or the largest of many bursts. */
    if (search->block == 1 && fmin(train->duty, 1 - train->duty) * train->period < 3)
        doubts += 2 + 3 * log(fmax((double)search->swing_count / (double)chain->beat_count, 1));
    if (height >= CLEAR_PULSE_IN_SCATTER * train->scatter && chain->surprise >= fmin(doubts, 8))
        return 1;
    double period = chain->period * (double)search->block;
    if (2 * period * (double)chain->beat_count < (double)search->contour->length)
        return 0;
    if (isnan(search->spectral_period)) {
        struct cycle cycle;
        int found = spectrum_find_period(search->contour, &cycle);
        if (found < 0)
            return -1;
        search->spectral_period = found ? cycle.length_samples : 0;
    }
    return period_is_same(period, search->spectral_period);
}

static bool overlap(const struct train *a, const struct train *b)
{
    size_t shared = size_less(size_min(train_last_beat(a), train_last_beat(b)),
                              size_max(a->beats[0], b->beats[0]));
    return (double)shared > fmin(a->period, b->period);
}

/* Means of a short cycle beat against it, and can seem to carry a longer cycle into it. */
static bool intrudes(const struct train *train, const struct train *shorter)
{
    bool spans_it = train->beats[0] <= shorter->beats[1] + (size_t)train->period &&
                    train_last_beat(train) + (size_t)train->period >= train_last_beat(shorter);
    return overlap(train, shorter) && !spans_it && shorter->period < 0.6 * train->period &&
           shorter->beat_count >= 2 * CHAIN_FEWEST_BEATS &&
           shorter->high - shorter->low > 0.9 * (train->high - train->low);
}

/* Takes over the train's beats. */
static void keep_if_heaviest(struct trains *trains, struct train train)
{
    bool beaten =
        trains->count == MOST_TRAINS && train.weight <= trains->items[MOST_TRAINS - 1].weight;
    for (size_t k = 0; k < trains->count && !beaten; k++) {
        const struct train *other = &trains->items[k];
        beaten = other->weight >= train.weight ? overlap(other, &train) : intrudes(&train, other);
    }
    if (beaten) {
        free(train.beats);
        return;
    }
    size_t kept = 0;
    for (size_t k = 0; k < trains->count; k++) {
        if (overlap(&trains->items[k], &train) || kept == MOST_TRAINS - 1)
            free(trains->items[k].beats);
        else
            trains->items[kept++] = trains->items[k];
    }
    trains->count = kept + 1;
    for (; kept > 0 && trains->items[kept - 1].weight < train.weight; kept--)
        trains->items[kept] = trains->items[kept - 1];
    trains->items[kept] = train;
}

/* Carries a train over from the search's resolution to the contour's. */
static int add_train(struct search *search, struct train train)
{
    const struct contour *contour = search->contour;
    size_t block = search->block;
    size_t *beats = malloc(train.beat_count * sizeof *beats);
    if (!beats)
        return -1;
    for (size_t k = 0; k < train.beat_count; k++) {
        size_t time = train.beats[k] * block;
        if (block > 1)
            time = edges_crossing(contour->values, time - block,
                                  size_min(time + block, contour->length - 1),
                                  (train.low + train.high) / 2, train.direction);
        beats[k] = time;
    }
    train.beats = beats;
    train.period *= (double)block;

    keep_if_heaviest(search->trains, train);
    return 0;
}

/* Looks for a train whose first beat is the edge `first`, and sets where to go on. Returns as
 * is_train does. The train's beats are the search's. */
static int try_edge(struct search *search, const struct edge_list *list, size_t first,
                    struct train *train, size_t *next)
{
    *next = first + 1;
    /* The edge that follows the first may be a stray one. */
    for (size_t second = first + 1; second <= first + 2; second++) {
        struct chain chain = chain_follow(list, first, second, search->beats);
        *next = size_max(*next, first + chain.beat_count / 4);
        if (!could_be_train(search, &chain))
            continue;
        train->beats = search->beats;
        train->beat_count = chain.beat_count;
        train->period = chain.period;
        measure_train(search->values, train);
        int verdict = is_train(search, list, &chain, train);
        if (verdict == 0)
            continue;
        double sound_beats = (double)(chain.beat_count - chain.strays) - 1;
        train->weight = sound_beats * chain.period * (double)search->block * (1 - chain.jitter) *
                        sqrt(train->high - train->low);
        *next = chain.last;
        return verdict;
    }
    return 0;
}

/* A long contour is tried at places some way apart, one of which is in any train that matters.
 * From one that is, the search goes back over the edges that it left out, to find the first beat.
 */
static int search_edges(struct search *search, const struct edge_list *list, int direction)
{
    size_t stride = search->contour->length > THOROUGH_LENGTH ? search->length / PLACES_TRIED : 0;
    size_t untried = 0, thorough_until = 0;
    for (size_t first = 0; first + CHAIN_FEWEST_BEATS <= list->count;) {
        struct train train = {.direction = direction};
        size_t next;
        int found = try_edge(search, list, first, &train, &next);
        if (found > 0 && untried < first) {
            thorough_until = first;
            first = untried;
            continue;
        }
        if (found < 0 || (found && add_train(search, train) < 0))
            return -1;
        size_t due = found || first < thorough_until ? 0 : list->edges[first].time + stride;
        untried = next;
        for (first = next; first < list->count && list->edges[first].time < due;)
            first++;
    }
    return 0;
}

/* Short cycles pass for noise, so a short contour is searched within its noise too. In a long one
 * that would take long, and such cycles are left to its means and its spectrum. */
static double smallest_swing(const struct search *search)
{
    double least = fmax(search->contour->negligible, SMALLEST_SWING);
    if (search->length > THOROUGH_LENGTH)
        return fmax(least,
                    (SWING_IN_NOISE + 1) * samples_noise(search->values, search->length).total);
    double swing = SWING_IN_NOISE * samples_fast_noise(search->values, search->length);
    return fmax(least, search->block == 1 ? fmin(swing, 0.5) : swing);
}

/* Looks among ever larger swings, since small ones between the beats hide them. */
static int search_swings(struct search *search)
{
    double threshold = smallest_swing(search);
    size_t turn_count = search->length;
    const size_t *among = NULL;
    while (threshold < 0.9) {
        size_t before = turn_count;
        turn_count = edges_find_turns(search->values, among, before, threshold, search->turns);
        if (!among)
            search->swing_count = turn_count / 2;
        if (turn_count < 2 * CHAIN_FEWEST_BEATS)
            break;
        for (int direction = 1; direction >= -1 && (!among || turn_count < before);
             direction -= 2) {
            struct edge_list list = {.edges = search->edges, .values = search->values};
            list.count = edges_from_turns(search->values, search->turns, turn_count, direction,
                                          search->edges);
            if (search_edges(search, &list, direction) < 0)
                return -1;
        }
        among = search->turns;
        threshold *= 1.6;
    }
    return 0;
}

/* Whether one large train leaves no room for a heavier one. */
static bool is_filled(const struct search *search)
{
    return search->trains->count > 0 &&
           search->trains->items[0].weight > 0.7 * (double)search->contour->length;
}

/* Narrow pulses show in the contour as it is, those among outliers once it is despiked, and shallow
 * ones in its means. */
static int search_resolutions(struct search *search)
{
    memcpy(search->values, search->contour->values, search->length * sizeof *search->values);
    if (search_swings(search) < 0)
        return -1;
    samples_despike(search->values, search->length,
                    3 * samples_fast_noise(search->values, search->length));
    while (search->length >= 6 * CHAIN_FEWEST_BEATS && !is_filled(search)) {
        /* A long contour's short cycles among outliers are left to its spectrum. */
        bool worthwhile = search->block > 1 || search->length <= 4 * THOROUGH_LENGTH;
        if (worthwhile && search_swings(search) < 0)
            return -1;
        search->length =
            samples_shrink(search->values, search->length, SHRINK_FACTOR, search->values);
        search->block *= SHRINK_FACTOR;
    }
    return 0;
}

int trains_find(const struct contour *contour, struct trains *trains)
{
    *trains = (struct trains){.items = calloc(MOST_TRAINS, sizeof *trains->items)};
    size_t most_edges = contour->length / 2 + 1;
    struct search search = {
        .contour = contour,
        .values = malloc(contour->length * sizeof *search.values),
        .length = contour->length,
        .block = 1,
        .turns = malloc(contour->length * sizeof *search.turns),
        .beats = malloc(most_edges * sizeof *search.beats),
        .edges = malloc(most_edges * sizeof *search.edges),
        .trains = trains,
        .spectral_period = NAN,
    };
    int result = -1;
    if (trains->items && search.values && search.turns && search.beats && search.edges)
        result = search_resolutions(&search);
    free(search.values);
    free(search.turns);
    free(search.beats);
    free(search.edges);
    return result;
}

void trains_release(struct trains *trains)
{
    for (size_t k = 0; k < trains->count; k++)
        free(trains->items[k].beats);
    free(trains->items);
    *trains = (struct trains){0};
}
