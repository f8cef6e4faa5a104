#include "analysis/staging.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/activity.h"
#include "analysis/growth.h"
#include "analysis/periods.h"
#include "analysis/saturation.h"
#include "analysis/signal/stages.h"
#include "analysis/slivers.h"

/* A neighbour that takes the cores for a while does not make a stage of the job. */
static const double *staged_values(struct study *study, const struct curve *curve)
{
    size_t length = study->diagnosis->grid.length;
    double *values;

    if (curve->metric != METRIC_CPU_USER ||
        diagnosis_curve(study->diagnosis, METRIC_CPU_OTHER) < 0 ||
        !(values = arena_alloc(&study->scratch, length, sizeof(*values))))
        return curve->mean;
    for (size_t bin = 0; bin < length; bin++)
        values[bin] = activity_wanted_cpu(study, bin);
    return values;
}

static int find_segments(struct study *study, struct segment **segments, size_t *count)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    struct signal *signals = arena_alloc(&study->scratch, diagnosis->curve_count, sizeof(*signals));
    size_t signal_count = 0;

    if (!signals)
        return -1;
    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct curve *curve = &diagnosis->curves[i];
        /* The first curve is no bystander, as those exist only beside the job's own CPU use. */
        if (!curve->bystander || i == 0)
            signals[signal_count++] =
                stage_signal(&diagnosis->whole, curve, staged_values(study, curve));
    }
    return stages_find(signals, signal_count, segments, count);
}

static struct stage make_stage(struct diagnosis *diagnosis, const struct segment *segment)
{
    static const enum stage_pattern patterns[] = {[SEGMENT_STEADY] = STAGE_STEADY,
                                                  [SEGMENT_PERIODIC] = STAGE_PERIODIC,
                                                  [SEGMENT_BURSTY] = STAGE_BURSTY};
    double step_s = diagnosis->grid.step_s;
    bool last = segment->end == diagnosis->grid.length;

    return (struct stage){
        .start_s = (double)segment->begin * step_s,
        .end_s = last ? diagnosis->whole.end_s : (double)segment->end * step_s,
        .first_bin = segment->begin,
        .end_bin = segment->end,
        .pattern = patterns[segment->pattern],
        .period = {.length_s = segment->period_samples * step_s, .duty = NAN},
        .figures = arena_alloc(&diagnosis->arena, diagnosis->curve_count, sizeof(struct figures)),
    };
}

static int cut(struct study *study, struct error *error)
{
    struct diagnosis *diagnosis = study->diagnosis;
    struct segment *segments;
    size_t count;

    if (find_segments(study, &segments, &count) < 0)
        return error_no_memory(error);
    if (slivers_dissolve(diagnosis, segments, &count, error) < 0) {
        free(segments);
        return -1;
    }
    diagnosis->stages = arena_alloc(&diagnosis->arena, count, sizeof(*diagnosis->stages));
    for (size_t i = 0; diagnosis->stages && i < count; i++)
        diagnosis->stages[diagnosis->stage_count++] = make_stage(diagnosis, &segments[i]);
    free(segments);

    study->stages = arena_alloc(&study->scratch, count, sizeof(*study->stages));
    for (size_t i = 0; i < study->job->node_count; i++)
        study->nodes[i].stages = arena_alloc(&study->scratch, count, sizeof(struct usage));
    return diagnosis->arena.failed || study->scratch.failed ? error_no_memory(error) : 0;
}

/* `nodes` counts those that have added to the figures so far. */
static void add_figures(struct figures *figures, double *nodes, const struct stage *stage,
                        const double *row, double weight)
{
    double lowest = INFINITY, highest = -INFINITY;
    struct mean mean = {0};

    for (size_t bin = stage->first_bin; bin < stage->end_bin; bin++) {
        mean_add(&mean, row[bin], 1);
        lowest = row[bin] < lowest ? row[bin] : lowest;
        highest = row[bin] > highest ? row[bin] : highest;
    }
    if (mean.weight == 0)
        return;
    figures->min = *nodes > 0 ? fmin(figures->min, lowest) : lowest;
    figures->max = *nodes > 0 ? fmax(figures->max, highest) : highest;
    *nodes += weight;
    figures->avg += (mean_of(mean) - figures->avg) * weight / *nodes;
    figures->coverage += weight * mean.weight / (double)(stage->end_bin - stage->first_bin);
}

static int measure_node(struct study *study, const struct rows *rows, double *nodes_counted)
{
    struct diagnosis *diagnosis = study->diagnosis;
    struct node_study *node = &study->nodes[rows->node->index];

    for (size_t i = 0; i < diagnosis->stage_count; i++) {
        struct stage *stage = &diagnosis->stages[i];
        for (size_t curve = 0; curve < diagnosis->curve_count; curve++)
            add_figures(&stage->figures[curve], nodes_counted++, stage, rows->of_curve[curve],
                        node->weight);
        activity_measure(study, rows, stage, &node->stages[i]);
    }
    saturation_measure(study, rows, node);
    return growth_find(study, rows, &node->growth);
}

static void combine_usage(struct study *study, size_t stage)
{
    struct mean pieces[PIECE_COUNT] = {0}, busy = {0}, covered = {0}, busy_cores = {0};
    struct mean queued_in_files = {0};
    struct usage *combined = &study->stages[stage];
    double all_stopped = NAN;

    combined->saturated = combined->crowding = NAN;
    for (size_t i = 0; i < study->job->node_count; i++) {
        const struct node_study *node = &study->nodes[i];
        const struct usage *usage = &node->stages[stage];
        mean_add(&busy_cores,
                 node->node->status == NODE_RAN_NOTHING ? 0 : usage->busy * node->node->cores,
                 node->node->status == NODE_RAN_NOTHING ? 1 : node->weight);
        if (node->unused || node->weight == 0)
            continue;
        for (enum piece piece = 0; piece < PIECE_COUNT; piece++)
            mean_add(&pieces[piece], usage->pieces[piece], node->weight);
        mean_add(&busy, usage->busy, node->weight);
        mean_add(&queued_in_files, usage->queued_in_files, node->weight);
        mean_add(&covered, usage->covered > 0 ? usage->covered : NAN, node->weight);
        all_stopped = fmin(all_stopped, usage->pieces[PIECE_STOPPED]);
        combined->crowding = fmax(combined->crowding, usage->crowding);
        combined->saturated = fmax(combined->saturated, usage->saturated);
    }
    for (enum piece piece = 0; piece < PIECE_COUNT; piece++)
        combined->pieces[piece] = mean_of(pieces[piece]);
    /* The job only stands still while every node does. */
    combined->pieces[PIECE_SLACK] += combined->pieces[PIECE_STOPPED] - all_stopped;
    combined->pieces[PIECE_STOPPED] = all_stopped;
    combined->busy = mean_of(busy);
    combined->queued_in_files = or_zero(mean_of(queued_in_files));
    combined->covered = or_zero(mean_of(covered));
    study->diagnosis->stages[stage].busy_cores =
        mean_of(busy_cores) * (double)study->job->node_count;
}

static void finish_figures(struct study *study, const double *nodes_counted)
{
    struct diagnosis *diagnosis = study->diagnosis;

    for (size_t i = 0; i < diagnosis->stage_count; i++) {
        for (size_t curve = 0; curve < diagnosis->curve_count; curve++) {
            struct figures *figures = &diagnosis->stages[i].figures[curve];
            figures->coverage /= (double)study->expected_nodes;
            if (*nodes_counted++ == 0)
                figures->min = figures->avg = figures->max = NAN;
        }
        combine_usage(study, i);
    }
}

static bool has_samples(const struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->curve_count; i++)
        if (diagnosis->whole.figures[i].coverage > 0)
            return true;
    return false;
}

int staging_find(struct study *study, struct rows *rows, struct error *error)
{
    struct diagnosis *diagnosis = study->diagnosis;
    struct period_votes *votes;
    double *nodes_counted;

    diagnosis->whole.period = (struct period){.length_s = NAN, .duty = NAN};
    if (!has_samples(diagnosis))
        return 0;
    if (cut(study, error) < 0)
        return -1;
    if (!(votes = periods_start(study)) ||
        !(nodes_counted =
              arena_alloc(&study->scratch, diagnosis->stage_count * diagnosis->curve_count,
                          sizeof(*nodes_counted))))
        return error_no_memory(error);
    for (size_t i = 0; i < study->job->node_count; i++) {
        if (study->nodes[i].weight == 0)
            continue;
        if (rows_load(study, rows, study->job->nodes[i], error) < 0)
            return -1;
        if (measure_node(study, rows, nodes_counted) < 0 || periods_add_node(votes, rows) < 0)
            return error_no_memory(error);
    }
    finish_figures(study, nodes_counted);
    return periods_finish(votes) < 0 ? error_no_memory(error) : 0;
}
