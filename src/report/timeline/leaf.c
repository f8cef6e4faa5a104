#include "report/timeline/leaf.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "wire/bytes.h"

enum {
    MOST_OPEN = 256,
    /* Nested kinds take up to 1 MB of the page. Further ones have no parent. */
    MOST_KINDS = 32768,
    RECENT_TEXTS = 512,
};

enum section {
    SECTION_SPANS,
    SECTION_DETAILS,
    SECTION_MESSAGES,
    SECTION_COUNT
};

struct open_span {
    struct item item;
    uint32_t kind;
};

/* In order of their start. Time goes to the last one that has not ended. */
struct stack {
    size_t count;
    struct open_span spans[MOST_OPEN];
};

struct known_kind {
    uint64_t key;
    uint32_t kind;
    size_t total; /* where the mix has it for the current lane, if it does */
    UT_hash_handle hh;
};

struct leaf_maker {
    struct sheet *sheet;
    struct arena arena;
    struct known_kind *kinds_by_key, **kinds;
    size_t kind_count;
    struct known_kind **latest_kinds; /* by category */
    struct stack stacks[BAND_LANES];

    /* Of the tile in hand. */
    const struct leaf *leaf;
    struct mix *mix;
    struct error *error;
    bool failed;
    const struct item *order[LEAF_ITEMS];
    struct buffer texts;
    int64_t text_count;
    struct {
        int64_t place, number;
    } recent_texts[RECENT_TEXTS];

    /* Of the lane in hand. */
    uint32_t lane;
    int64_t swept_ns, span_ns, message_ns; /* the last two are what the next is a step from */
    struct buffer sections[SECTION_COUNT];
};

/* 0 without memory. */
static uint32_t add_kind(struct leaf_maker *maker, uint32_t parent, uint32_t category)
{
    struct sheet *sheet = maker->sheet;
    struct known_kind *known = arena_alloc(&maker->arena, 1, sizeof(*known));

    if (!known || !ARRAY_APPEND(maker->kinds, maker->kind_count) ||
        !ARRAY_APPEND(sheet->kinds, sheet->kind_count)) {
        maker->arena.failed = true;
        return 0;
    }
    known->key = (uint64_t)parent << 32 | category;
    known->kind = (uint32_t)sheet->kind_count - 1;
    maker->kinds[known->kind] = known;
    sheet->kinds[known->kind] = (struct kind){.parent = parent, .category = category};
    HASH_ADD(hh, maker->kinds_by_key, key, sizeof(known->key), known);
    maker->arena.failed |= !HASH_ADDED(known);
    return known->kind;
}

static struct known_kind *find_kind(struct leaf_maker *maker, uint32_t parent, uint32_t category)
{
    uint64_t key = (uint64_t)parent << 32 | category;
    struct known_kind **latest = &maker->latest_kinds[category];

    if (!*latest || (*latest)->key != key)
        HASH_FIND(hh, maker->kinds_by_key, &key, sizeof(key), *latest);
    return *latest;
}

static uint32_t kind_of(struct leaf_maker *maker, uint32_t parent, uint32_t category)
{
    const struct known_kind *known = find_kind(maker, parent, category);

    if (!known && parent && maker->kind_count >= MOST_KINDS) {
        maker->sheet->flattened++;
        known = find_kind(maker, parent = 0, category);
    }
    if (known)
        return known->kind;
    return maker->arena.failed ? 0 : add_kind(maker, parent, category);
}

struct leaf_maker *leaf_maker_create(struct sheet *sheet)
{
    struct leaf_maker *maker = calloc(1, sizeof(*maker));

    if (!maker)
        return NULL;
    maker->sheet = sheet;
    maker->latest_kinds =
        arena_alloc(&maker->arena, FIRST_REGION_CATEGORY + sheet->job->mpi.region_count,
                    sizeof(*maker->latest_kinds));
    add_kind(maker, 0, UINT32_MAX);
    if (!maker->arena.failed)
        return maker;
    leaf_maker_destroy(maker);
    return NULL;
}

void leaf_maker_destroy(struct leaf_maker *maker)
{
    if (!maker)
        return;
    for (size_t i = 0; i < SECTION_COUNT; i++)
        buffer_release(&maker->sections[i]);
    buffer_release(&maker->texts);
    HASH_CLEAR(hh, maker->kinds_by_key);
    arena_release(&maker->arena);
    free(maker->kinds);
    free(maker);
}

static void tally(struct leaf_maker *maker, uint32_t kind, int64_t count, int64_t amount)
{
    struct mix *mix = maker->mix;
    struct kind *whole = &maker->sheet->kinds[kind];
    size_t *index = &maker->kinds[kind]->total;
    struct total *total = *index < mix->total_count ? &mix->totals[*index] : NULL;

    whole->count = sum_capped(whole->count, count);
    whole->amount = sum_capped(whole->amount, amount);
    if (total && total->lane == maker->lane && total->kind == kind) {
        total->count = sum_capped(total->count, count);
        total->amount = sum_capped(total->amount, amount);
    } else {
        *index = mix->total_count;
        mix_add_total(mix, (struct total){maker->lane, kind, count, amount});
    }
}

static size_t cell_at(const struct leaf *leaf, int64_t time_ns)
{
    return (size_t)(time_ns - leaf->start_ns) >> (leaf->shift - CELL_SHIFT);
}

/* Gives the time up to `end_ns` to a kind. */
static void spend(struct leaf_maker *maker, uint32_t kind, int64_t end_ns)
{
    const struct leaf *leaf = maker->leaf;
    int64_t cell_ns = INT64_C(1) << (leaf->shift - CELL_SHIFT);

    tally(maker, kind, 0, end_ns - maker->swept_ns);
    for (size_t cell = cell_at(leaf, maker->swept_ns); maker->swept_ns < end_ns; cell++) {
        int64_t edge_ns = MIN(leaf->start_ns + (int64_t)(cell + 1) * cell_ns, end_ns);
        cell_add(&maker->mix->cells[maker->lane][cell], kind,
                 (float)(edge_ns - maker->swept_ns) / (float)cell_ns);
        maker->swept_ns = edge_ns;
    }
}

static void sweep_to(struct leaf_maker *maker, int64_t time_ns)
{
    struct stack *stack = &maker->stacks[maker->lane];

    for (; stack->count; stack->count--) {
        const struct open_span *top = &stack->spans[stack->count - 1];
        if (MIN(top->item.end_ns, time_ns) > maker->swept_ns)
            spend(maker, top->kind, MIN(top->item.end_ns, time_ns));
        if (top->item.end_ns > time_ns)
            break;
    }
    maker->swept_ns = time_ns;
}

/* Operations that overlap without nesting leave ended spans under an open one. */
static void drop_ended(struct stack *stack, int64_t time_ns)
{
    size_t kept = 0;

    for (size_t i = 0; i < stack->count; i++)
        if (stack->spans[i].item.end_ns > time_ns)
            stack->spans[kept++] = stack->spans[i];
    stack->count = kept;
}

/* Copies a text into the tile, and gives its number there, from 1. */
static int64_t take_text(struct leaf_maker *maker, int64_t place)
{
    const struct scratch *spool = &maker->sheet->texts;
    __auto_type recent = &maker->recent_texts[(uint64_t)place * 2654435761u / 64 % RECENT_TEXTS];
    uint16_t length = 0;

    if (recent->place == place || maker->failed)
        return recent->number;
    maker->failed =
        scratch_read(spool, (uint64_t)place - 1, &length, sizeof(length), maker->error) < 0;
    bytes_put_varint(&maker->texts, length);

    char *text = buffer_reserve(&maker->texts, length);
    if (text && !maker->failed) {
        maker->failed = scratch_read(spool, (uint64_t)place - 1 + sizeof(length), text, length,
                                     maker->error) < 0;
        maker->texts.length += length;
    }
    recent->place = place;
    return recent->number = ++maker->text_count;
}

static void put_numbers(struct buffer *out, const uint64_t *numbers, size_t count)
{
    uint8_t *start = (uint8_t *)buffer_reserve(out, count * VARINT_MAX_BYTES), *next = start;

    if (!start)
        return;
    for (size_t i = 0; i < count; i++)
        next = varint_write(next, numbers[i]);
    out->length += (size_t)(next - start);
}

static void write_span(struct leaf_maker *maker, const struct item *item, uint32_t kind)
{
    const uint64_t span[] = {kind, zigzag((uint64_t)(item->start_ns - maker->span_ns)),
                             (uint64_t)(item->end_ns - item->start_ns)};
    uint64_t details[1 + DETAIL_COUNT] = {0}; /* a bit for each that follows */
    size_t count = 1;

    for (unsigned i = 0; i < DETAIL_COUNT; i++) {
        int64_t detail = item->details[i];
        if (!detail)
            continue;
        details[0] |= 1u << i;
        details[count++] = (uint64_t)(i == DETAIL_TEXT ? take_text(maker, detail) : detail);
    }
    put_numbers(&maker->sections[SECTION_SPANS], span, ARRAY_LENGTH(span));
    put_numbers(&maker->sections[SECTION_DETAILS], details, count);
    maker->span_ns = item->start_ns;
}

static void take_span(struct leaf_maker *maker, const struct item *item)
{
    struct stack *stack = &maker->stacks[maker->lane];
    uint32_t parent = 0;

    sweep_to(maker, item->start_ns);
    for (size_t i = stack->count; item->type == ITEM_SPAN && i-- > 0 && !parent;)
        if (stack->spans[i].item.depth < item->depth)
            parent = stack->spans[i].kind;

    uint32_t kind = kind_of(maker, parent, item->category);
    tally(maker, kind, sum_capped(item->details[DETAIL_FOLDED], 1), 0);
    write_span(maker, item, kind);
    if (item->type == ITEM_INSTANT) {
        maker->mix->cells[maker->lane][cell_at(maker->leaf, item->start_ns)].instant = kind;
        return;
    }
    if (item->end_ns == item->start_ns) { /* a coarse clock, but it did happen */
        cell_add(&maker->mix->cells[maker->lane][cell_at(maker->leaf, item->start_ns)], kind, 0);
        return;
    }
    if (stack->count == MOST_OPEN)
        drop_ended(stack, item->start_ns);
    if (stack->count == MOST_OPEN) {
        stack->count--;
        maker->sheet->flattened++;
    }
    stack->spans[stack->count++] = (struct open_span){*item, kind};
}

static void take_message(struct leaf_maker *maker, const struct item *item)
{
    int64_t peer = item->details[DETAIL_PEER], bytes = item->details[DETAIL_BYTES];
    const uint64_t numbers[] = {
        (uint64_t)(item->start_ns - maker->message_ns),
        zigzag((uint64_t)(item->end_ns - item->start_ns)),
        zigzag((uint64_t)(peer - item->lane)) << 1 | (item->type == ITEM_RECEIVE),
        (uint64_t)bytes,
        zigzag((uint64_t)item->details[DETAIL_TAG]),
    };

    put_numbers(&maker->sections[SECTION_MESSAGES], numbers, ARRAY_LENGTH(numbers));
    maker->message_ns = item->start_ns;
    if (item->type != ITEM_SEND)
        return;
    tally(maker, 0, 1, bytes);
    mix_add_bundle(maker->mix,
                   (struct bundle){
                       .slot = (uint32_t)(cell_at(maker->leaf, item->start_ns) / BUNDLE_CELLS),
                       .from = item->lane,
                       .to = (uint32_t)peer,
                       .count = 1,
                       .heaviest = 1,
                       .bytes = (double)bytes,
                       .send_ns = (double)(item->start_ns - maker->sheet->first_ns),
                       .flight_ns = (double)(item->end_ns - item->start_ns),
                   });
}

/* Of two spans that start together, the outer one comes first. */
static bool belongs_before(const struct item *item, const struct item *other)
{
    if (item->start_ns != other->start_ns)
        return false;
    return item->end_ns != other->end_ns ? item->end_ns > other->end_ns
                                         : item->depth < other->depth;
}

/* Fills `order` lane by lane, and gives where each lane ends in it. */
static void sort_by_lane(struct leaf_maker *maker, size_t ends[BAND_LANES])
{
    const struct leaf *leaf = maker->leaf;
    size_t starts[BAND_LANES + 1] = {0};

    for (size_t i = 0; i < leaf->item_count; i++)
        starts[leaf->items[i].lane % BAND_LANES + 1]++;
    for (size_t lane = 0; lane < BAND_LANES; lane++) {
        ends[lane] = starts[lane];
        starts[lane + 1] += starts[lane];
    }
    for (size_t i = 0; i < leaf->item_count; i++) {
        const struct item *item = &leaf->items[i];
        size_t lane = item->lane % BAND_LANES, place = ends[lane]++;
        for (; place > starts[lane] && belongs_before(item, maker->order[place - 1]); place--)
            maker->order[place] = maker->order[place - 1];
        maker->order[place] = item;
    }
}

int leaf_make(struct leaf_maker *maker, const struct leaf *leaf, struct mix *mix,
              struct buffer *out, struct error *error)
{
    size_t ends[BAND_LANES], next = 0, drawn_bytes = 0;

    maker->leaf = leaf;
    maker->mix = mix;
    maker->error = error;
    maker->text_count = 0;
    buffer_clear(&maker->texts);
    memset(maker->recent_texts, 0, sizeof(maker->recent_texts));
    sort_by_lane(maker, ends);

    for (maker->lane = 0; maker->lane < mix->lane_count; maker->lane++) {
        struct stack *stack = &maker->stacks[maker->lane];
        maker->swept_ns = maker->span_ns = maker->message_ns = leaf->start_ns;
        drop_ended(stack, leaf->start_ns);
        for (size_t i = 0; i < stack->count; i++)
            write_span(maker, &stack->spans[i].item, stack->spans[i].kind);
        for (; next < ends[maker->lane]; next++)
            (maker->order[next]->type >= ITEM_SEND ? take_message : take_span)(maker,
                                                                               maker->order[next]);
        sweep_to(maker, leaf->start_ns + (INT64_C(1) << leaf->shift));
        for (size_t i = 0; i < SECTION_COUNT; i++) {
            drawn_bytes += maker->sections[i].length;
            maker->arena.failed |= maker->sections[i].failed;
            bytes_put_counted(out, bytes_of(&maker->sections[i]));
            buffer_clear(&maker->sections[i]);
        }
    }
    buffer_append(out, buffer_text(&maker->texts), maker->texts.length);
    if (maker->arena.failed || maker->texts.failed || out->failed)
        return error_no_memory(error);
    if (!drawn_bytes)
        buffer_clear(out);
    return maker->failed ? -1 : 0;
}
