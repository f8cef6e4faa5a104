#include "analysis/periods.h"

#include <math.h>

#include "analysis/signal/period.h"

/* More nodes than this, evenly spread, would not change the majority. */
enum {
    MAX_NODES = 32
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

int periods_add_node(struct period_votes *votes, const struct rows *rows)
{
    const struct study *study = votes->study;
    const struct diagnosis *diagnosis = study->diagnosis;

    if (study->nodes[rows->node->index].unused ||
        votes->nodes_seen++ * MAX_NODES < votes->nodes_tried * study->used_nodes)
        return 0;
    votes->nodes_tried++;
    for (size_t i = 0; i < votes->stretches * diagnosis->curve_count; i++) {
        size_t index = i % diagnosis->curve_count;
        const struct curve *curve = &diagnosis->curves[index];
        struct ballot *ballot = &votes->ballots[i];
        if (curve->bystander || !rows->totals[index].samples)
            continue;
        struct signal signal =
            stage_signal(stretch(votes, i / diagnosis->curve_count), curve, rows->of_curve[index]);
        int found = period_find(&signal, &ballot->cycles[ballot->found]);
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

static void elect(struct diagnosis *diagnosis, struct stage *stage, const struct ballot *ballots,
                  const struct outcome *outcomes, const char **names)
{
    double length = elect_length(outcomes, diagnosis->curve_count), best_leadership = -1;
    struct period period = {.length_s = length * diagnosis->grid.step_s, .metrics.items = names};

    if (isnan(length))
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
    for (size_t i = 0; i < diagnosis->stage_count && isnan(diagnosis->whole.period.length_s); i++) {
        const struct stage *stage = &diagnosis->stages[i];
        if (2 * (stage->end_bin - stage->first_bin) > diagnosis->grid.length)
            diagnosis->whole.period = stage->period;
    }
    return 0;
}
