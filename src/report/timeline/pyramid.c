/* Each band of lanes has a binary tree over time. A stretch with few enough items is a leaf, and
 * any other is a mix of its two halves. So the tree is deep only where the trace is dense. */
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "report/timeline/leaf.h"
#include "report/timeline/sorter.h"

enum {
    MOST_LEVELS = 64,
    /* One more than a leaf takes shows that a stretch is none. The rest saves on moving them. */
    WINDOW_ITEMS = 4 * LEAF_ITEMS,
};

struct pyramid {
    struct sheet *sheet;
    struct error *error;
    struct leaf_maker *maker;
    uint32_t band, lane_count;
    struct mix *mixes[MOST_LEVELS]; /* of the tile in hand at each level */
    struct buffer encoded;
    size_t first, end; /* the band's next items in the window */
    struct item window[WINDOW_ITEMS];
};

/* Gives how many of the next items start before that time, up to LEAF_ITEMS + 1, or -1. */
static ssize_t look_ahead(struct pyramid *pyramid, int64_t end_ns)
{
    if (pyramid->first + LEAF_ITEMS >= WINDOW_ITEMS) {
        pyramid->end -= pyramid->first;
        memmove(pyramid->window, pyramid->window + pyramid->first,
                pyramid->end * sizeof(*pyramid->window));
        pyramid->first = 0;
    }
    while (pyramid->end <= pyramid->first + LEAF_ITEMS) {
        int status = sorter_take(pyramid->sheet->sorter, pyramid->band,
                                 &pyramid->window[pyramid->end], pyramid->error);
        if (status < 0)
            return -1;
        if (status == 0)
            break;
        pyramid->end++;
    }

    size_t low = pyramid->first, high = pyramid->end;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (pyramid->window[middle].start_ns < end_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return (ssize_t)(low - pyramid->first);
}

static int store(struct pyramid *pyramid, size_t index, enum tile_type type)
{
    struct sheet *sheet = pyramid->sheet;
    struct tile *tile = &sheet->tiles[index];

    if (pyramid->encoded.failed)
        return error_no_memory(pyramid->error);
    tile->type = (char)(pyramid->encoded.length ? type : TILE_EMPTY);
    tile->offset = scratch_length(&sheet->contents);
    tile->bytes = (uint32_t)pyramid->encoded.length;

    int status = scratch_append(&sheet->contents, buffer_text(&pyramid->encoded), tile->bytes,
                                pyramid->error);
    buffer_clear(&pyramid->encoded);
    return status;
}

static int build_leaf(struct pyramid *pyramid, struct leaf *leaf, struct mix *mix)
{
    int64_t end_ns = leaf->start_ns + (INT64_C(1) << leaf->shift);
    ssize_t surplus;

    leaf->items = pyramid->window + pyramid->first;
    if (leaf_make(pyramid->maker, leaf, mix, &pyramid->encoded, pyramid->error) < 0)
        return -1;
    pyramid->first += leaf->item_count;
    /* Only where the shortest tile, of 128 ns, has more than a leaf takes. */
    while ((surplus = look_ahead(pyramid, end_ns)) > 0) {
        pyramid->sheet->left_out += surplus;
        pyramid->first += (size_t)surplus;
    }
    mix_settle(mix);
    return surplus < 0 ? -1 : 0;
}

/* Leaves the tile's summary in its level's mix. */
static int build(struct pyramid *pyramid, unsigned level, int64_t start_ns)
{
    struct sheet *sheet = pyramid->sheet;
    size_t index = sheet->tile_count;
    unsigned shift = sheet->root_shift - level;
    ssize_t count = look_ahead(pyramid, start_ns + (INT64_C(1) << shift));

    if (count < 0)
        return -1;
    if (!pyramid->mixes[level])
        pyramid->mixes[level] = calloc(1, sizeof(struct mix));
    struct mix *mix = pyramid->mixes[level];
    if (!mix || !ARRAY_APPEND(sheet->tiles, sheet->tile_count))
        return error_no_memory(pyramid->error);
    sheet->tiles[index].level = (uint8_t)level;
    mix_clear(mix, pyramid->lane_count);

    if (count <= LEAF_ITEMS || shift == CELL_SHIFT) {
        struct leaf leaf = {start_ns, shift, NULL, MIN((size_t)count, LEAF_ITEMS)};
        return build_leaf(pyramid, &leaf, mix) < 0 ? -1 : store(pyramid, index, TILE_EVENTS);
    }
    for (int half = 0; half < 2; half++) {
        sheet->tiles[index].second_half = (uint32_t)sheet->tile_count;
        if (build(pyramid, level + 1, start_ns + ((int64_t)half << (shift - 1))) < 0)
            return -1;
        mix_add_half(mix, pyramid->mixes[level + 1], half);
    }
    mix_settle(mix);
    mix_encode(mix, start_ns - sheet->first_ns, &pyramid->encoded);
    return store(pyramid, index, TILE_MIX);
}

int sheet_build_tiles(struct sheet *sheet, struct error *error)
{
    struct pyramid *pyramid = calloc(1, sizeof(*pyramid));

    if (!pyramid)
        return error_no_memory(error);
    pyramid->sheet = sheet;
    pyramid->error = error;
    pyramid->maker = leaf_maker_create(sheet);
    for (sheet->root_shift = CELL_SHIFT; (sheet->last_ns - sheet->first_ns) >> sheet->root_shift;)
        sheet->root_shift++;

    int status = pyramid->maker ? 0 : error_no_memory(error);
    for (size_t lane = 0; status == 0 && lane < sheet->lane_count; lane += BAND_LANES) {
        pyramid->band = (uint32_t)(lane / BAND_LANES);
        pyramid->lane_count = (uint32_t)MIN(sheet->lane_count - lane, BAND_LANES);
        status = build(pyramid, 0, sheet->first_ns);
    }
    for (size_t i = 0; i < MOST_LEVELS && pyramid->mixes[i]; i++) {
        mix_clear(pyramid->mixes[i], 0);
        free(pyramid->mixes[i]);
    }
    leaf_maker_destroy(pyramid->maker);
    buffer_release(&pyramid->encoded);
    free(pyramid);
    return status;
}
