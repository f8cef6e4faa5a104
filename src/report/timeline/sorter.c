#include "report/timeline/sorter.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/scratch.h"
#include "wire/bytes.h"

enum {
    PACKED_ITEM_BYTES = (5 + DETAIL_COUNT) * VARINT_MAX_BYTES, /* at most */
    /* With runs of a million items, merging a billion takes 16 MB. */
    RUN_BUFFER_BYTES = 16384,
    DIGIT_BITS = 11,
    FIRST_ROOM = 1024,
    PREFETCHED_ITEMS = 16,
};

/* An item that waits, packed, for its run to be sorted. */
struct entry {
    uint64_t start; /* in ns, with the sign bit flipped so that it sorts as unsigned */
    uint32_t band, offset;
};

struct run {
    uint64_t offset, end; /* what is unread in the scratch */
    struct item head;
    uint8_t *buffer;
    struct bytes unread; /* in the buffer */
};

struct sorter {
    struct entry *entries, *spare;
    uint32_t entry_count, entry_room, run_items;
    struct buffer packed; /* each item after a byte of its length, and without its start */
    struct scratch spool;
    struct run *runs;
    size_t run_count;
    struct run **heap;
    size_t heap_count;
};

static const uint64_t sign_bit = UINT64_C(1) << 63;

struct sorter *sorter_create(uint32_t run_items)
{
    struct sorter *sorter = calloc(1, sizeof(*sorter));

    if (sorter)
        sorter->run_items = run_items;
    return sorter;
}

static void release_entries(struct sorter *sorter)
{
    free(sorter->entries);
    free(sorter->spare);
    sorter->entries = sorter->spare = NULL;
    buffer_release(&sorter->packed);
}

void sorter_destroy(struct sorter *sorter)
{
    if (!sorter)
        return;
    for (size_t i = 0; i < sorter->run_count; i++)
        free(sorter->runs[i].buffer);
    release_entries(sorter);
    scratch_release(&sorter->spool);
    free(sorter->runs);
    free(sorter->heap);
    free(sorter);
}

/* Bits from 64 on are the band's. */
static size_t digit_of(const struct entry *entry, unsigned bit)
{
    return (bit < 64 ? entry->start >> bit : entry->band >> (bit - 64)) & ((1u << DIGIT_BITS) - 1);
}

static void sort_by_digit(struct sorter *sorter, unsigned bit)
{
    uint32_t places[1 << DIGIT_BITS] = {0}, place = 0;
    struct entry *from = sorter->entries, *to = sorter->spare;

    for (uint32_t i = 0; i < sorter->entry_count; i++)
        places[digit_of(&from[i], bit)]++;
    for (size_t digit = 0; digit < ARRAY_LENGTH(places); digit++) {
        uint32_t count = places[digit];
        places[digit] = place;
        place += count;
    }
    for (uint32_t i = 0; i < sorter->entry_count; i++)
        to[places[digit_of(&from[i], bit)]++] = from[i];
    sorter->entries = to;
    sorter->spare = from;
}

/* A radix sort, of only those digits that differ. */
static void sort_entries(struct sorter *sorter)
{
    struct entry differing = {0};

    for (uint32_t i = 1; i < sorter->entry_count; i++) {
        differing.start |= sorter->entries[i].start ^ sorter->entries[0].start;
        differing.band |= sorter->entries[i].band ^ sorter->entries[0].band;
    }
    for (unsigned bit = 0; bit < 96; bit = bit < 64 ? MIN(bit + DIGIT_BITS, 64) : bit + DIGIT_BITS)
        if (digit_of(&differing, bit))
            sort_by_digit(sorter, bit);
}

static int write_run(struct sorter *sorter, struct error *error)
{
    struct run *run = ARRAY_APPEND(sorter->runs, sorter->run_count);
    uint8_t chunk[RUN_BUFFER_BYTES], *next = chunk;
    uint64_t previous = sign_bit;

    if (!run)
        return error_no_memory(error);
    sort_entries(sorter);
    run->offset = scratch_length(&sorter->spool);
    for (uint32_t i = 0; i < sorter->entry_count; i++) {
        const struct entry *entry = &sorter->entries[i];
        const uint8_t *packed = (const uint8_t *)sorter->packed.data + entry->offset;
        if (i + PREFETCHED_ITEMS < sorter->entry_count)
            __builtin_prefetch(sorter->packed.data + entry[PREFETCHED_ITEMS].offset);
        next = mempcpy(varint_write(next, zigzag(entry->start - previous)), packed + 1, *packed);
        previous = entry->start;
        if (i + 1 < sorter->entry_count && next + PACKED_ITEM_BYTES < chunk + sizeof(chunk))
            continue;
        if (scratch_append(&sorter->spool, chunk, (size_t)(next - chunk), error) < 0)
            return -1;
        next = chunk;
    }
    run->end = scratch_length(&sorter->spool);
    sorter->entry_count = 0;
    buffer_clear(&sorter->packed);
    return 0;
}

static int grow(struct sorter *sorter)
{
    uint32_t room = MIN(MAX(2 * sorter->entry_room, FIRST_ROOM), sorter->run_items);
    struct entry *entries = reallocarray(sorter->entries, room, sizeof(*entries));

    if (!entries)
        return -1;
    sorter->entries = entries;
    free(sorter->spare);
    if (!(sorter->spare = reallocarray(NULL, room, sizeof(*sorter->spare))))
        return -1;
    sorter->entry_room = room;
    return 0;
}

int sorter_add(struct sorter *sorter, const struct item *item, struct error *error)
{
    if (sorter->entry_count == sorter->run_items && write_run(sorter, error) < 0)
        return -1;

    uint8_t *packed = (uint8_t *)buffer_reserve(&sorter->packed, PACKED_ITEM_BYTES);
    if (!packed || (sorter->entry_count == sorter->entry_room && grow(sorter) < 0))
        return error_no_memory(error);
    uint8_t *next = varint_write(packed + 1, zigzag((uint64_t)(item->end_ns - item->start_ns)));
    next = varint_write(next, item->lane);
    next = varint_write(next, item->category);
    next = varint_write(next, (uint64_t)item->depth << 2 | item->type);
    for (size_t i = 0; i < DETAIL_COUNT; i++)
        next = varint_write(next, (uint64_t)item->details[i]);
    *packed = (uint8_t)(next - packed - 1);
    sorter->entries[sorter->entry_count++] =
        (struct entry){(uint64_t)item->start_ns ^ sign_bit, item->lane / BAND_LANES,
                       (uint32_t)sorter->packed.length};
    sorter->packed.length += (size_t)(next - packed);
    return 0;
}

/* Gives whether the run had another item, or -1. */
static int advance(struct sorter *sorter, struct run *run, struct error *error)
{
    struct bytes *in = &run->unread;
    struct item *item = &run->head;

    if (in->length < PACKED_ITEM_BYTES && run->offset < run->end) {
        size_t bytes = MIN(RUN_BUFFER_BYTES - in->length, run->end - run->offset);
        memmove(run->buffer, in->data, in->length);
        if (scratch_read(&sorter->spool, run->offset, run->buffer + in->length, bytes, error) < 0)
            return -1;
        run->offset += bytes;
        *in = (struct bytes){.data = run->buffer, .length = in->length + bytes};
    }
    if (!in->length)
        return 0;
    item->start_ns += bytes_take_signed(in);
    item->end_ns = item->start_ns + bytes_take_signed(in);
    item->lane = (uint32_t)bytes_take_varint(in);
    item->category = (uint32_t)bytes_take_varint(in);
    uint64_t depth_and_type = bytes_take_varint(in);
    item->depth = (uint32_t)(depth_and_type >> 2);
    item->type = (enum item_type)(depth_and_type & 3);
    for (size_t i = 0; i < DETAIL_COUNT; i++)
        item->details[i] = (int64_t)bytes_take_varint(in);
    return 1;
}

static bool comes_before(const struct run *first, const struct run *second)
{
    uint32_t band = first->head.lane / BAND_LANES, other = second->head.lane / BAND_LANES;

    return band != other ? band < other : first->head.start_ns < second->head.start_ns;
}

static void sift_down(struct sorter *sorter, size_t hole)
{
    struct run **heap = sorter->heap, *run = heap[hole];

    for (size_t child = 2 * hole + 1; child < sorter->heap_count; child = 2 * hole + 1) {
        child += child + 1 < sorter->heap_count && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], run))
            break;
        heap[hole] = heap[child];
        hole = child;
    }
    heap[hole] = run;
}

int sorter_finish(struct sorter *sorter, struct error *error)
{
    if (sorter->entry_count && write_run(sorter, error) < 0)
        return -1;
    release_entries(sorter);
    if (!(sorter->heap = calloc(sorter->run_count + 1, sizeof(*sorter->heap))))
        return error_no_memory(error);
    for (size_t i = 0; i < sorter->run_count; i++) {
        struct run *run = sorter->heap[sorter->heap_count++] = &sorter->runs[i];
        if (!(run->unread.data = run->buffer = malloc(RUN_BUFFER_BYTES)))
            return error_no_memory(error);
        if (advance(sorter, run, error) < 0)
            return -1;
    }
    for (size_t i = sorter->heap_count / 2; i-- > 0;)
        sift_down(sorter, i);
    return 0;
}

int sorter_take(struct sorter *sorter, uint32_t band, struct item *item, struct error *error)
{
    if (!sorter->heap_count || sorter->heap[0]->head.lane / BAND_LANES != band)
        return 0;
    *item = sorter->heap[0]->head;

    int status = advance(sorter, sorter->heap[0], error);
    if (status == 0)
        sorter->heap[0] = sorter->heap[--sorter->heap_count];
    sift_down(sorter, 0);
    return status < 0 ? -1 : 1;
}
