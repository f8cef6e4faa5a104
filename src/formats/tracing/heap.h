/* A queue that gives its items in order of time, and then of rank. A zeroed one is empty. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct heap_item {
    int64_t time_ns, rank;
    void *value;
};

struct heap {
    struct heap_item *items; /* the first is the earliest; released with free() */
    size_t count, capacity;
};

/* False when out of memory. */
bool heap_push(struct heap *heap, struct heap_item item);
struct heap_item heap_pop(struct heap *heap);
