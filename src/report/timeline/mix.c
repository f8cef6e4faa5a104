#include "report/timeline/mix.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "wire/bytes.h"

enum {
    /* Enough for each lane of a band to have two partners throughout. */
    MOST_BUNDLES = 2 * BAND_LANES * TILE_CELLS / BUNDLE_CELLS,
    /* The byte before each of a cell's kinds. Finer shares would be noise that cannot be packed. */
    SHARE_STEPS = 32,
    IS_INSTANT = 0x40,
    HAS_MORE = 0x80,
    LANE_BYTES = TILE_CELLS * (CELL_KINDS + 1) * (1 + VARINT_MAX_BYTES),
};

void mix_clear(struct mix *mix, uint32_t lane_count)
{
    free(mix->totals);
    free(mix->bundles);
    memset(mix, 0, offsetof(struct mix, cells) + lane_count * sizeof(mix->cells[0]));
    mix->lane_count = lane_count;
}

/* Takes out the smallest share, and gives it to the next smallest. */
static void make_room(struct cell *cell)
{
    uint32_t least = 0, next = 0;

    for (uint32_t i = 1; i < CELL_KINDS; i++)
        least = cell->shares[i] < cell->shares[least] ? i : least;
    float share = cell->shares[least];
    cell->count--;
    for (uint32_t i = least; i < cell->count; i++) {
        cell->kinds[i] = cell->kinds[i + 1];
        cell->shares[i] = cell->shares[i + 1];
    }
    for (uint32_t i = 1; i < cell->count; i++)
        next = cell->shares[i] < cell->shares[next] ? i : next;
    cell->shares[next] += share;
}

/* The kinds stay in order, so that neighbouring cells are alike and pack well. */
void cell_add(struct cell *cell, uint32_t kind, float share)
{
    for (uint32_t i = 0; i < cell->count; i++)
        if (cell->kinds[i] == kind) {
            cell->shares[i] += share;
            return;
        }
    if (cell->count == CELL_KINDS)
        make_room(cell);

    uint32_t place = cell->count++;
    for (; place && cell->kinds[place - 1] > kind; place--) {
        cell->kinds[place] = cell->kinds[place - 1];
        cell->shares[place] = cell->shares[place - 1];
    }
    cell->kinds[place] = kind;
    cell->shares[place] = share;
}

void mix_add_total(struct mix *mix, struct total total)
{
    if (ARRAY_APPEND(mix->totals, mix->total_count))
        mix->totals[mix->total_count - 1] = total;
    else
        mix->failed = true;
}

void mix_add_bundle(struct mix *mix, struct bundle bundle)
{
    if (ARRAY_APPEND(mix->bundles, mix->bundle_count))
        mix->bundles[mix->bundle_count - 1] = bundle;
    else
        mix->failed = true;
}

static int compare_totals(const void *left, const void *right)
{
    const struct total *first = left, *second = right;

    return first->lane != second->lane
               ? (first->lane > second->lane) - (first->lane < second->lane)
               : (first->kind > second->kind) - (first->kind < second->kind);
}

static void join_totals(struct mix *mix)
{
    size_t kept = 0;

    qsort(mix->totals, mix->total_count, sizeof(*mix->totals), compare_totals);
    for (size_t i = 1; i < mix->total_count; i++) {
        struct total *last = &mix->totals[kept], *next = &mix->totals[i];
        if (compare_totals(last, next) == 0) {
            last->count = sum_capped(last->count, next->count);
            last->amount = sum_capped(last->amount, next->amount);
        } else {
            mix->totals[++kept] = *next;
        }
    }
    mix->total_count = kept + 1;
}

static uint64_t bundle_key(const struct bundle *bundle, unsigned shift)
{
    return (uint64_t)bundle->slot << 56 | (uint64_t)(bundle->from >> shift) << 28 |
           bundle->to >> shift;
}

static int compare_bundles(const void *left, const void *right, void *shift)
{
    uint64_t first = bundle_key(left, *(unsigned *)shift);
    uint64_t second = bundle_key(right, *(unsigned *)shift);

    return (first > second) - (first < second);
}

static void join_bundles(struct mix *mix)
{
    size_t kept = 0;

    qsort_r(mix->bundles, mix->bundle_count, sizeof(*mix->bundles), compare_bundles,
            &mix->lane_shift);
    for (size_t i = 1; i < mix->bundle_count; i++) {
        struct bundle *last = &mix->bundles[kept], *next = &mix->bundles[i];
        if (compare_bundles(last, next, &mix->lane_shift) != 0) {
            mix->bundles[++kept] = *next;
            continue;
        }
        if (last->from == next->from && last->to == next->to) {
            last->heaviest += next->heaviest;
        } else if (next->heaviest > last->heaviest) {
            last->from = next->from;
            last->to = next->to;
            last->heaviest = next->heaviest;
        }
        last->count += next->count;
        last->bytes += next->bytes;
        last->send_ns += next->send_ns;
        last->flight_ns += next->flight_ns;
    }
    mix->bundle_count = kept + 1;
}

void mix_settle(struct mix *mix)
{
    if (mix->total_count)
        join_totals(mix);
    if (mix->bundle_count)
        join_bundles(mix);
    while (mix->bundle_count > MOST_BUNDLES) {
        mix->lane_shift++;
        join_bundles(mix);
    }
}

void mix_add_half(struct mix *whole, const struct mix *half, bool is_second)
{
    for (uint32_t lane = 0; lane < half->lane_count; lane++)
        for (size_t i = 0; i < TILE_CELLS; i++) {
            const struct cell *from = &half->cells[lane][i];
            struct cell *to = &whole->cells[lane][(is_second ? TILE_CELLS + i : i) / 2];
            for (uint32_t k = 0; k < from->count; k++)
                cell_add(to, from->kinds[k], from->shares[k] / 2);
            if (from->instant)
                to->instant = from->instant;
        }
    for (size_t i = 0; i < half->total_count; i++)
        mix_add_total(whole, half->totals[i]);
    for (size_t i = 0; i < half->bundle_count; i++) {
        struct bundle bundle = half->bundles[i];
        bundle.slot = ((is_second ? TILE_CELLS / BUNDLE_CELLS : 0u) + bundle.slot) / 2;
        mix_add_bundle(whole, bundle);
    }
    whole->lane_shift = MAX(whole->lane_shift, half->lane_shift);
    whole->failed |= half->failed;
}

/* The running sum is what is rounded, so that a full cell stays full. Nothing rounds to zero. */
static uint8_t *encode_cell(const struct cell *cell, uint8_t *out)
{
    float sum = 0;
    int given = 0;

    for (uint32_t i = 0; i < cell->count; i++) {
        sum += cell->shares[i];
        int steps = MIN(MAX((int)(sum * SHARE_STEPS + 0.5f) - given, 1), SHARE_STEPS);
        given += steps;
        *out++ = (uint8_t)(steps | (i + 1 < cell->count || cell->instant ? HAS_MORE : 0));
        out = varint_write(out, cell->kinds[i]);
    }
    if (cell->instant) {
        *out++ = IS_INSTANT;
        out = varint_write(out, cell->instant);
    } else if (!cell->count) {
        *out++ = 0;
    }
    return out;
}

static void encode_bundles(const struct mix *mix, int64_t start_ns, struct buffer *out)
{
    bytes_put_varint(out, mix->lane_shift);
    for (size_t i = 0; i < mix->bundle_count; i++) {
        const struct bundle *bundle = &mix->bundles[i];
        bytes_put_varint(out, bundle->from % BAND_LANES);
        bytes_put_signed(out, (int64_t)bundle->to - bundle->from);
        bytes_put_varint(out, (uint64_t)bundle->count);
        bytes_put_varint(out, (uint64_t)fmin(bundle->bytes, 0x1p62));
        bytes_put_signed(out, llround(bundle->send_ns / (double)bundle->count) - start_ns);
        bytes_put_signed(out, llround(bundle->flight_ns / (double)bundle->count));
    }
}

void mix_encode(const struct mix *mix, int64_t start_ns, struct buffer *out)
{
    struct buffer section = {0};
    size_t total = 0;

    for (uint32_t lane = 0; lane < mix->lane_count; lane++) {
        uint8_t cells[LANE_BYTES], *end = cells;
        for (size_t i = 0; i < TILE_CELLS; i++)
            end = encode_cell(&mix->cells[lane][i], end);
        bytes_put_counted(out, (struct bytes){.data = cells, .length = (size_t)(end - cells)});

        buffer_clear(&section);
        for (; total < mix->total_count && mix->totals[total].lane == lane; total++) {
            bytes_put_varint(&section, mix->totals[total].kind);
            bytes_put_varint(&section, (uint64_t)mix->totals[total].count);
            bytes_put_varint(&section, (uint64_t)mix->totals[total].amount);
        }
        bytes_put_counted(out, bytes_of(&section));
    }
    encode_bundles(mix, start_ns, out);
    out->failed |= section.failed || mix->failed;
    buffer_release(&section);
}
