#include "probe/mpi/trace.h"

enum {
    /* What a node's processes may trace together without having been asked to. */
    UNASKED_BYTES = 32 << 20
};

static bool may_go_on(int64_t capacity)
{
    static struct probe_budget own;
    struct probe_budget *budget = probe_budget() ? probe_budget() : &own;

    if (ACQUIRE(budget->mpi_traces_end) ||
        (!probe.settings.trace &&
         ATOMIC_ADD(budget->unasked_trace_bytes, capacity * 8) > UNASKED_BYTES))
        STORE(world.traces_have_ended, true);
    return !LOAD(world.traces_have_ended) && world.epoch == probe_epoch();
}

bool trace_add_chunk(struct caller *caller)
{
    struct caller_trace *trace = &caller->trace;
    struct probe_mpi_thread *shared = caller->shared;

    trace_publish(caller);
    trace->at = trace->end = NULL;
    if (!may_go_on(chunks_next_capacity(&trace->chunks)) ||
        !chunks_add(&trace->chunks, &shared->first_chunk, &shared->drained_chunks)) {
        trace_end(caller);
        return false;
    }
    trace->at = trace->chunks.shared->words;
    trace->end = trace->at + trace->chunks.capacity;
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
