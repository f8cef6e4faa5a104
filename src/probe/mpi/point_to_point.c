/* Sends, receives and probes. Their arguments mostly start: buffer, count, type, peer, tag,
 * communicator. Nothing is counted of a transfer with MPI_PROC_NULL but the call. */
#include "probe/mpi/polls.h"
#include "probe/mpi/requests.h"

INLINE struct message addressed(struct communicator *communicator, word rank, word tag)
{
    return (struct message){communicator->number, communicator_peer(communicator, (int32_t)rank),
                            (int32_t)tag == ABI_ANY_TAG ? PROBE_MPI_ANY : (int32_t)tag, 0};
}

INLINE struct message outgoing(struct mpi_call *call, const word *a, word communicator,
                               unsigned entry)
{
    struct message message = addressed(communicator_of(call, communicator), a[3], a[4]);

    message.bytes = caller_bytes(call->caller, as_count(a[1], entry), a[2]);
    return message;
}

INLINE bool has_peer(word rank)
{
    return (int32_t)rank != library.abi.no_process;
}

INLINE void note_sent(struct mpi_call *call, struct message message)
{
    call_count_sent(call, message);
    if (call->is_traced)
        trace_message(call->caller, RECORD_SEND, message, 0);
}

INLINE void note_received(struct mpi_call *call, struct message message, uint32_t request)
{
    if (!call->is_paused)
        world_add(&call->row->bytes, message.bytes);
    if (call->is_traced)
        trace_message(call->caller, RECORD_RECEIVE, message, request);
}

INLINE void note_posted(struct mpi_call *call, word handle, enum request_kind kind,
                        struct communicator *communicator, struct message message)
{
    struct request *request = request_add(call, handle, kind, message);

    if (UNLIKELY(!request))
        return;
    request->translator = communicator_hold_for(communicator, message.peer);
    if (request->number)
        trace_request(call->caller, RECORD_POST, request->number);
}

SHAPE(send)
{
    struct mpi_call call;

    (void)traits;
    if (!call_open(&call, a, site, entry))
        return FORWARD(send);
    struct message message = outgoing(&call, a, a[5], entry);
    call_start(&call, message.peer, message.tag);
    int result = FORWARD(send);
    call_stop(&call);
    if (LIKELY(result == 0 && has_peer(a[3])))
        note_sent(&call, message);
    return call_close(&call, result);
}

SHAPE(start_send)
{
    struct mpi_call call;

    (void)traits;
    if (!call_open(&call, a, site, entry))
        return FORWARD(start_send);
    struct message message = outgoing(&call, a, a[5], entry);
    call_start(&call, message.peer, message.tag);
    int result = FORWARD(start_send);
    call_stop(&call);
    if (UNLIKELY(result != 0 || !has_peer(a[3])))
        return call_close(&call, result);

    word handle = handle_at(a[6], 0);
    struct probe_mpi_pair *pair = call_count_sent(&call, message);
    struct request *request =
        request_is_done(handle) ? NULL : request_add(&call, handle, REQUEST_SEND, message);
    if (request)
        request->pair = pair;
    if (call.is_traced)
        trace_message(call.caller, RECORD_SEND, message, request ? request->number : 0);
    return call_close(&call, result);
}

SHAPE(receive)
{
    struct spare_status spare;
    struct mpi_call call;

    (void)traits;
    if (!call_open(&call, a, site, entry))
        return FORWARD(receive);
    struct communicator *communicator = communicator_of(&call, a[5]);
    struct message message = addressed(communicator, a[3], a[4]);
    struct communicator *translator = communicator_hold_for(communicator, message.peer);
    const int32_t *status = status_in(&a[6], &spare);
    call_start(&call, message.peer, message.tag);
    int result = FORWARD(receive);
    call_stop(&call);
    if (LIKELY(result == 0 && has_peer(a[3])))
        note_received(&call, message_received(message, translator, status), 0);
    if (UNLIKELY(translator))
        communicator_release(translator);
    return call_close(&call, result);
}

SHAPE(start_receive)
{
    struct mpi_call call;

    (void)traits;
    if (!call_open(&call, a, site, entry))
        return FORWARD(start_receive);
    struct communicator *communicator = communicator_of(&call, a[5]);
    struct message message = addressed(communicator, a[3], a[4]);
    call_start(&call, message.peer, message.tag);
    int result = FORWARD(start_receive);
    call_stop(&call);
    if (LIKELY(result == 0 && has_peer(a[3])))
        note_posted(&call, handle_at(a[6], 0), REQUEST_RECEIVE, communicator, message);
    return call_close(&call, result);
}

/* Ends with: source, tag, communicator, and a status or a request. Its bytes are those sent. */
SHAPE(exchange)
{
    word *last = traits & REPLACES ? &a[5] : &a[8];
    struct spare_status spare;
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(exchange);
    struct communicator *communicator = communicator_of(&call, last[2]);
    struct message out = outgoing(&call, a, last[2], entry);
    struct message in = addressed(communicator, last[0], last[1]);
    struct communicator *translator = communicator_hold_for(communicator, in.peer);
    const int32_t *status = traits & NONBLOCKING ? NULL : status_in(&last[3], &spare);
    const struct message *awaited = has_peer(last[0]) ? &in : &out;
    call_start(&call, awaited->peer, awaited->tag);
    int result = FORWARD(exchange);
    call_stop(&call);

    if (result == 0 && has_peer(a[3]))
        note_sent(&call, out);
    if (result == 0 && has_peer(last[0]) && traits & NONBLOCKING) {
        in.bytes =
            traits & REPLACES ? out.bytes : caller_bytes(call.caller, as_count(a[6], entry), a[7]);
        note_posted(&call, handle_at(last[3], 0), REQUEST_EXCHANGE, communicator, in);
    } else if (result == 0 && has_peer(last[0]) && call.is_traced) {
        trace_message(call.caller, RECORD_RECEIVE, message_received(in, translator, status), 0);
    }
    communicator_release(translator);
    return call_close(&call, result);
}

/* A persistent send's bytes go to the calls that start it, and a receive's to this one. */
SHAPE(prepare)
{
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(prepare);
    struct message message = outgoing(&call, a, a[5], entry);
    call_start(&call, message.peer, message.tag);
    int result = FORWARD(prepare);
    call_stop(&call);

    struct request *request = NULL;
    if (result == 0 && has_peer(a[3]))
        request = request_add(&call, handle_at(a[6], 0),
                              traits & WRITES ? REQUEST_SEND : REQUEST_RECEIVE, message);
    if (request) {
        request->is_persistent = true;
        request->is_active = false;
        request->translator = communicator_hold_for(communicator_of(&call, a[5]), message.peer);
    }
    return call_close(&call, result);
}

static void activate(struct mpi_call *call, struct request *request, word handle)
{
    world_lock();
    if (handle != request->handle) { /* Open MPI can replace a buffered send's request */
        request_unlink(request);
        request_link(request, handle);
    }
    request->number = request_next_number(call);
    world_unlock();
    request->is_active = true;
    STORE(request->was_cancelled, false);
    if (request->kind == REQUEST_SEND) {
        request->row = call->is_paused ? NULL : call->row;
        request->pair = call_count_sent(call, request->message);
    }
    if (request->number && request->kind == REQUEST_SEND)
        trace_message(call->caller, RECORD_SEND, request->message, request->number);
    else if (request->number)
        trace_request(call->caller, RECORD_POST, request->number);
}

SHAPE(start)
{
    int32_t count = traits & MANY ? (int32_t)a[0] : 1;
    word handles = a[traits & MANY ? 1 : 0];
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(start);
    struct awaiting awaiting = requests_find_all(call.caller, handles, count);
    call_start(&call, PROBE_MPI_NONE, PROBE_MPI_NONE);
    int result = FORWARD(start);
    call_stop(&call);
    for (int32_t i = 0; i < awaiting.count && result == 0; i++)
        if (awaiting.requests[i] && awaiting.requests[i]->is_persistent)
            activate(&call, awaiting.requests[i], handle_at(handles, i));
    requests_let_go(call.caller, awaiting.requests, awaiting.count);
    return call_close(&call, result);
}

/* Source, tag, communicator, perhaps a flag, perhaps a message, and a status. A message is matched
 * here, so this is where its receive counts as posted. */
SHAPE(probe)
{
    word *found = traits & NONBLOCKING ? &a[4] : &a[3];
    struct spare_status spare;
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(probe);
    struct communicator *communicator = communicator_of(&call, a[2]);
    struct message message = addressed(communicator, a[0], a[1]);
    const int32_t *status = traits & MATCHES ? status_in(&found[1], &spare) : NULL;
    if (traits & NONBLOCKING)
        poll_start(&call, message.peer, message.tag);
    else
        call_start(&call, message.peer, message.tag);
    int result = FORWARD(probe);
    if (traits & NONBLOCKING && result == 0 && !int_at(a[3], 0)) {
        poll_stop_fruitless(&call);
        return call_close(&call, result);
    }
    poll_stop(&call);
    if (status && result == 0 && has_peer(a[0]))
        note_posted(&call, ~handle_at(found[0], 0), REQUEST_RECEIVE, communicator,
                    message_received(message, communicator, status));
    return call_close(&call, result);
}

/* Buffer, count, type, message, and a status or a request. */
SHAPE(receive_matched)
{
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(receive_matched);
    struct request *request = a[3] ? request_of(call.caller, ~handle_at(a[3], 0)) : NULL;
    call_start(&call, request ? request->message.peer : PROBE_MPI_NONE,
               request ? request->message.tag : PROBE_MPI_NONE);
    int result = FORWARD(receive_matched);
    call_stop(&call);
    if (request && result == 0 && traits & NONBLOCKING) {
        request->row = call.is_paused ? NULL : call.row;
        world_lock();
        request_unlink(request);
        request_link(request, handle_at(a[4], 0));
        world_unlock();
    } else if (request) {
        note_received(&call, request->message, request->number);
        request_remove(request);
    }
    requests_let_go(call.caller, &request, 1);
    return call_close(&call, result);
}
