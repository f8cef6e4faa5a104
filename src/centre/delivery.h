/* Agents' batches on their way into the store: checked whole first, so that none is half taken. */
#pragma once

#include "centre/centre.h"
#include "wire/batch.h"

/* A zeroed one is empty. It points into the batches. */
struct delivery {
    struct delivered *items;
    size_t item_count;
    size_t samples;
};

/* A failure is the batches' fault. */
int delivery_check(struct centre *centre, struct bytes batches, struct delivery *delivery,
                   struct error *error);
/* Puts the rows and marks the tasks. `heard_unix_s` is NaN for batches that lay in a spool. */
int delivery_put(struct centre *centre, const struct delivery *delivery, double heard_unix_s,
                 struct error *error);
void delivery_release(struct delivery *delivery);
