/* The node's traffic to and from swap. */
#include <math.h>

#include "collect/scan.h"
#include "collect/source.h"

static double read_swapped_bytes(struct kept_file *file, struct survey *survey)
{
    const char *text = root_read(&survey->root, file, "proc/vmstat");

    survey->node_huge_faults = scan_value(text, "thp_fault_alloc ");
    return (number_or_nan(scan_value(text, "pswpin ")) +
            number_or_nan(scan_value(text, "pswpout "))) *
           (double)survey->root.page_bytes;
}

static const char *paging_open(void *state, struct survey *survey)
{
    return isnan(read_swapped_bytes(state, survey)) ? "/proc/vmstat does not count swapping" : NULL;
}

static void paging_read(void *state, struct survey *survey, double *values)
{
    values[0] = read_swapped_bytes(state, survey);
}

static void paging_close(void *state, struct survey *survey)
{
    root_release(&survey->root, state);
}

const struct source paging_source = {
    .name = "Swapping",
    .remedy = "Mount /proc without subset=pid, on a kernel built with CONFIG_VM_EVENT_COUNTERS.",
    .channels = {{METRIC_SWAP_TRAFFIC, SERIES_NODE, SERIES_COUNTER, .quantum = 4096}},
    .channel_count = 1,
    .state_bytes = sizeof(struct kept_file),
    .open = paging_open,
    .read = paging_read,
    .close = paging_close,
};
