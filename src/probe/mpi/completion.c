/* Waits and tests, and the other ends of requests. */
#include "probe/mpi/polls.h"
#include "probe/mpi/requests.h"

enum {
    REQUESTS_AT_ONCE = 128,
    MOST_REQUESTS = 1 << 20, /* 72 MB, for a program that never completes its sends */
};

bool requests_grow(void)
{
    struct request *fresh = world.request_count < MOST_REQUESTS
                                ? world_allocate_private(REQUESTS_AT_ONCE * sizeof(*fresh))
                                : NULL;

    for (int i = 0; fresh && i + 1 < REQUESTS_AT_ONCE; i++)
        fresh[i].next = &fresh[i + 1];
    world.free_requests = fresh;
    world.request_count += fresh ? REQUESTS_AT_ONCE : 0;
    return fresh;
}

/* The old room is kept: a call on another stack of this thread may still be using it. */
bool requests_make_room(struct caller *caller, int32_t count)
{
    size_t room = 2 * (size_t)count + 14;
    struct request **awaited =
        world_allocate_private(room * (sizeof(*awaited) + ABI_LARGEST_STATUS_BYTES));

    if (!awaited) {
        trace_end(caller);
        return false;
    }
    caller->awaited = awaited;
    caller->statuses = (int32_t *)(awaited + room);
    caller->request_room = (int64_t)room;
    return true;
}

static void add_bytes(struct probe_mpi_row *row, int64_t bytes)
{
    if (row && UNLIKELY(world.is_threaded)) /* it may be another thread's */
        ATOMIC_ADD(row->bytes, bytes);
    else if (row)
        row->bytes += bytes;
}

static void take_back(struct caller *caller, const struct request *request)
{
    int64_t *sizes = &caller->shared->sizes[0][size_class(request->message.bytes)];

    if (request->kind != REQUEST_SEND || !request->pair)
        return;
    add_bytes(request->row, -request->message.bytes);
    ATOMIC_ADD(request->pair->messages, -1);
    ATOMIC_ADD(request->pair->bytes, -request->message.bytes);
    *sizes -= *sizes > 0;
}

/* Without a status, a receive is taken to be as it was posted. */
INLINE void complete(struct mpi_call *call, struct request *request, const int32_t *status)
{
    if (!request || !request->is_active)
        return;
    /* What began in the trace also ends in it. */
    if (UNLIKELY(call->is_paused) && request->number && !call->is_traced)
        call_trace(call);
    bool is_traced = call->is_traced && request->number;

    if (UNLIKELY(request->was_cancelled) && status &&
        abi_status_is_cancelled(&library.abi, status)) {
        take_back(call->caller, request);
        if (is_traced)
            trace_request(call->caller, RECORD_CANCEL, request->number);
    } else if (request->kind == REQUEST_RECEIVE && LIKELY(status)) {
        struct message message = message_received(request->message, request->translator, status);
        if (LIKELY(!call->is_paused))
            add_bytes(request->row, message.bytes);
        if (is_traced)
            trace_message(call->caller, RECORD_RECEIVE, message, request->number);
    } else if (is_traced &&
               (request->kind == REQUEST_SEND || request->kind == REQUEST_COLLECTIVE)) {
        trace_request(call->caller, request->kind == REQUEST_SEND ? RECORD_SENT : RECORD_JOINED,
                      request->number);
    } else if (is_traced && request->message.peer >= 0 && request->message.tag >= 0) {
        trace_message(call->caller, RECORD_RECEIVE, request->message, request->number);
    }
    if (request->is_persistent)
        request->is_active = false;
    else
        request_remove(request);
}

/* After an error only the handles tell what has ended. */
static void complete_freed(struct mpi_call *call, struct awaiting awaiting, word handles)
{
    for (int32_t i = 0; i < awaiting.count; i++)
        if (awaiting.requests[i] && awaiting.requests[i]->handle != handle_at(handles, i))
            complete(call, awaiting.requests[i], NULL);
}

enum extent {
    ONE,  /* request, [flag], status */
    ANY,  /* count, requests, index, [flag], status */
    ALL,  /* count, requests, [flag], statuses */
    SOME, /* count, requests, count completed, indexes, statuses */
};

INLINE int await(word *a, word site, unsigned entry, enum extent extent, bool is_test)
{
    int flag_at = extent == ONE ? 1 : extent == ANY ? 3 : 2;
    int status_at = extent == SOME ? 4 : flag_at + is_test;
    word handles = a[extent != ONE];
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(wait);
    struct awaiting awaiting =
        requests_find_all(call.caller, handles, extent == ONE ? 1 : (int32_t)a[0]);
    const int32_t *statuses =
        awaiting.count ? status_in(&a[status_at], call.caller->statuses) : NULL;
    if (is_test)
        poll_start(&call, awaiting.peer, awaiting.tag);
    else
        call_start(&call, awaiting.peer, awaiting.tag);
    int result = FORWARD(wait);
    if (is_test && LIKELY(result == 0) &&
        (int_at(a[flag_at], 0) == 0 ||
         (extent != ONE && extent != ALL && int_at(a[2], 0) == ABI_UNDEFINED))) {
        poll_stop_fruitless(&call);
        return call_close(&call, result);
    }
    if (is_test)
        poll_stop(&call);
    else
        call_stop(&call);
    if (UNLIKELY(result != 0 || !awaiting.count)) {
        complete_freed(&call, awaiting, handles);
        return call_close(&call, result);
    }

    int32_t completed = extent == ALL ? awaiting.count : extent == SOME ? int_at(a[2], 0) : 1;
    size_t status_ints = library.abi.status_bytes / sizeof(*statuses);
    for (int32_t i = 0; i < completed; i++, statuses += status_ints) {
        int32_t index = extent == ANY ? int_at(a[2], 0) : extent == SOME ? int_at(a[3], i) : i;
        if ((uint32_t)index < (uint32_t)awaiting.count)
            complete(&call, awaiting.requests[index], statuses);
    }
    return call_close(&call, result);
}

#define AWAITING_SHAPE(name, extent, is_test)          \
    SHAPE(name)                                        \
    {                                                  \
        (void)traits;                                  \
        return await(a, site, entry, extent, is_test); \
    }

AWAITING_SHAPE(wait, ONE, false)
AWAITING_SHAPE(wait_any, ANY, false)
AWAITING_SHAPE(wait_all, ALL, false)
AWAITING_SHAPE(wait_some, SOME, false)
AWAITING_SHAPE(test, ONE, true)
AWAITING_SHAPE(test_any, ANY, true)
AWAITING_SHAPE(test_all, ALL, true)
AWAITING_SHAPE(test_some, SOME, true)

/* A test that completes nothing. Its second argument is the flag. */
SHAPE(peek)
{
    struct mpi_call call;

    (void)traits;
    if (!call_open(&call, a, site, entry))
        return FORWARD(peek);
    poll_start(&call, PROBE_MPI_NONE, PROBE_MPI_NONE);
    int result = FORWARD(peek);
    if (result == 0 && !int_at(a[1], 0))
        poll_stop_fruitless(&call);
    else
        poll_stop(&call);
    return call_close(&call, result);
}

SHAPE(cancel)
{
    struct mpi_call call;

    (void)traits;
    if (!call_open(&call, a, site, entry))
        return FORWARD(cancel);
    world_lock();
    struct request *request = a[0] ? request_find(handle_at(a[0], 0)) : NULL;
    if (request)
        request->was_cancelled = true;
    world_unlock();
    call_start(&call, PROBE_MPI_NONE, PROBE_MPI_NONE);
    int result = FORWARD(cancel);
    call_stop(&call);
    return call_close(&call, result);
}

/* Whether a freed receive ever takes a message cannot be known, so its post stays open. */
SHAPE(request_free)
{
    struct mpi_call call;

    (void)traits;
    if (!call_open(&call, a, site, entry))
        return FORWARD(request_free);
    struct request *request = a[0] ? request_of(handle_at(a[0], 0)) : NULL;
    call_start(&call, PROBE_MPI_NONE, PROBE_MPI_NONE);
    int result = FORWARD(request_free);
    call_stop(&call);
    if (!request || result != 0)
        return call_close(&call, result);
    bool is_send = request->kind == REQUEST_SEND;
    if (request->is_active && request->number && call.is_traced &&
        (is_send || request->was_cancelled))
        trace_request(call.caller, is_send ? RECORD_SENT : RECORD_CANCEL, request->number);
    request_remove(request);
    return call_close(&call, result);
}
