/* Sorts any number of items by band and then by start, in bounded memory. All are added before the
 * first is taken. */
#pragma once

#include "base/error.h"
#include "report/timeline/item.h"

/* `run_items` are sorted at a time. NULL without memory. */
struct sorter *sorter_create(uint32_t run_items);
void sorter_destroy(struct sorter *sorter);

int sorter_add(struct sorter *sorter, const struct item *item, struct error *error);
int sorter_finish(struct sorter *sorter, struct error *error);
/* Gives 1 and the next item, or 0 if none is left in that band, or -1. */
int sorter_take(struct sorter *sorter, uint32_t band, struct item *item, struct error *error);
