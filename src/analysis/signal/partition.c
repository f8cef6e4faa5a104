#include "analysis/signal/partition.h"

#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

/* A candidate boundary, and the best partition of everything before it. */
struct node {
    size_t position;
    size_t previous;
    double score;
    bool pruned;
};

static double explained(const struct raster *raster, size_t begin, size_t end, double ramp_penalty)
{
    double sum = 0;
    for (size_t c = 0; c < raster->lane_count; c++)
        sum += lane_explained(&raster->lanes[c], begin, end, 1, ramp_penalty);
    return sum;
}

size_t partition_best_cut(const struct raster *raster, size_t begin, size_t end, double *gain)
{
    double ramp_penalty = raster_ramp_penalty(raster);
    double most = -INFINITY;
    size_t best = begin + raster->shortest;
    for (size_t cut = best; cut + raster->shortest <= end; cut++) {
        double both =
            explained(raster, begin, cut, ramp_penalty) + explained(raster, cut, end, ramp_penalty);
        if (both > most) {
            most = both;
            best = cut;
        }
    }
    *gain = most - explained(raster, begin, end, ramp_penalty);
    return best;
}

/* Seeded intervals (Kovacs and others, 2023): lengths halve, and neighbours overlap by half, so
 * that every change is alone in one of them. */
static void mark_candidates(const struct raster *raster, bool *is_candidate)
{
    double least_gain = raster_penalty(raster) / 4;
    for (size_t width = raster->length; width >= 2 * raster->shortest; width /= 2) {
        size_t steps = 2 * ((raster->length + width - 1) / width) - 2;
        for (size_t step = 0; step <= steps; step++) {
            size_t begin = steps ? step * (raster->length - width) / steps : 0;
            double gain = 0;
            size_t cut = partition_best_cut(raster, begin, begin + width, &gain);
            is_candidate[cut] = is_candidate[cut] || gain > least_gain;
        }
    }
    is_candidate[raster->length] = true;
}

/* One step of pruned dynamic programming (Killick and others, 2012). */
static void link_node(const struct raster *raster, struct node *nodes, size_t last, double *scores)
{
    double penalty = raster_penalty(raster), ramp_penalty = raster_ramp_penalty(raster);
    struct node *node = &nodes[last];
    node->score = -INFINITY;
    for (size_t k = 0; k < last; k++) {
        scores[k] = INFINITY;
        if (nodes[k].pruned || node->position - nodes[k].position < raster->shortest)
            continue;
        scores[k] =
            nodes[k].score + explained(raster, nodes[k].position, node->position, ramp_penalty);
        if (scores[k] - penalty > node->score) {
            node->score = scores[k] - penalty;
            node->previous = k;
        }
    }
    for (size_t k = 0; k < last; k++)
        nodes[k].pruned = nodes[k].pruned || scores[k] < node->score - penalty;
}

int partition_find(const struct raster *raster, struct cuts *cuts)
{
    bool *is_candidate = calloc(raster->length + 1, sizeof *is_candidate);
    struct node *nodes = calloc(raster->length + 1, sizeof *nodes);
    double *scores = calloc(raster->length + 1, sizeof *scores);
    int result = -1;
    if (is_candidate && nodes && scores) {
        mark_candidates(raster, is_candidate);
        size_t last = 0;
        for (size_t position = 1; position <= raster->length; position++) {
            if (is_candidate[position]) {
                nodes[++last].position = position;
                link_node(raster, nodes, last, scores);
            }
        }
        cuts->count = 0;
        for (size_t k = last; k > 0; k = nodes[k].previous)
            cuts_insert(cuts, nodes[k].position);
        cuts_insert(cuts, 0);
        result = 0;
    }
    free(is_candidate);
    free(nodes);
    free(scores);
    return result;
}
