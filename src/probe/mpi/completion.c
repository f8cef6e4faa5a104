/* Waits and tests, and the other ends of requests. */
#include <string.h>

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
        world_allocate_private(room * (2 * sizeof(word) + ABI_LARGEST_STATUS_BYTES));

    if (!awaited) {
        trace_end(caller);
        return false;
    }
    caller->awaited = awaited;
    caller->handles = (word *)(awaited + room);
    caller->statuses = (int32_t *)(caller->handles + room);
    caller->request_room = (int64_t)room;
    return true;
}

static void add_bytes(struct probe_mpi_row *row, int64_t bytes)
{
    if (row)
        world_add(&row->bytes, bytes);
}

static void take_back(struct caller *caller, const struct request *request)
{
    int64_t *sizes = &caller->shared->sizes[0][size_class(request->message.bytes)];

    if (request->kind != REQUEST_SEND || !request->pair)
        return;
    add_bytes(request->row, -request->message.bytes);
    world_add(&request->pair->messages, -1);
    world_add(&request->pair->bytes, -request->message.bytes);
    sole_add(sizes, -(*sizes > 0));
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

    if (UNLIKELY(LOAD(request->was_cancelled)) && status &&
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

INLINE int flag_place(enum extent extent)
{
    return extent == ONE ? 1 : extent == ANY ? 3 : 2;
}

INLINE int status_place(enum extent extent, bool is_test)
{
    return extent == SOME ? 4 : flag_place(extent) + is_test;
}

INLINE int32_t request_count(const word *a, enum extent extent)
{
    return extent == ONE ? 1 : (int32_t)a[0];
}

INLINE bool found_nothing(const word *a, enum extent extent, int result)
{
    return LIKELY(result == 0) &&
           (int_at(a[flag_place(extent)], 0) == 0 ||
            (extent != ONE && extent != ALL && int_at(a[2], 0) == ABI_UNDEFINED));
}

INLINE void complete_all(struct mpi_call *call, struct awaiting awaiting, const word *a,
                         enum extent extent, bool is_test, int result)
{
    if (UNLIKELY(result != 0 || !awaiting.count)) {
        complete_freed(call, awaiting, a[extent != ONE]);
        return;
    }
    const int32_t *statuses = as_pointer(a[status_place(extent, is_test)]);
    int32_t completed = extent == ALL ? awaiting.count : extent == SOME ? int_at(a[2], 0) : 1;
    size_t status_ints = library.abi.status_bytes / sizeof(*statuses);
    for (int32_t i = 0; i < completed; i++, statuses += status_ints) {
        int32_t index = extent == ANY ? int_at(a[2], 0) : extent == SOME ? int_at(a[3], i) : i;
        if ((uint32_t)index < (uint32_t)awaiting.count)
            complete(call, awaiting.requests[index], statuses);
    }
}

/* Most tests in a tight loop find nothing, so their requests are looked up only afterwards, by a
 * copy of the handles. With threads, another could have been given those handles by then. */
INLINE bool keep_handles(const struct mpi_call *call, word handles, int32_t count)
{
    struct caller *caller = call->caller;

    if (!poll_is_untimed(call) || world.is_threaded || !handles || count <= 0 ||
        count > caller->request_room)
        return false;
    if (count == 1)
        caller->handles[0] = handle_at(handles, 0);
    else
        memcpy(caller->handles, as_pointer(handles), (size_t)count * library.abi.handle_bytes);
    return true;
}

INLINE int await(word *a, word site, unsigned entry, enum extent extent, bool is_test)
{
    int32_t count = request_count(a, extent);
    struct awaiting awaiting = {0};
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(wait);
    bool is_deferred = is_test && keep_handles(&call, a[extent != ONE], count);
    if (!is_deferred)
        awaiting = requests_find_all(call.caller, a[extent != ONE], count);
    if (is_deferred || awaiting.count)
        status_in(&a[status_place(extent, is_test)], call.caller->statuses);
    if (!is_test)
        call_start(&call, awaiting.peer, awaiting.tag);
    else if (!is_deferred)
        poll_start(&call, awaiting.peer, awaiting.tag);
    int result = FORWARD(wait);

    if (is_test && found_nothing(a, extent, result)) {
        poll_stop_fruitless(&call);
    } else {
        if (is_test)
            poll_stop(&call);
        else
            call_stop(&call);
        if (is_deferred)
            awaiting = requests_find_all(call.caller, (word)call.caller->handles, count);
        complete_all(&call, awaiting, a, extent, is_test, result);
    }
    requests_let_go(call.caller, awaiting.requests, awaiting.count);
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
        STORE(request->was_cancelled, true);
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
    struct request *request = a[0] ? request_of(call.caller, handle_at(a[0], 0)) : NULL;
    call_start(&call, PROBE_MPI_NONE, PROBE_MPI_NONE);
    int result = FORWARD(request_free);
    call_stop(&call);
    if (!request || result != 0) {
        requests_let_go(call.caller, &request, 1);
        return call_close(&call, result);
    }
    bool is_send = request->kind == REQUEST_SEND;
    if (request->is_active && request->number && call.is_traced &&
        (is_send || LOAD(request->was_cancelled)))
        trace_request(call.caller, is_send ? RECORD_SENT : RECORD_CANCEL, request->number);
    request_remove(request);
    return call_close(&call, result);
}
