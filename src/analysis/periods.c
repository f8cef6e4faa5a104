#include "analysis/periods.h"

#include <math.h>

#include "analysis/signal/period.h"

/* More nodes than this, evenly spread, would not change the majority. */
enum {
    MAX_NODES = 32,
    LONG_JOB_BINS = 16384,
    FEWEST_WITNESSES = 3,
    SHORTEST_WEAK_CYCLE = 5
};
static const double AGREEMENT = 0.1;

/* What the nodes found for one curve in one stage. */
struct ballot {
    struct cycle cycles[MAX_NODES];
    size_t found, tried;
};

struct period_votes {
    struct study *study;
    struct ballot *ballots; /* by stage, then curve; the whole job comes last */
    size_t stretches, nodes_seen, nodes_tried;
};

static struct stage *stretch(const struct period_votes *votes, size_t index)
{
    struct diagnosis *diagnosis = votes->study->diagnosis;

    return index < diagnosis->stage_count ? &diagnosis->stages[index] : &diagnosis->whole;
}

struct period_votes *periods_start(struct study *study)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    struct period_votes *votes = arena_alloc(&study->scratch, 1, sizeof(*votes));

    if (!votes)
        return NULL;
    votes->study = study;
    votes->stretches = diagnosis->stage_count + (diagnosis->stage_count > 1);
    votes->ballots = arena_alloc(&study->scratch, votes->stretches * diagnosis->curve_count,
                                 sizeof(*votes->ballots));
    return votes->ballots ? votes : NULL;
}

/* A long job's stages show its short cycles, so the whole need not be searched for them again. */
static bool leaves_short_cycles_to_stages(const struct diagnosis *diagnosis)
{
    return diagnosis->stage_count > 1 && diagnosis->grid.length > LONG_JOB_BINS;
}

int periods_add_node(struct period_votes *votes, const struct rows *rows)
{
    const struct study *study = votes->study;
    const struct diagnosis *diagnosis = study->diagnosis;
    size_t voters = study->used_nodes < study->read_nodes ? study->used_nodes : study->read_nodes;

    if (study->nodes[rows->node->index].unused ||
        votes->nodes_seen++ * MAX_NODES < votes->nodes_tried * voters)
        return 0;
    votes->nodes_tried++;
    for (size_t i = 0; i < votes->stretches * diagnosis->curve_count; i++) {
        size_t index = i % diagnosis->curve_count;
        const struct curve *curve = &diagnosis->curves[index];
        struct ballot *ballot = &votes->ballots[i];
        if (curve->bystander || !rows->totals[index].samples)
            continue;
        const struct stage *stage = stretch(votes, i / diagnosis->curve_count);
        struct signal signal = stage_signal(stage, curve, rows->of_curve[index]);
        struct cycle *cycle = &ballot->cycles[ballot->found];
        int found = stage == &diagnosis->whole && leaves_short_cycles_to_stages(diagnosis)
                        ? period_find_long(&signal, cycle)
                        : period_find(&signal, cycle);
        if (found < 0)
            return -1;
        ballot->found += (size_t)found;
        ballot->tried++;
    }
    return 0;
}

static bool agree(double length, double other_length)
{
    return fabs(length - other_length) <= AGREEMENT * other_length;
}

/* The mean of the largest group of nodes that agree on a length. */
struct outcome {
    struct cycle cycle;
    size_t nodes;
};

static struct outcome count_ballot(const struct ballot *ballot)
{
    struct outcome best = {0};

    for (size_t i = 0; i < ballot->found; i++) {
        struct outcome group = {0};
        for (const struct cycle *cycle = ballot->cycles; cycle < ballot->cycles + ballot->found;
             cycle++) {
            if (!agree(cycle->length_samples, ballot->cycles[i].length_samples))
                continue;
            double weight = 1 / (double)++group.nodes;
            group.cycle.length_samples +=
                weight * (cycle->length_samples - group.cycle.length_samples);
            group.cycle.duty += weight * (cycle->duty - group.cycle.duty);
            group.cycle.strength += weight * (cycle->strength - group.cycle.strength);
        }
        if (group.nodes > best.nodes)
            best = group;
    }
    /* One node may write the checkpoints for all, but then its cycle is a clear one. */
    if (2 * best.nodes < ballot->tried && best.cycle.strength < 0.7)
        best.nodes = 0;
    return best;
}

/* The length that the most metrics and nodes bear out, or NaN. */
static double elect_length(const struct outcome *outcomes, size_t count)
{
    double best_length = NAN, best_support = 0;

    for (size_t i = 0; i < count; i++) {
        struct mean length = {0};
        for (size_t j = 0; outcomes[i].nodes && j < count; j++)
            if (agree(outcomes[j].cycle.length_samples, outcomes[i].cycle.length_samples))
                mean_add(&length, outcomes[j].cycle.length_samples,
                         (double)outcomes[j].nodes * fmax(outcomes[j].cycle.strength, 0.01));
        if (length.weight > best_support) {
            best_support = length.weight;
            best_length = mean_of(length);
        }
    }
    return best_length;
}

/* A cycle is best described by its writes, then by its computing, then by its clearest metric. */
static double leadership(const struct curve *curve, const struct outcome *outcome)
{
    static const int ranks[METRIC_COUNT + 1] = {
        [METRIC_IO_WRITE] = 5, [METRIC_GPU_UTIL] = 4, [METRIC_CPU_USER] = 3, [METRIC_FLOPS] = 2};
    int rank = ranks[curve->metric] ? ranks[curve->metric] : curve->metric != METRIC_FOREIGN;

    return rank + outcome->cycle.strength;
}

/* A weak cycle in one metric of one node may be chance. In several of them it is not. */
static bool is_borne_out(const struct outcome *outcomes, size_t count, double length)
{
    size_t witnesses = 0;

    for (size_t i = 0; i < count; i++) {
        if (!outcomes[i].nodes || !agree(outcomes[i].cycle.length_samples, length))
            continue;
        if (cycle_is_prominent(&outcomes[i].cycle))
            return true;
        witnesses += outcomes[i].nodes;
    }
    return witnesses >= FEWEST_WITNESSES && length >= SHORTEST_WEAK_CYCLE;
}

static void elect(struct diagnosis *diagnosis, struct stage *stage, const struct ballot *ballots,
                  const struct outcome *outcomes, const char **names)
{
    double length = elect_length(outcomes, diagnosis->curve_count), best_leadership = -1;
    struct period period = {.length_s = length * diagnosis->grid.step_s, .metrics.items = names};

    if (!is_borne_out(outcomes, diagnosis->curve_count, length))
        return;
    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        if (!outcomes[i].nodes || !agree(outcomes[i].cycle.length_samples, length))
            continue;
        names[period.metrics.count++] = diagnosis->curves[i].name;
        if (outcomes[i].nodes > period.nodes) {
            period.nodes = outcomes[i].nodes;
            period.nodes_tried = ballots[i].tried;
        }
        if (leadership(&diagnosis->curves[i], &outcomes[i]) > best_leadership) {
            best_leadership = leadership(&diagnosis->curves[i], &outcomes[i]);
            period.duty = outcomes[i].cycle.duty;
            names[period.metrics.count - 1] = names[0];
            names[0] = diagnosis->curves[i].name;
        }
    }
    stage->period = period;
    stage->pattern = STAGE_PERIODIC;
}

/* The longest of the stages that fill most of the job with one cycle, or NULL. */
static const struct stage *prevailing_stage(const struct diagnosis *diagnosis)
{
    const struct stage *end = diagnosis->stages + diagnosis->stage_count, *best = NULL;

    for (const struct stage *stage = diagnosis->stages; stage < end; stage++) {
        size_t bins = 0;
        for (const struct stage *other = diagnosis->stages; other < end; other++)
            if (agree(other->period.length_s, stage->period.length_s))
                bins += other->end_bin - other->first_bin;
        if (2 * bins > diagnosis->grid.length &&
            (!best || stage->end_s - stage->start_s > best->end_s - best->start_s))
            best = stage;
    }
    return best;
}

int periods_finish(struct period_votes *votes)
{
    struct diagnosis *diagnosis = votes->study->diagnosis;
    size_t count = diagnosis->curve_count;
    struct outcome *outcomes = arena_alloc(&votes->study->scratch, count, sizeof(*outcomes));

    for (size_t i = 0; i < votes->stretches; i++) {
        const char **names = arena_alloc(&diagnosis->arena, count, sizeof(*names));
        if (!outcomes || !names)
            return -1;
        for (size_t curve = 0; curve < count; curve++)
            outcomes[curve] = count_ballot(&votes->ballots[i * count + curve]);
        elect(diagnosis, stretch(votes, i), &votes->ballots[i * count], outcomes, names);
    }
    /* A cycle that fills most of the job is the job's, whatever else hides it from a distance. */
    const struct stage *prevailing = prevailing_stage(diagnosis);
    if (prevailing &&
        (isnan(diagnosis->whole.period.length_s) || leaves_short_cycles_to_stages(diagnosis))) {
        diagnosis->whole.period = prevailing->period;
        diagnosis->whole.pattern = STAGE_PERIODIC;
    }
    return 0;
}
