/* Tests and probes. Those that find nothing fold into one span of the trace. In a tight loop of
 * them the clock would cost as much as the call, so only some are timed, and stand for the rest. */
#pragma once

#include "probe/mpi/call.h"

void poll_time_late(struct mpi_call *call);
void poll_stop_timed(struct mpi_call *call);

INLINE bool poll_is_untimed(const struct mpi_call *call)
{
    return call->caller->pacing.untimed_left && !call->is_paused;
}

/* In place of call_start(). */
INLINE void poll_start(struct mpi_call *call, int32_t peer, int32_t tag)
{
    if (!poll_is_untimed(call))
        call_start(call, peer, tag);
}

/* In place of call_stop(), for one that found something. */
INLINE void poll_stop(struct mpi_call *call)
{
    if (!call->start)
        poll_time_late(call);
    call_stop(call);
}

INLINE void poll_stop_fruitless(struct mpi_call *call)
{
    struct probe_mpi_polls *polls = &call->caller->shared->polls;

    if (call->start) {
        poll_stop_timed(call);
        return;
    }
    call->caller->pacing.untimed_left--;
    sole_add(&call->row->count, 1);
    RELEASE(polls->count, polls->count + 1);
}
