/* The summary of a tile: what each lane did in each of some even cells, and in all. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "report/timeline/item.h"

enum {
    CELL_SHIFT = 7,
    TILE_CELLS = 1 << CELL_SHIFT,
    /* A pixel cannot show more. With more, the smallest share goes to its neighbour in size. */
    CELL_KINDS = 8,
    BUNDLE_CELLS = 32, /* the messages sent in this many cells can share an arrow */
};

struct cell {
    uint32_t count;
    uint32_t instant; /* the kind of one that lies in it, or 0 */
    uint32_t kinds[CELL_KINDS];
    float shares[CELL_KINDS]; /* of the cell's length, outside the spans nested in them */
};

/* For kind 0: the messages that the lane sent, and their bytes. */
struct total {
    uint32_t lane, kind; /* the former counts within the band */
    int64_t count, amount;
};

struct bundle {
    uint32_t slot, from, to; /* the lanes are those of the busiest pair in it */
    int64_t count, heaviest;
    double bytes, send_ns, flight_ns; /* sums; the sending counts from `sheet.first_ns` */
};

struct mix {
    uint32_t lane_count;
    struct total *totals;
    size_t total_count;
    struct bundle *bundles;
    size_t bundle_count;
    unsigned lane_shift; /* bundles join neighbouring lanes, 2 to this power of them */
    bool failed;
    struct cell cells[BAND_LANES][TILE_CELLS];
};

void mix_clear(struct mix *mix, uint32_t lane_count);
void cell_add(struct cell *cell, uint32_t kind, float share);
void mix_add_total(struct mix *mix, struct total total);
void mix_add_bundle(struct mix *mix, struct bundle bundle);
/* Joins the totals and the bundles that belong together, once all are added. */
void mix_settle(struct mix *mix);
/* Adds a mix to the first or second half of one that is twice as long. */
void mix_add_half(struct mix *whole, const struct mix *half, bool is_second);
/* `start_ns` counts as the bundles' times do. */
void mix_encode(const struct mix *mix, int64_t start_ns, struct buffer *out);
