#include "probe/chunks.h"

#include "probe/memory.h"
#include "probe/process.h"

enum {
    FIRST_CAPACITY = 500,     /* words */
    LARGEST_CAPACITY = 32000, /* 256,000 bytes, so that 16 nearly fill a segment */
};

struct chunk {
    struct chunk *next;
    struct probe_block block;
    int64_t capacity;
};

int64_t chunks_next_capacity(const struct chunks *chunks)
{
    int64_t capacity = chunks->capacity ? 2 * chunks->capacity : FIRST_CAPACITY;

    return capacity < LARGEST_CAPACITY ? capacity : LARGEST_CAPACITY;
}

static struct chunk *reuse_oldest(struct chunks *chunks, int64_t drained_count)
{
    struct chunk *chunk = chunks->oldest;

    if (chunk == chunks->newest || drained_count <= chunks->reused_count)
        return NULL;
    chunks->oldest = chunk->next;
    chunks->reused_count++;
    return chunk;
}

static struct chunk *allocate(int64_t capacity)
{
    size_t bytes = sizeof(struct probe_chunk) + (size_t)capacity * sizeof(uint64_t);
    struct probe_block block = probe_allocate_shared(bytes, PROBE_FOR_TRACE);
    struct chunk *chunk = block.address ? probe_allocate_private(sizeof(*chunk)) : NULL;

    if (chunk)
        *chunk = (struct chunk){NULL, block, capacity};
    return chunk;
}

static void append(struct chunks *chunks, struct chunk *chunk, int64_t *first_chunk)
{
    struct probe_chunk *shared = chunk->block.address;

    *shared = (struct probe_chunk){0};
    *(chunks->newest ? &chunks->newest->next : &chunks->oldest) = chunk;
    RELEASE(*(chunks->newest ? &chunks->shared->next : first_chunk), chunk->block.link);
    chunks->newest = chunk;
    chunks->shared = shared;
    chunks->capacity = chunk->capacity;
}

bool chunks_add(struct chunks *chunks, int64_t *first_chunk, const int64_t *drained_chunks)
{
    struct probe_lock lock = probe_lock();
    struct chunk *chunk = reuse_oldest(chunks, ACQUIRE(*drained_chunks));

    if (!chunk)
        chunk = allocate(chunks_next_capacity(chunks));
    if (chunk)
        append(chunks, chunk, first_chunk);
    probe_unlock(lock);
    return chunk;
}
