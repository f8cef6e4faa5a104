#include "probe/mpi/map.h"

#include "probe/memory.h"

enum {
    FIRST_ENTRIES = 128,
    ENTRIES_PER_KEY = 3, /* so that most keys are found at the first try */
};

uint64_t hash_with_text(uint64_t hash, const char *text)
{
    for (; text && *text; text++)
        hash = (hash ^ (unsigned char)*text) * UINT64_C(0x100000001b3);
    return hash_with(hash, 0);
}

bool map_make_room(struct map *map)
{
    size_t room = map->entries ? map->mask + 1 : 0, new_room = room ? 2 * room : FIRST_ENTRIES;

    if (ENTRIES_PER_KEY * map->count < room)
        return true;
    struct map larger = {probe_map_private(new_room * sizeof(*map->entries)), new_room - 1,
                         map->count};
    if (!larger.entries)
        return false;
    for (size_t i = 0; i < room; i++)
        if (map->entries[i].key)
            *map_place(&larger, map->entries[i].key) = map->entries[i];
    /* Another thread may fork at any moment, and its child go on with this map. */
    struct map_entry *outgrown = map->entries;
    RELEASE(map->entries, larger.entries);
    RELEASE(map->mask, larger.mask);
    if (outgrown)
        probe_unmap(outgrown, room * sizeof(*outgrown));
    return true;
}

struct map_entry *map_get(struct map *map, uint64_t key)
{
    if (!map_make_room(map))
        return NULL;
    struct map_entry *entry = map_place(map, key);
    map->count += !entry->key;
    entry->key = key;
    return entry;
}
