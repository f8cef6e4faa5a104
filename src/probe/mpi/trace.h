/* Writes a thread's trace. Once a record finds no room the trace ends, so that it has no holes. */
#pragma once

#include "probe/mpi/caller.h"

enum {
    /* A call asks for room for this many, so that the usual details are not parted from it. */
    TRACE_CALL_WORDS = 12
};

bool trace_add_chunk(struct caller *caller);
void trace_end(struct caller *caller);
void trace_put_polls(struct caller *caller);

static inline bool trace_has_room(struct caller *caller, ptrdiff_t words)
{
    struct caller_trace *trace = &caller->trace;

    return trace->end - trace->at >= words || (!trace->has_ended && trace_add_chunk(caller));
}

static inline uint64_t record_head(enum probe_mpi_record kind, int32_t number, uint32_t value)
{
    return (uint64_t)value << 32 | (uint32_t)number << RECORD_KIND_BITS | kind;
}

/* Gives whether it went into the trace. */
static inline bool trace_call(struct caller *caller, int32_t row, int64_t start, int64_t end,
                              int64_t count)
{
    if (!trace_has_room(caller, TRACE_CALL_WORDS)) {
        sole_add(&caller->shared->lost_calls, count);
        return false;
    }
    uint64_t *at = caller->trace.at, ticks = (uint64_t)(end - start);
    at[1] = (uint64_t)start;
    if (LIKELY(count == 1 && ticks <= UINT32_MAX)) {
        at[0] = record_head(RECORD_CALL, row, (uint32_t)ticks);
        caller->trace.at = at + 2;
    } else {
        at[0] = record_head(RECORD_LONG_CALL, row, 0);
        at[2] = (uint64_t)end;
        at[3] = (uint64_t)count;
        caller->trace.at = at + 4;
    }
    return true;
}

/* One end of a transfer, as the trace shows it. */
struct message {
    int32_t communicator, peer, tag;
    int64_t bytes;
};

static inline void trace_message(struct caller *caller, enum probe_mpi_record kind,
                                 struct message message, uint32_t request)
{
    if (!trace_has_room(caller, 3))
        return;
    uint64_t *at = caller->trace.at;
    at[0] = record_head(kind, message.communicator + 1, request);
    at[1] = (uint64_t)(uint32_t)message.peer << 32 | (uint32_t)message.tag;
    at[2] = (uint64_t)message.bytes;
    caller->trace.at = at + 3;
}

static inline void trace_request(struct caller *caller, enum probe_mpi_record kind,
                                 uint32_t request)
{
    if (trace_has_room(caller, 1))
        *caller->trace.at++ = record_head(kind, 0, request);
}

static inline void trace_end_polls(struct caller *caller)
{
    if (UNLIKELY(caller->shared->polls.count))
        trace_put_polls(caller);
}

/* Lets the recorder see what has been written. */
static inline void trace_publish(struct caller *caller)
{
    struct caller_trace *trace = &caller->trace;

    if (trace->at)
        RELEASE(trace->chunks.shared->word_count, trace->at - trace->chunks.shared->words);
}
