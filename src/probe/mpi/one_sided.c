/* Calls on one target of a window. A transfer counts as a message from its origin to its target,
 * whichever way the data goes. */
#include "probe/mpi/communicators.h"

enum {
    NO_PLACE = -1
};

/* Where the arguments are. The count and type are the target's, which MPI never ignores. */
static const struct layout {
    int8_t target_at, window_at, count_at, type_at, operation_at;
    bool only_reads;
} layouts[] = {
    [PUT] = {3, 7, 5, 6, NO_PLACE, false},
    [GET] = {3, 7, 5, 6, NO_PLACE, true},
    [ACCUMULATE] = {3, 8, 5, 6, NO_PLACE, false},
    [GET_ACCUMULATE] = {6, 11, 8, 9, 10, false},
    [FETCH] = {3, 6, NO_PLACE, 2, 5, false},
    [SWAP] = {4, 6, NO_PLACE, 3, NO_PLACE, false},
    [LOCK] = {1, 3, NO_PLACE, NO_PLACE, NO_PLACE, false},
    [FLUSH] = {0, 1, NO_PLACE, NO_PLACE, NO_PLACE, false},
};

SHAPE(access)
{
    const struct layout *layout = &layouts[traits & TRAIT_KIND];
    int32_t target = (int32_t)a[layout->target_at];
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(access);
    struct communicator *window =
        communicator_cached(call.caller, ~as_handle(a[layout->window_at]), true);
    struct message message = {PROBE_MPI_NONE, communicator_peer(window, target), PROBE_MPI_NONE, 0};
    bool transfers = layout->type_at != NO_PLACE && target != library.abi.no_process;
    if (transfers)
        message.bytes = caller_bytes(
            call.caller, layout->count_at == NO_PLACE ? 1 : as_count(a[layout->count_at], entry),
            a[layout->type_at]);
    call_start(&call, message.peer, PROBE_MPI_NONE);
    int result = FORWARD(access);
    call_stop(&call);
    if (result != 0 || !transfers)
        return call_close(&call, result);

    bool only_reads = layout->only_reads ||
                      (layout->operation_at != NO_PLACE &&
                       as_handle(a[layout->operation_at]) == library.abi.handles[ABI_NO_OP]);
    call_count_sent(&call, message);
    if (call.is_traced)
        trace_message(call.caller, only_reads ? RECORD_GET : RECORD_PUT, message, 0);
    return call_close(&call, result);
}
