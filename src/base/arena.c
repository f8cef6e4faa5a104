#include "base/arena.h"

#include <stdalign.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"

enum {
    CHUNK_BYTES = 32 * 1024
};

struct arena_chunk {
    struct arena_chunk *next;
    size_t used_bytes, size_bytes;
    alignas(max_align_t) char data[];
};

void *arena_alloc(struct arena *arena, size_t count, size_t item_bytes)
{
    size_t bytes;

    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > SIZE_MAX / 2) {
        arena->failed = true;
        return NULL;
    }
    bytes = (bytes + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);

    struct arena_chunk *chunk = arena->chunks;
    if (!chunk || bytes > chunk->size_bytes - chunk->used_bytes) {
        bool large = bytes > CHUNK_BYTES / 4;
        /* A large item has a chunk of its own, behind the one that is being filled. */
        struct arena_chunk **link = large && chunk ? &chunk->next : &arena->chunks;
        size_t size_bytes = large ? bytes : CHUNK_BYTES;
        if (!(chunk = large ? calloc(1, sizeof(*chunk) + bytes)
                            : malloc(sizeof(*chunk) + size_bytes))) {
            arena->failed = true;
            return NULL;
        }
        chunk->size_bytes = size_bytes;
        chunk->used_bytes = large ? bytes : 0;
        chunk->next = *link;
        *link = chunk;
        if (large)
            return chunk->data;
    }
    chunk->used_bytes += bytes;
    return memset(chunk->data + chunk->used_bytes - bytes, 0, bytes);
}

const char *arena_text(struct arena *arena, const char *text)
{
    if (!text)
        return NULL;
    size_t bytes = strlen(text) + 1;
    char *copy = arena_alloc(arena, bytes, 1);
    return copy ? memcpy(copy, text, bytes) : "";
}

const char *arena_printf(struct arena *arena, const char *format, ...)
{
    struct buffer text = {0};
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&text, format, arguments);
    va_end(arguments);
    arena->failed |= text.failed;
    const char *copy = arena_text(arena, buffer_text(&text));
    buffer_release(&text);
    return copy;
}

void arena_absorb(struct arena *into, struct arena *from)
{
    struct arena_chunk **end = &from->chunks;

    while (*end)
        end = &(*end)->next;
    *end = into->chunks;
    into->chunks = from->chunks;
    into->failed |= from->failed;
    *from = (struct arena){0};
}

void arena_release(struct arena *arena)
{
    for (struct arena_chunk *chunk = arena->chunks, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
    *arena = (struct arena){0};
}
