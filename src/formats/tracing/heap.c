#include "formats/tracing/heap.h"

#include <stdlib.h>

static bool precedes(const struct heap_item *first, const struct heap_item *second)
{
    return first->time_ns != second->time_ns ? first->time_ns < second->time_ns
                                             : first->rank < second->rank;
}

bool heap_push(struct heap *heap, struct heap_item item)
{
    if (heap->count == heap->capacity) {
        size_t capacity = 2 * heap->capacity + 64;
        struct heap_item *items = reallocarray(heap->items, capacity, sizeof(*items));
        if (!items)
            return false;
        heap->items = items;
        heap->capacity = capacity;
    }
    size_t hole = heap->count++;
    for (; hole && precedes(&item, &heap->items[(hole - 1) / 2]); hole = (hole - 1) / 2)
        heap->items[hole] = heap->items[(hole - 1) / 2];
    heap->items[hole] = item;
    return true;
}

struct heap_item heap_pop(struct heap *heap)
{
    struct heap_item *items = heap->items, first = items[0], last = items[--heap->count];
    size_t hole = 0;

    for (size_t child = 1; child < heap->count; child = 2 * hole + 1) {
        child += child + 1 < heap->count && precedes(&items[child + 1], &items[child]);
        if (!precedes(&items[child], &last))
            break;
        items[hole] = items[child];
        hole = child;
    }
    items[hole] = last;
    return first;
}
