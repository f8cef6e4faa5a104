#include "base/array.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

void *array_append(void *items_address, size_t *count, size_t item_bytes)
{
    char *items;
    bool full = (*count & (*count - 1)) == 0; /* capacities are powers of two */

    memcpy(&items, items_address, sizeof(items));
    if (full) {
        items = reallocarray(items, *count ? *count * 2 : 1, item_bytes);
        if (!items)
            return NULL;
        memcpy(items_address, &items, sizeof(items));
    }
    return memset(items + (*count)++ * item_bytes, 0, item_bytes);
}
