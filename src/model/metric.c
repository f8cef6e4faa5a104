#include "model/metric.h"

#include <math.h>
#include <string.h>

#include "model/job.h"

enum metric_id metric_find(const char *name)
{
    enum metric_id id = 0;

    while (id < METRIC_COUNT && strcmp(metric_catalogue[id].name, name) != 0)
        id++;
    return id;
}

double metric_full_scale(enum metric_id id, const struct node *node)
{
    switch (id == METRIC_FOREIGN ? SCALE_NONE : metric_catalogue[id].scale) {
    case SCALE_PERCENT:
    case SCALE_CORE_PERCENT:
        return 100;
    case SCALE_CORES:
        return node->cores;
    case SCALE_MEMORY_LIMIT:
        return fmin(node->memory_limit_bytes, node->memory_total_bytes);
    case SCALE_MEMORY_TOTAL:
        return node->memory_total_bytes;
    case SCALE_PEAK_FLOPS:
        return node->peak_flops;
    case SCALE_PEAK_BANDWIDTH:
        return node->peak_memory_bytes_per_s;
    case SCALE_NET_LINK:
        return node->net_link_bytes_per_s;
    case SCALE_FABRIC_LINK:
        return node->fabric_link_bytes_per_s;
    case SCALE_NONE:
        break;
    }
    return NAN;
}

double metric_highest(enum metric_id id, const struct node *node)
{
    if (id == METRIC_FOREIGN)
        return INFINITY;
    const struct metric *metric = &metric_catalogue[id];
    return metric->highest *
           (metric->scale == SCALE_CORE_PERCENT ? fmax(node->threads_per_core, 1) : 1);
}

double metric_band_upper(enum metric_id id, const struct metric_band *band, const struct node *node)
{
    if (metric_catalogue[id].scale == SCALE_NONE)
        return band->upper;
    double upper = band->upper * metric_full_scale(id, node);
    /* With few cores, a whole core less is no longer "nearly" all of them. */
    return band->less_sockets ? fmax(upper - fmax(node->sockets, 1), 0.75 * upper) : upper;
}

const char *metric_band(enum metric_id id, double value, const struct node *node)
{
    if (id == METRIC_FOREIGN)
        return NULL;
    for (const struct metric_band *band = metric_catalogue[id].bands; band->name; band++)
        if (value <= metric_band_upper(id, band, node))
            return band->name;
    return NULL;
}
