/* Many small allocations that end together. A zeroed arena is empty. As with a buffer, `failed`
 * stays set once memory has run out. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct arena {
    struct arena_chunk *chunks;
    bool failed;
};

/* Zeroed room for `count` items, or NULL. */
void *arena_alloc(struct arena *arena, size_t count, size_t item_bytes);
/* These two give "" when out of memory, so that their callers can check `failed` later. */
const char *arena_text(struct arena *arena, const char *text); /* NULL stays NULL */
const char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Makes `into` the owner of all that `from` holds. */
void arena_absorb(struct arena *into, struct arena *from);
void arena_release(struct arena *arena);
