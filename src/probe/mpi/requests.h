/* Operations that have begun, by the handle of their request or matched message. */
#pragma once

#include "probe/mpi/communicators.h"

enum request_kind {
    REQUEST_SEND,
    REQUEST_RECEIVE,
    REQUEST_EXCHANGE, /* a receive whose status MPICH 4.0 does not fill in */
    REQUEST_COLLECTIVE,
};

struct request {
    struct request *next;
    word handle; /* a message's is inverted; 0 once it is removed */
    struct message message;
    struct probe_mpi_row *row;       /* that has its bytes, or will have; NULL during a pause */
    struct probe_mpi_pair *pair;     /* of a send */
    struct communicator *translator; /* held, for a receive from any source */
    const struct caller *user;       /* whose call has it, under MPI_THREAD_MULTIPLE */
    uint32_t number;                 /* in the trace, or 0 */
    uint8_t kind;
    bool is_persistent, is_active, was_cancelled;
};

bool requests_grow(void);

/* The next five need world_lock(). */
INLINE struct request *request_find(word handle)
{
    struct request *request = world.requests[handle_bucket(handle)];

    while (request && request->handle != handle)
        request = request->next;
    return request;
}

/* MPI can give a handle to one thread before another has seen its own operation of that handle
 * complete. So a call keeps its requests from other threads until requests_let_go(). */
INLINE struct request *request_take(const struct caller *caller, word handle)
{
    struct request *request = request_find(handle);

    if (LIKELY(!world.is_threaded))
        return request;
    while (request && (request->handle != handle || (request->user && request->user != caller)))
        request = request->next;
    if (request)
        request->user = caller;
    return request;
}

INLINE void request_link(struct request *request, word handle)
{
    struct request **bucket = &world.requests[handle_bucket(handle)];

    request->handle = handle;
    request->next = *bucket;
    *bucket = request;
}

INLINE void request_unlink(struct request *request)
{
    struct request **place = &world.requests[handle_bucket(request->handle)];

    while (*place != request)
        place = &(*place)->next;
    *place = request->next;
}

INLINE uint32_t request_next_number(const struct mpi_call *call)
{
    if (!call->is_traced)
        return 0;
    return LIKELY(++world.last_request) ? world.last_request : ++world.last_request;
}

/* NULL if there is no room. The trace then ends, as it would miss the completion. */
INLINE struct request *request_add(struct mpi_call *call, word handle, enum request_kind kind,
                                   struct message message)
{
    world_lock();
    struct request *request = world.free_requests || requests_grow() ? world.free_requests : NULL;
    if (LIKELY(request)) {
        world.free_requests = request->next;
        *request = (struct request){.message = message,
                                    .row = call->is_paused ? NULL : call->row,
                                    .number = request_next_number(call),
                                    .kind = (uint8_t)kind,
                                    .is_active = true};
        request_link(request, handle);
    }
    world_unlock();
    if (UNLIKELY(!request))
        trace_end(call->caller);
    return request;
}

INLINE void request_remove(struct request *request)
{
    if (UNLIKELY(request->translator))
        communicator_release(request->translator);
    world_lock();
    request_unlink(request);
    request->handle = 0;
    request->is_active = false;
    request->next = world.free_requests;
    world.free_requests = request;
    world_unlock();
}

INLINE struct request *request_of(const struct caller *caller, word handle)
{
    world_lock();
    struct request *request = request_take(caller, handle);
    world_unlock();
    return request;
}

/* Some may be NULL, or have been removed and be another thread's by now. */
INLINE void requests_let_go(const struct caller *caller, struct request **requests, int32_t count)
{
    if (LIKELY(!world.is_threaded))
        return;
    world_lock();
    for (int32_t i = 0; i < count; i++)
        if (requests[i] && requests[i]->user == caller)
            requests[i]->user = NULL;
    world_unlock();
}

INLINE bool request_is_done(word handle)
{
    return (handle & library.abi.done_mask) == library.abi.handles[ABI_REQUEST_DONE];
}

/* What a status says of a receive that was posted as `message`. */
INLINE struct message message_received(struct message message, struct communicator *translator,
                                       const int32_t *status)
{
    if (UNLIKELY(message.peer == PROBE_MPI_ANY)) {
        int32_t source = status[library.abi.source_at];
        message.peer = translator ? communicator_peer(translator, source)
                       : (uint32_t)source < (uint32_t)world.size ? source
                                                                 : PROBE_MPI_NONE;
    }
    message.tag = status[library.abi.tag_at];
    message.bytes = abi_status_bytes(&library.abi, status);
    return message;
}

/* Room for a status that the program does not ask for. */
struct spare_status {
    int64_t words[ABI_LARGEST_STATUS_BYTES / sizeof(int64_t)];
};

INLINE const int32_t *status_in(word *argument, void *spare)
{
    if (*argument == library.abi.status_ignore)
        *argument = (word)spare;
    return as_pointer(*argument);
}

/* The operations that a call is given, with NULL for those that are not followed. */
struct awaiting {
    struct request **requests;
    int32_t count;
    int32_t peer, tag; /* where all that are active have the same */
};

bool requests_make_room(struct caller *caller, int32_t count);

INLINE struct awaiting requests_find_all(struct caller *caller, word handles, int32_t count)
{
    struct awaiting awaiting = {NULL, 0, PROBE_MPI_NONE, PROBE_MPI_NONE};
    bool is_first = true;

    if (UNLIKELY(!handles || count <= 0) ||
        (UNLIKELY(count > caller->request_room) && !requests_make_room(caller, count)))
        return awaiting;
    awaiting.requests = caller->awaited;
    awaiting.count = count;
    world_lock();
    for (int32_t i = 0; i < count; i++) {
        struct request *request = awaiting.requests[i] =
            request_take(caller, handle_at(handles, i));
        if (!request || !request->is_active)
            continue;
        struct message *message = &request->message;
        awaiting.peer = is_first || awaiting.peer == message->peer ? message->peer : PROBE_MPI_NONE;
        awaiting.tag = is_first || awaiting.tag == message->tag ? message->tag : PROBE_MPI_NONE;
        is_first = false;
    }
    world_unlock();
    return awaiting;
}
