/* The anonymous and shared memory of a tree of processes, with each page counted once.
 *
 * Resident sizes are cheap to read, but count a page in every process that maps it. smaps_rollup
 * tells them apart, but walks all pages while it holds the lock on the address space. So it is read
 * only for processes that may share much, and only as often as a small budget allows. */
#pragma once

#include "collect/tree.h"

struct footprint {
    double anonymous_budget_s, shared_budget_s;

    /* The last measurement of shared memory, and the sum of resident sizes that went with it. */
    int64_t shared_bytes, shared_sum_bytes;
    int64_t last_shared_sum_bytes; /* at the last sample */
    int64_t lowest_node_shared_bytes;

    struct family *families; /* room for each sample's sums */
    size_t family_capacity;
};

void footprint_start(struct footprint *footprint);
void footprint_release(struct footprint *footprint);

/* `node_shared_bytes` is all shared memory on the node, or -1. `own_bytes` of it are Sonde's. */
int64_t footprint_measure(struct footprint *footprint, const struct tree *tree, double interval_s,
                          int64_t node_shared_bytes, int64_t own_bytes);
