/* Keeps each call for the recorder to collect. A call for which there is no room is counted. */
#pragma once

#include "probe/io/files.h"

bool trace_make_room(struct thread *thread);

/* Field by field: a copy of the whole would go by way of the stack, and wait for those stores. */
INLINE void trace_put(struct trace *trace, uint64_t what, int64_t offset, int64_t bytes,
                      int64_t start, int64_t end)
{
    struct probe_operation *last = &trace->last;
    struct probe_chunk *chunk = trace->chunks.shared;
    int64_t count = trace->count;
    uint64_t pause = (uint64_t)(start - last->end), ticks = (uint64_t)(end - start);

    if (LIKELY(what == last->what && bytes == last->bytes && offset == last->offset + bytes &&
               (pause | ticks) <= INT32_MAX)) {
        chunk->words[count++] = PROBE_REPEAT | pause << 32 | ticks;
    } else {
        *(struct probe_operation *)&chunk->words[count] =
            (struct probe_operation){what, offset, bytes, start, end};
        count += PROBE_OPERATION_WORDS;
        last->what = what;
        last->bytes = bytes;
    }
    last->offset = offset;
    last->end = end;
    trace->count = count;
    RELEASE(chunk->word_count, count);
}

INLINE void trace_add(struct thread *thread, const struct file *file, unsigned kind, int64_t offset,
                      int64_t bytes, int64_t start, int64_t end)
{
    struct trace *trace = &thread->trace;
    uint64_t what =
        (uint64_t)(thread->tid << PROBE_KIND_BITS | kind) << 32 | (uint64_t)file->link / 8;

    if (UNLIKELY(trace->busy)) { /* a signal handler has interrupted this function */
        own_add(&thread->totals->dropped_operations, 1);
        return;
    }
    trace->busy = true;
    SIGNAL_FENCE();
    if (LIKELY(trace->count + PROBE_OPERATION_WORDS <= trace->room) || trace_make_room(thread))
        trace_put(trace, what, offset, bytes, start, end);
    else
        own_add(&thread->totals->dropped_operations, 1);
    SIGNAL_FENCE();
    trace->busy = false;
}
