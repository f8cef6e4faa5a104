#include "probe/io/trace.h"

#include "probe/memory.h"

enum {
    FIRST_CAPACITY = 500,     /* words */
    LARGEST_CAPACITY = 32000, /* 256,000 bytes, so that 16 nearly fill a segment */
};

/* A thread's chunks form a queue, in the order in which the recorder drains them. */
struct chunk {
    struct chunk *next;
    struct probe_block block;
    int64_t capacity;
};

static struct chunk *reuse_oldest(struct thread *thread)
{
    struct trace *trace = &thread->trace;
    struct chunk *chunk = trace->oldest;

    if (chunk == trace->newest || ACQUIRE(thread->totals->drained_chunks) <= trace->reused_chunks)
        return NULL;
    trace->oldest = chunk->next;
    trace->reused_chunks++;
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

static void append(struct thread *thread, struct chunk *chunk)
{
    struct trace *trace = &thread->trace;
    struct probe_chunk *shared = chunk->block.address;

    *shared = (struct probe_chunk){0};
    if (trace->newest) {
        trace->newest->next = chunk;
        RELEASE(trace->shared->word_count, trace->count); /* in case a jump cut trace_add() short */
        RELEASE(trace->shared->next, chunk->block.link);
    } else {
        trace->oldest = chunk;
        RELEASE(thread->totals->first_chunk, chunk->block.link);
    }
    trace->newest = chunk;
    trace->shared = shared;
    trace->capacity = chunk->capacity;
    trace->count = 0;
}

bool trace_make_room(struct thread *thread)
{
    struct trace *trace = &thread->trace;
    int64_t capacity = trace->capacity ? 2 * trace->capacity : FIRST_CAPACITY;

    if (thread->epoch != *probe.epoch)
        return false;
    /* Taking the lock costs more than a call does, so a full trace asks only now and then. */
    if (trace->was_refused && thread->totals->dropped_operations % FIRST_CAPACITY != 0)
        return false;
    struct probe_lock lock = probe_lock();
    struct chunk *chunk = reuse_oldest(thread);
    if (!chunk)
        chunk = allocate(capacity < LARGEST_CAPACITY ? capacity : LARGEST_CAPACITY);
    if (chunk)
        append(thread, chunk);
    trace->was_refused = !chunk;
    probe_unlock(lock);
    return chunk;
}
