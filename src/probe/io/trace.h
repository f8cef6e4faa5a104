/* Keeps each call for the recorder to collect. A call for which there is no room is counted. */
#pragma once

#include "probe/io/files.h"

bool trace_make_room(struct thread *thread);

INLINE void trace_put(struct trace *trace, struct probe_operation operation)
{
    struct probe_operation *last = &trace->last;
    uint64_t *words = &trace->shared->words[trace->count];
    uint64_t pause = (uint64_t)(operation.start - last->end);
    uint64_t ticks = (uint64_t)(operation.end - operation.start);

    if (operation.what == last->what && operation.bytes == last->bytes &&
        operation.offset == last->offset + last->bytes && (pause | ticks) <= INT32_MAX) {
        *words = PROBE_REPEAT | pause << 32 | ticks;
        trace->count++;
    } else {
        __builtin_memcpy(words, &operation, sizeof(operation));
        trace->count += PROBE_OPERATION_WORDS;
    }
    *last = operation;
    RELEASE(trace->shared->word_count, trace->count);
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
    if (LIKELY(trace->count + PROBE_OPERATION_WORDS <= trace->capacity) || trace_make_room(thread))
        trace_put(trace, (struct probe_operation){what, offset, bytes, start, end});
    else
        own_add(&thread->totals->dropped_operations, 1);
    SIGNAL_FENCE();
    trace->busy = false;
}
