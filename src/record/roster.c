#include "record/roster.h"

#include <stdlib.h>

#include "wire/bytes.h"

/* FNV-1a. Two of 100,000 paths share a key in one of four billion processes. */
static uint64_t key_of(const struct io_file *file)
{
    const uint64_t prime = 0x100000001b3;
    uint64_t key = (0xcbf29ce484222325 ^ (uint64_t)file->module) * prime;

    for (const unsigned char *byte = (const unsigned char *)file->path; *byte; byte++)
        key = (key ^ *byte) * prime;
    return key ? key : 1;
}

static struct roster_entry *place_of(const struct roster *roster, uint64_t key)
{
    size_t mask = roster->capacity - 1, at = (size_t)(key ^ key >> 32) & mask;

    while (roster->entries[at].key && roster->entries[at].key != key)
        at = (at + 1) & mask;
    return &roster->entries[at];
}

static bool grow(struct roster *roster)
{
    struct roster larger = {.capacity = roster->capacity ? 2 * roster->capacity : 16,
                            .count = roster->count};

    if (!(larger.entries = calloc(larger.capacity, sizeof(*larger.entries))))
        return false;
    for (size_t i = 0; i < roster->capacity; i++)
        if (roster->entries[i].key)
            *place_of(&larger, roster->entries[i].key) = roster->entries[i];
    free(roster->entries);
    *roster = larger;
    return true;
}

struct roster_entry *roster_find(struct roster *roster, const struct io_file *file, bool add)
{
    if (add ? roster->count * 5 >= roster->capacity * 4 && !grow(roster) : !roster->count)
        return NULL;

    uint64_t key = key_of(file);
    struct roster_entry *entry = place_of(roster, key);
    if (!entry->key && add) {
        entry->key = key;
        roster->count++;
    }
    return entry->key ? entry : NULL;
}

uint32_t roster_fingerprint(const struct io_file *file)
{
    size_t count = io_module_names[file->module].counter_count;
    struct bytes counters = {(const uint8_t *)file->counters, count * sizeof(int64_t), false};
    struct bytes own = {(const uint8_t *)file->own_counters,
                        file->has_own ? sizeof(file->own_counters) : 0, false};

    return bytes_checksum(bytes_checksum(0, counters), own);
}
