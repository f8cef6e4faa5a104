#include "trace/table.h"

#include <stdlib.h>

int table_grow(struct table *table)
{
    struct table larger = {.capacity = table->capacity ? 2 * table->capacity : 8,
                           .count = table->count};

    if (!larger.capacity || !(larger.slots = calloc(larger.capacity, sizeof(*larger.slots))))
        return -1;
    for (uint32_t i = 0; i < table->capacity; i++)
        if (table->slots[i].used)
            *table_probe(&larger, table->slots[i].key) = table->slots[i];
    free(table->slots);
    *table = larger;
    return 0;
}

void table_remove(struct table *table, struct table_slot *slot)
{
    uint32_t mask = table->capacity - 1, hole = (uint32_t)(slot - table->slots);

    /* Whatever had to pass the hole on its way from its home moves back into it. */
    for (uint32_t i = (hole + 1) & mask; table->slots[i].used; i = (i + 1) & mask)
        if (((i - table_home(table, table->slots[i].key)) & mask) >= ((i - hole) & mask)) {
            table->slots[hole] = table->slots[i];
            hole = i;
        }
    table->slots[hole].used = false;
    table->count--;
}

void table_release(struct table *table)
{
    free(table->slots);
    *table = (struct table){0};
}
