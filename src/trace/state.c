#include "trace/state.h"

#include <string.h>

void replay_out_of_memory(struct replay *replay)
{
    if (!replay->failed)
        error_format(replay->error, "out of memory");
    replay->failed = true;
}

void *pool_refill(struct replay *replay, struct pool *pool, size_t item_bytes)
{
    enum {
        BATCH = 1024
    };
    char *items = arena_alloc(&replay->arena, BATCH, item_bytes);

    if (!items) {
        replay_out_of_memory(replay);
        return NULL;
    }
    for (size_t i = BATCH; i-- > 0;) {
        memcpy(items + i * item_bytes, &pool->spare, sizeof(void *));
        pool->spare = items + i * item_bytes;
    }
    return pool->spare;
}

struct operation *operation_create(struct replay *replay, enum operation_kind kind, int32_t thread,
                                   const struct trace_event *event)
{
    struct operation *operation =
        pool_take(replay, &replay->operations[kind == OPERATION_COLLECTIVE], sizeof(*operation));

    if (!operation)
        return NULL;
    /* The rest is set before it is read. */
    operation->next = NULL;
    operation->call = operation->probe = NULL;
    operation->issue_ns = event->start_ns;
    operation->end_ns = MPI_NO_TIME;
    operation->bytes = event->bytes;
    operation->thread = thread;
    operation->peer = event->peer;
    operation->communicator = event->communicator;
    operation->tag = event->tag;
    operation->kind = (uint8_t)kind;
    operation->known = operation->is_void = operation->completed = operation->resolved = false;
    operation->only_if_met = kind == OPERATION_SEND;
    return operation;
}

/* A call that completes several operations waits for all at once, so the longest wait counts. */
static void charge(struct replay *replay, struct call *call, const struct operation *operation,
                   bool only_if_met)
{
    struct trace_span *span = &call->span;

    if (operation->wait_kind != WAIT_NONE && operation->awaited_ns > span->start_ns &&
        (operation->awaited_ns < span->end_ns || !only_if_met)) {
        int64_t until_ns =
            operation->awaited_ns < span->end_ns ? operation->awaited_ns : span->end_ns;
        int64_t wait_ns = until_ns - span->start_ns;
        /* Where the peer came to an exchange late, it is the message from it that was missed. */
        if (wait_ns > span->wait_ns ||
            (wait_ns && wait_ns == span->wait_ns && operation->wait_kind == WAIT_LATE_SENDER)) {
            span->wait_ns = wait_ns;
            span->wait_kind = operation->wait_kind;
            span->culprit = operation->culprit;
        }
    }
    call_release(replay, call);
}

static void end(struct replay *replay, struct operation *operation)
{
    if (operation->probe)
        charge(replay, operation->probe, operation, true);
    if (operation->call)
        charge(replay, operation->call, operation, operation->only_if_met);
    pool_give(&replay->operations[operation->kind == OPERATION_COLLECTIVE], operation);
}

void operation_complete(struct replay *replay, struct operation *operation, struct call *call)
{
    if (call && call->role != ROLE_TEST && call->role != ROLE_START && replay->wants_spans) {
        operation->call = call;
        call->holders++;
    }
    operation->completed = true;
    if (operation->resolved)
        end(replay, operation);
}

void operation_resolve(struct replay *replay, struct operation *operation, enum wait_kind kind,
                       int32_t culprit, int64_t awaited_ns)
{
    operation->wait_kind = (uint8_t)kind;
    operation->culprit = culprit;
    operation->awaited_ns = awaited_ns;
    operation->resolved = true;
    if (operation->completed)
        end(replay, operation);
}
