#include "store/launches.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
    /* Twice the cores of the largest machine; its bits take 2 MB. */
    MAX_LAUNCH_SIZE = 1 << 24,
    /* Of all launches together. The later ones count as being of unknown size. */
    MAX_RANKS = 1 << 29,
    MAX_SERIAL = 1 << 16,
    MAX_RANGES_SHOWN = 6,
    MAX_WARNINGS = 3,
};

static struct launch *find(const struct launches *launches, const char *key)
{
    struct launch *launch = NULL;

    if (key)
        HASH_FIND_STR(launches->items, key, launch);
    return launch;
}

struct launch *launches_add(struct launches *launches, struct bytes fields)
{
    struct launch_note note = launch_codec_read_launch(fields);
    struct launch *launch = find(launches, note.key);
    struct arena *arena = &launches->arena;

    if (!note.key && !launches->own_fields.length)
        launches->own_fields = bytes_copy(arena, fields);
    if (!note.key || launch || !(launch = arena_alloc(arena, 1, sizeof(*launch))))
        return launch;
    bool is_sized = note.size > 0 && note.size <= MAX_LAUNCH_SIZE &&
                    launches->rank_total + note.size <= MAX_RANKS;
    *launch = (struct launch){
        .key = arena_text(arena, note.key),
        .launcher = note.launcher,
        .size = is_sized ? note.size : 0,
        .fields = bytes_copy(arena, fields),
        .first_unix_s = INFINITY,
        .start_s = NAN,
    };
    launches->rank_total += launch->size;
    if (!(launch->seen = arena_alloc(arena, (size_t)launch->size / 8 + 1, 1)))
        return NULL;
    HASH_ADD_KEYPTR(hh, launches->items, launch->key, strlen(launch->key), launch);
    arena->failed |= !HASH_ADDED(launch);
    return launch;
}

static bool was_seen(const struct launch *launch, int64_t rank)
{
    return launch->seen[rank / 8] >> rank % 8 & 1;
}

void launches_count_rank(struct launches *launches, struct bytes fields)
{
    struct launch *launch = find(launches, fields_text(fields, "key"));
    int64_t rank = fields_integer(fields, "rank");

    if (launch && !launch->lasted)
        launch->lasted = !isnan(fields_number(fields, "threads"));
    if (launch && rank >= 0 && rank < launch->size && !was_seen(launch, rank)) {
        launch->seen[rank / 8] |= (uint8_t)(1 << rank % 8);
        launch->seen_count++;
    }
}

static int compare_starts(const struct launch *a, const struct launch *b)
{
    return (a->first_unix_s > b->first_unix_s) - (a->first_unix_s < b->first_unix_s);
}

static void warn_of_absent_ranks(const struct launch *launch, bool is_alone, struct job *job)
{
    struct buffer text = {0};
    int ranges = 0;

    for (long long first = 0, last; first < launch->size; first = last + 1) {
        last = first;
        if (was_seen(launch, first))
            continue;
        while (last + 1 < launch->size && !was_seen(launch, last + 1))
            last++;
        if (ranges++ == MAX_RANGES_SHOWN) {
            buffer_add(&text, "...");
            break;
        }
        buffer_printf(&text, last > first ? "%s%lld-%lld" : "%s%lld", ranges > 1 ? "," : "", first,
                      last);
    }
    buffer_printf(&text, " of %lld", (long long)launch->size);
    if (!is_alone)
        buffer_printf(&text, " in launch %d", launch->number);
    job_warn(job, "No part has %s %s: their node's part is absent, or they ended between samples.",
             launch->size - launch->seen_count > 1 ? "ranks" : "rank", buffer_text(&text));
    buffer_release(&text);
}

void launches_settle(struct launches *launches, struct job *job)
{
    bool is_alone = HASH_COUNT(launches->items) == 1;
    int32_t number = 0, warnings = 0;

    HASH_SORT(launches->items, compare_starts);
    for (struct launch *launch = launches->items; launch; launch = launch->hh.next) {
        launch->number = number++;
        if (launch->seen_count < launch->size && (launch->lasted || is_alone) &&
            warnings++ < MAX_WARNINGS)
            warn_of_absent_ranks(launch, is_alone, job);
    }
}

int64_t launches_count_whole(const struct launches *launches)
{
    for (const struct launch *launch = launches->items; launch; launch = launch->hh.next)
        if (!launch->size || launch->seen_count < launch->size)
            return -1;
    return HASH_COUNT(launches->items);
}

void launches_add_placement(struct launches *launches, struct bytes fields)
{
    uint64_t serial = (uint64_t)fields_integer(fields, "serial");
    struct launch *launch = find(launches, fields_text(fields, "key"));

    /* A running job may have begun a launch since the first pass. */
    if (!launch || serial >= MAX_SERIAL)
        return;
    while (launches->rank_count <= serial) {
        if (!ARRAY_APPEND(launches->ranks, launches->rank_count)) {
            launches->arena.failed = true;
            return;
        }
    }
    struct placed_rank *rank = &launches->ranks[serial];
    *rank = (struct placed_rank){launch, launch_codec_read_placement(fields)};
    rank->placement.cpus = arena_text(&launches->texts, rank->placement.cpus);
}

void launches_add_times(struct launches *launches, struct bytes pairs)
{
    while (pairs.length) {
        uint64_t serial = bytes_take_varint(&pairs), cpu_ms = bytes_take_varint(&pairs);
        if (serial < launches->rank_count && !pairs.failed)
            launches->ranks[serial].placement.cpu_s =
                fmax(launches->ranks[serial].placement.cpu_s, (double)cpu_ms / 1e3);
    }
}

static int compare_ranks(const void *left, const void *right)
{
    const struct placed_rank *a = left, *b = right;
    int32_t first = a->launch ? a->launch->number : -1, second = b->launch ? b->launch->number : -1;

    return first != second
               ? first - second
               : (a->placement.rank > b->placement.rank) - (a->placement.rank < b->placement.rank);
}

static void forget_ranks(struct launches *launches)
{
    free(launches->ranks);
    launches->ranks = NULL;
    launches->rank_count = 0;
    arena_release(&launches->texts);
}

int launches_end_part(struct launches *launches, const struct node *node, struct database *database,
                      struct error *error)
{
    int status = launches->arena.failed || launches->texts.failed ? error_no_memory(error) : 0;
    struct buffer row = {0};

    if (launches->rank_count)
        qsort(launches->ranks, launches->rank_count, sizeof(*launches->ranks), compare_ranks);
    for (size_t i = 0; status == 0 && i < launches->rank_count; i++) {
        const struct placed_rank *rank = &launches->ranks[i];
        if (!rank->launch)
            continue;
        rank->launch->cpu_s += fmax(rank->placement.cpu_s, 0);
        buffer_clear(&row);
        fields_put_integer(&row, "node", (int64_t)node->index);
        fields_put_integer(&row, "launch", rank->launch->number);
        launch_codec_put_placement(&row, &rank->placement);
        status = database_insert(database, TABLE_PLACEMENTS, bytes_of(&row), error);
    }
    buffer_release(&row);
    forget_ranks(launches);
    return status;
}

static int store_variables(struct bytes fields, struct database *database, struct error *error)
{
    struct buffer row = {0};
    struct field field;
    int status = 0;

    while (status == 0 && fields_next(&fields, &field)) {
        if (!field.text || *field.name < 'A' || *field.name > 'Z')
            continue;
        buffer_clear(&row);
        fields_put_text(&row, "name", field.name);
        fields_put_text(&row, "value", field.text);
        status = database_insert(database, TABLE_VARIABLES, bytes_of(&row), error);
    }
    buffer_release(&row);
    return status;
}

int launches_finish(struct launches *launches, struct database *database, struct buffer *job_row,
                    struct error *error)
{
    const struct launch *heaviest = launches->items;

    for (const struct launch *launch = heaviest; launch; launch = launch->hh.next)
        heaviest = launch->cpu_s > heaviest->cpu_s ? launch : heaviest;
    if (heaviest)
        fields_put_text(job_row, "launcher", launcher_name(heaviest->launcher));
    return store_variables(heaviest ? heaviest->fields : launches->own_fields, database, error);
}

void launches_release(struct launches *launches)
{
    forget_ranks(launches);
    HASH_CLEAR(hh, launches->items);
    arena_release(&launches->arena);
}
