/* A table from keys other than 0 to entries, in private memory. It only grows. */
#pragma once

#include <stddef.h>

#include "probe/machine.h"

struct map_entry {
    uint64_t key;
    void *address;
    int64_t number;
};

struct map {
    struct map_entry *entries;
    size_t mask, count;
};

static inline uint64_t map_mix(uint64_t key)
{
    return key * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

/* Folds a value into a hash, well enough that different series of values never meet. */
static inline uint64_t hash_with(uint64_t hash, uint64_t value)
{
    hash = (hash + 1) * UINT64_C(0x9e3779b97f4a7c15) ^ value;
    for (int round = 0; round < 2; round++)
        hash = (hash ^ hash >> 31) * UINT64_C(0xd6e8feb86659fd93);
    return (hash ^ hash >> 32) | 1;
}

uint64_t hash_with_text(uint64_t hash, const char *text);

/* The key's entry, or the empty one where it would go. The map must have entries. */
static inline struct map_entry *map_place(const struct map *map, uint64_t key)
{
    size_t at = map_mix(key) & map->mask;

    while (UNLIKELY(map->entries[at].key != key) && map->entries[at].key)
        at = (at + 1) & map->mask;
    return &map->entries[at];
}

bool map_make_room(struct map *map);
/* Finds the key's entry, or adds a zeroed one. NULL if there is no memory. Entries may move. */
struct map_entry *map_get(struct map *map, uint64_t key);
