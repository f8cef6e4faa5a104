/* A hash table from three numbers to one word, for lookups that happen for each event: uthash takes
 * several times as long, and 56 bytes an item. A zeroed table is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct table_key {
    int32_t first, second, third;
};

struct table_slot {
    struct table_key key;
    bool used;
    union {
        void *item;
        size_t number;
    };
};

struct table {
    struct table_slot *slots;
    uint32_t capacity, count;
};

int table_grow(struct table *table);
/* Other slots may move. */
void table_remove(struct table *table, struct table_slot *slot);
void table_release(struct table *table);

static inline uint32_t table_home(const struct table *table, struct table_key key)
{
    uint64_t mixed = (uint32_t)key.first * 0x9e3779b97f4a7c15 +
                     (uint32_t)key.second * 0xc2b2ae3d27d4eb4f +
                     (uint32_t)key.third * 0xd6e8feb86659fd93;

    return (uint32_t)(((mixed >> 32) * table->capacity) >> 32);
}

/* The key's slot, or else the free one where it would go. The table must have slots. */
static inline struct table_slot *table_probe(const struct table *table, struct table_key key)
{
    for (uint32_t i = table_home(table, key);; i = (i + 1) & (table->capacity - 1)) {
        struct table_slot *slot = &table->slots[i];
        if (!slot->used || (slot->key.first == key.first && slot->key.second == key.second &&
                            slot->key.third == key.third))
            return slot;
    }
}

static inline struct table_slot *table_find(const struct table *table, struct table_key key)
{
    struct table_slot *slot = table->count ? table_probe(table, key) : NULL;

    return slot && slot->used ? slot : NULL;
}

/* Finds the key's slot, or adds one that holds zero. NULL when out of memory. */
static inline struct table_slot *table_add(struct table *table, struct table_key key)
{
    if (2 * table->count >= table->capacity && table_grow(table) < 0)
        return NULL;

    struct table_slot *slot = table_probe(table, key);
    if (!slot->used) {
        /* One by one: a copy of the whole key would stall on the stores that made it. */
        slot->key.first = key.first;
        slot->key.second = key.second;
        slot->key.third = key.third;
        slot->used = true;
        slot->number = 0;
        table->count++;
    }
    return slot;
}
