/* The memory that the node has, and has left. */
#include "collect/scan.h"
#include "collect/source.h"

struct node_memory {
    struct kept_file file;
    int64_t total_bytes;
};

static const char *node_memory_open(void *state, struct survey *survey)
{
    struct node_memory *memory = state;
    const char *text = root_read(&survey->root, &memory->file, "proc/meminfo");

    survey->node_total_bytes = memory->total_bytes = scan_value(text, "MemTotal:");
    return memory->total_bytes < 0 ? "/proc/meminfo cannot be read" : NULL;
}

static void node_memory_read(void *state, struct survey *survey, double *values)
{
    struct node_memory *memory = state;
    const char *text = root_read(&survey->root, &memory->file, "proc/meminfo");

    survey->node_shared_bytes = scan_value(text, "Shmem:");
    survey->node_lacks_swap = scan_value(text, "SwapTotal:") == 0;
    survey->node_anonymous_bytes = scan_value(text, "AnonPages:");
    survey->node_available_bytes = scan_value(text, "MemAvailable:");
    values[0] = number_or_nan(survey->node_available_bytes);
}

static int node_memory_describe(const void *state, const struct survey *survey, struct job *job,
                                struct node *node)
{
    const struct node_memory *memory = state;

    (void)survey;
    (void)job;
    node->memory_total_bytes = (double)memory->total_bytes;
    return 0;
}

static void node_memory_close(void *state, struct survey *survey)
{
    struct node_memory *memory = state;

    root_release(&survey->root, &memory->file);
}

const struct source node_memory_source = {
    .name = "Node memory",
    .remedy = "Mount /proc without subset=pid.",
    .channels = {{METRIC_MEMORY_FREE, SERIES_NODE, SERIES_TRAILING, .quantum = 65536}},
    .channel_count = 1,
    .state_bytes = sizeof(struct node_memory),
    .open = node_memory_open,
    .read = node_memory_read,
    .describe = node_memory_describe,
    .close = node_memory_close,
};
