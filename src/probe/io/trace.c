#include "probe/io/trace.h"

enum {
    /* Taking the lock costs more than a call does, so a full trace asks only now and then. */
    CALLS_BETWEEN_TRIES = 500
};

bool trace_make_room(struct thread *thread)
{
    struct trace *trace = &thread->trace;
    struct probe_thread *totals = thread->totals;

    if (thread->epoch != probe_epoch() ||
        (trace->was_refused && totals->dropped_operations % CALLS_BETWEEN_TRIES != 0))
        return false;
    /* A jump may have cut trace_add() short, and may leave this function once the lock is free. */
    if (trace->room > 0)
        RELEASE(trace->chunks.shared->word_count, trace->count);
    trace->room = 0;
    trace->was_refused = !chunks_add(&trace->chunks, &totals->first_chunk, &totals->drained_chunks);
    if (trace->was_refused)
        return false;
    trace->count = 0;
    SIGNAL_FENCE();
    trace->room = trace->chunks.capacity;
    return true;
}
