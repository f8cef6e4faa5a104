#include "analysis/selection.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"

/* Reading this many samples twice takes about two seconds. */
static const double MAX_SAMPLES = 20e6;
enum {
    MIN_SPREAD = 32,
    EXTREMES = 8
};

struct ranked_node {
    double value; /* first, for compare_doubles() */
    size_t index;
};

/* NaN if a series has no summary. */
static double count_samples(const struct job *job)
{
    double samples = 0;

    for (size_t i = 0; i < job->node_count; i++)
        for (size_t j = 0; j < job->nodes[i]->series_count; j++)
            samples += job->nodes[i]->series[j]->has_summary
                           ? (double)job->nodes[i]->series[j]->summary.samples
                           : NAN;
    return samples;
}

static void rank_nodes(const struct job *job, enum metric_id metric, struct ranked_node *ranked,
                       size_t *count)
{
    *count = 0;
    for (size_t i = 0; i < job->node_count; i++) {
        const struct series *series =
            node_series(job->nodes[i], metric_catalogue[metric].name, NULL);
        if (series && series->summary.samples)
            ranked[(*count)++] =
                (struct ranked_node){series->summary.integral / series->summary.covered_s, i};
    }
    qsort(ranked, *count, sizeof(*ranked), compare_doubles);
}

/* The nodes with the least and the most of a metric stand for themselves. The others are cut into
 * bands of like CPU use, and one node stands for each band. */
int selection_choose(struct study *study)
{
    static const enum metric_id telling[] = {METRIC_MEMORY_USED, METRIC_LOAD, METRIC_IO_WRITE,
                                             METRIC_CPU_USER};
    const struct job *job = study->job;
    double affordable =
        fmax(MAX_SAMPLES / count_samples(job) * (double)job->node_count, MIN_SPREAD);
    bool all = isnan(count_samples(job)) || affordable >= (double)job->node_count / 2;
    struct ranked_node *ranked = arena_alloc(&study->scratch, job->node_count, sizeof(*ranked));
    size_t count = 0, others = 0;

    if (!ranked ||
        !(study->nodes = arena_alloc(&study->scratch, job->node_count, sizeof(*study->nodes))))
        return -1;
    for (size_t i = 0; !all && i < ARRAY_LENGTH(telling); i++) {
        rank_nodes(job, telling[i], ranked, &count);
        for (size_t j = 0; j < EXTREMES && j < count; j++)
            study->nodes[ranked[j].index].weight =
                study->nodes[ranked[count - 1 - j].index].weight = 1;
    }
    for (size_t i = 0; i < count; i++)
        if (study->nodes[ranked[i].index].weight == 0)
            ranked[others++] = ranked[i];
    for (size_t band = 0, bands = (size_t)fmin(affordable, (double)others); band < bands; band++) {
        size_t first = band * others / bands, end = (band + 1) * others / bands;
        study->nodes[ranked[(first + end) / 2].index].weight = (double)(end - first);
    }
    for (size_t i = 0; i < job->node_count; i++) {
        study->nodes[i].node = job->nodes[i];
        if (!count)
            study->nodes[i].weight = 1;
        study->read_nodes += study->nodes[i].weight > 0;
    }
    return 0;
}
