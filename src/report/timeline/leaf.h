/* Makes the tiles of single events. Those of a band must be made in order of time, since the spans
 * that are open at the end of one go on in the next. */
#pragma once

#include "report/timeline/mix.h"
#include "report/timeline/sheet.h"

enum {
    /* As many as a mix has cells, so that either costs the same to draw. */
    LEAF_ITEMS = BAND_LANES * TILE_CELLS
};

struct leaf {
    int64_t start_ns;
    unsigned shift;           /* it lasts 2 to this power */
    const struct item *items; /* those that start in it, in that order */
    size_t item_count;
};

/* NULL without memory. */
struct leaf_maker *leaf_maker_create(struct sheet *sheet);
void leaf_maker_destroy(struct leaf_maker *maker);

/* Fills `mix`, which comes cleared, and `out`, which stays empty if there is nothing to draw. */
int leaf_make(struct leaf_maker *maker, const struct leaf *leaf, struct mix *mix,
              struct buffer *out, struct error *error);
