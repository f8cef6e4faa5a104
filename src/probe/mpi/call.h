/* One measured MPI call. A shape opens it, learns what it needs, starts it, forwards, stops it,
 * adds its details and closes it. Nothing here changes errno. */
#pragma once

#include "probe/mpi/trace.h"

/* The program's own call site while a Fortran binding runs, or 0. */
extern HIDDEN __thread word fortran_site __attribute__((tls_model("initial-exec")));

struct mpi_call {
    struct caller *caller;
    struct probe_mpi_row *row;
    int32_t row_number;
    bool is_paused, is_traced;
    int64_t start, end;
};

struct probe_mpi_row *paused_row(struct caller *caller);

INLINE bool call_open_as(struct mpi_call *call, struct caller *caller, const word *a, word site,
                         unsigned entry)
{
    const struct map_entry *row = caller_row(caller, entry / 2, fortran_site ? fortran_site : site);

    if (UNLIKELY(!row))
        return false;
    *call = (struct mpi_call){.caller = caller,
                              .row = row->address,
                              .row_number = (int32_t)row->number,
                              .is_paused = LOAD(world.calls_are_paused)};
    if (UNLIKELY(call->is_paused) && !(call->row = paused_row(caller)))
        return false;
    caller->frame = (word)a;
    return true;
}

/* False for a call that is only to be forwarded. */
INLINE bool call_open(struct mpi_call *call, const word *a, word site, unsigned entry)
{
    struct caller *caller = probe_self.epoch == probe_epoch() ? probe_self.thread->caller : NULL;

    if (UNLIKELY(!caller || caller->frame) && !(caller = caller_prepare((word)a)))
        return false;
    return call_open_as(call, caller, a, site, entry);
}

INLINE void call_start(struct mpi_call *call, int32_t peer, int32_t tag)
{
    struct probe_mpi_thread *shared = call->caller->shared;

    STORE(shared->row, call->row_number);
    STORE(shared->peer, peer);
    STORE(shared->tag, tag);
    call->start = probe_ticks();
    RELEASE(shared->busy.since, call->start);
}

INLINE void call_count(struct mpi_call *call)
{
    int64_t now = probe_ticks();

    call->end = now > call->start ? now : call->start;
    probe_busy_end(&call->caller->shared->busy, call->end - call->start);
    sole_add(&call->row->count, 1);
    sole_add(&call->row->ticks, call->end - call->start);
}

INLINE void call_trace(struct mpi_call *call)
{
    trace_end_polls(call->caller);
    call->is_traced = trace_call(call->caller, call->row_number, call->start, call->end, 1);
}

INLINE void call_stop(struct mpi_call *call)
{
    call_count(call);
    if (LIKELY(!call->is_paused))
        call_trace(call);
}

INLINE int call_close(struct mpi_call *call, int result)
{
    if (call->is_traced)
        trace_publish(call->caller);
    call->caller->frame = 0;
    return result;
}

/* These two stand for call_start() and call_stop() around a call that can do file I/O. */
void call_start_with_io(struct mpi_call *call);
void call_stop_with_io(struct mpi_call *call);

/* Counts bytes that this call sends to a peer. Gives the pair that they were counted in, if any. */
INLINE struct probe_mpi_pair *call_count_sent(struct mpi_call *call, struct message message)
{
    if (UNLIKELY(call->is_paused))
        return NULL;
    world_add(&call->row->bytes, message.bytes);
    return caller_count_message(call->caller, message.peer, message.bytes);
}
