/* What Sonde analyses but does not measure itself, so that a digest can say why it is absent. */
#include "collect/source.h"

static const char *counters_open(void *state, struct survey *survey)
{
    (void)state;
    (void)survey;
    return "sonde run does not read hardware counters";
}

const struct source counters_source = {
    .name = "Hardware counters",
    .remedy = "Give sonde digest the job's ClusterCockpit archive, or a table with these columns.",
    .channels = {{.metric = METRIC_FLOPS},
                 {.metric = METRIC_IPC},
                 {.metric = METRIC_MEMORY_BANDWIDTH},
                 {.metric = METRIC_CACHE_MISSES}},
    .channel_count = 4,
    .open = counters_open,
};

static const char *gpu_open(void *state, struct survey *survey)
{
    (void)state;
    (void)survey;
    return "sonde run does not read GPUs";
}

const struct source gpu_source = {
    .name = "GPUs",
    .remedy = "Give sonde digest the job's ClusterCockpit archive, or a table with these columns.",
    .channels = {{.metric = METRIC_GPU_UTIL}, {.metric = METRIC_GPU_MEMORY}},
    .channel_count = 2,
    .open = gpu_open,
};
