#include "formats/bounds.h"

#include <string.h>

#include "model/job.h"

struct node *bounded_node(struct job *job, const char *name, struct error *error)
{
    struct node *node = NULL;

    if (strlen(name) > MAX_NAME_BYTES)
        error_format(error, "a node's name is over the limit of %d bytes", MAX_NAME_BYTES);
    else if (!(node = job_node(job, name)))
        error_format(error, "out of memory");
    else if (job->node_count > MAX_NODES)
        error_format(error, "more than the limit of %d nodes", MAX_NODES);
    else
        return node;
    return NULL;
}

struct series *bounded_series(struct job *job, struct node *node, const char *name,
                              const char *device, struct error *error)
{
    struct series *series = NULL;

    if (strlen(name) > MAX_METRIC_NAME_BYTES)
        error_format(error, "the name of the metric '%.40s...' is over the limit of %d bytes", name,
                     MAX_METRIC_NAME_BYTES);
    else if (device && strlen(device) > MAX_DEVICE_BYTES)
        error_format(error, "the name of the device '%.40s...' is over the limit of %d bytes",
                     device, MAX_DEVICE_BYTES);
    else if (!(series = job_series(job, node, name, device)))
        error_format(error, "out of memory");
    else if (node->series_count > MAX_NODE_SERIES)
        error_format(error, "node %.60s has more than the limit of %d series", node->name,
                     MAX_NODE_SERIES);
    else
        return series;
    return NULL;
}
