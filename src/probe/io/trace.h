/* Keeps each call for the recorder to collect. A call for which there is no room is counted. */
#pragma once

#include "probe/io/files.h"

bool trace_make_room(struct thread *thread);

static inline void trace_add(struct thread *thread, const struct file *file, unsigned kind,
                             int64_t offset, int64_t bytes, int64_t start, int64_t end)
{
    struct trace *trace = &thread->trace;

    if (UNLIKELY(trace->busy)) { /* a signal handler has interrupted this function */
        own_add(&thread->totals->dropped_operations, 1);
        return;
    }
    trace->busy = true;
    SIGNAL_FENCE();
    if (LIKELY(trace->count < trace->capacity) || trace_make_room(thread)) {
        trace->shared->operations[trace->count] =
            (struct probe_operation){(uint32_t)(file->link / 8),
                                     thread->tid << PROBE_KIND_BITS | kind,
                                     offset,
                                     bytes,
                                     start,
                                     end};
        RELEASE(trace->shared->count, ++trace->count);
    } else {
        own_add(&thread->totals->dropped_operations, 1);
    }
    SIGNAL_FENCE();
    trace->busy = false;
}
