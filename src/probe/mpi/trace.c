#include "probe/mpi/trace.h"

enum {
    FIRST_CAPACITY = 500,     /* words */
    LARGEST_CAPACITY = 32000, /* 256,000 bytes, so that 16 nearly fill a segment */
    /* What a node's processes may trace together without having been asked to. */
    UNASKED_BYTES = 32 << 20,
};

/* A thread's chunks form a queue, in the order in which the recorder drains them. */
struct piece {
    struct piece *next;
    struct probe_block block;
    int64_t capacity;
};

static bool may_go_on(int64_t capacity)
{
    static struct probe_budget own;
    struct probe_budget *budget = probe_budget() ? probe_budget() : &own;

    if (ACQUIRE(budget->mpi_traces_end) ||
        (!probe.settings.trace &&
         ATOMIC_ADD(budget->unasked_trace_bytes, capacity * 8) > UNASKED_BYTES))
        world.traces_have_ended = true;
    return !world.traces_have_ended && world.epoch == *probe.epoch;
}

static struct piece *take_piece(struct caller *caller, int64_t capacity)
{
    struct caller_trace *trace = &caller->trace;
    struct piece *piece = trace->oldest;

    if (piece != trace->newest && ACQUIRE(caller->shared->drained_chunks) > trace->reused_chunks) {
        trace->oldest = piece->next;
        trace->reused_chunks++;
        return piece;
    }
    struct probe_lock lock = probe_lock();
    struct probe_block block = probe_allocate_shared(
        sizeof(struct probe_chunk) + (size_t)capacity * sizeof(uint64_t), PROBE_FOR_TRACE);
    if ((piece = block.address ? probe_allocate_private(sizeof(*piece)) : NULL))
        *piece = (struct piece){NULL, block, capacity};
    probe_unlock(lock);
    return piece;
}

bool trace_add_chunk(struct caller *caller)
{
    struct caller_trace *trace = &caller->trace;
    int64_t capacity = trace->newest ? 2 * trace->newest->capacity : FIRST_CAPACITY;

    capacity = capacity < LARGEST_CAPACITY ? capacity : LARGEST_CAPACITY;
    struct piece *piece = may_go_on(capacity) ? take_piece(caller, capacity) : NULL;
    if (!piece) {
        trace_end(caller);
        return false;
    }
    struct probe_chunk *chunk = piece->block.address;
    *chunk = (struct probe_chunk){0};
    trace_publish(caller);
    if (trace->newest) {
        trace->newest->next = piece;
        RELEASE(trace->shared->next, piece->block.link);
    } else {
        trace->oldest = piece;
        RELEASE(caller->shared->first_chunk, piece->block.link);
    }
    trace->newest = piece;
    trace->shared = chunk;
    trace->at = chunk->words;
    trace->end = chunk->words + piece->capacity;
    return true;
}

void trace_end(struct caller *caller)
{
    trace_publish(caller);
    caller->trace.at = caller->trace.end = NULL;
    caller->trace.has_ended = true;
    RELEASE(caller->shared->trace_has_ended, 1);
}

void trace_put_polls(struct caller *caller)
{
    struct probe_mpi_polls polls = caller->shared->polls;

    RELEASE(caller->shared->polls.count, 0);
    caller->pacing.untimed_planned = caller->pacing.untimed_left = 0;
    trace_call(caller, polls.row, polls.start, polls.end, polls.count);
    trace_publish(caller);
}
