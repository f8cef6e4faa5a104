/* The node's traffic to and from swap. */
#include <math.h>

#include "collect/scan.h"
#include "collect/source.h"

struct paging {
    struct kept_file file;
    double swapped_bytes;
};

static void update(struct paging *paging, struct survey *survey)
{
    const char *text = root_read(&survey->root, &paging->file, "proc/vmstat");

    survey->node_huge_faults = scan_value(text, "thp_fault_alloc ");
    paging->swapped_bytes =
        (number_or_nan(scan_value(text, "pswpin ")) + number_or_nan(scan_value(text, "pswpout "))) *
        (double)survey->root.page_bytes;
}

static const char *paging_open(void *state, struct survey *survey)
{
    struct paging *paging = state;

    update(paging, survey);
    return isnan(paging->swapped_bytes) ? "/proc/vmstat does not count swapping" : NULL;
}

static void paging_read(void *state, struct survey *survey, double *values)
{
    struct paging *paging = state;

    /* The file is costly, and without swap only a job's memory needs anything from it. */
    if (survey->has_job || !survey->node_lacks_swap)
        update(paging, survey);
    values[0] = paging->swapped_bytes;
}

static void paging_close(void *state, struct survey *survey)
{
    struct paging *paging = state;

    root_release(&survey->root, &paging->file);
}

const struct source paging_source = {
    .name = "Swapping",
    .remedy = "Mount /proc without subset=pid, on a kernel built with CONFIG_VM_EVENT_COUNTERS.",
    .channels = {{METRIC_SWAP_TRAFFIC, SERIES_NODE, SERIES_COUNTER, .quantum = 4096}},
    .channel_count = 1,
    .state_bytes = sizeof(struct paging),
    .open = paging_open,
    .read = paging_read,
    .close = paging_close,
};
