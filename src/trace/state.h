/* What the parts of a replay share. The first failure is kept in `failed`, and ends the replay at
 * the next event. */
#pragma once

#include "base/arena.h"
#include "trace/census.h"
#include "trace/cursor.h"
#include "trace/replay.h"
#include "trace/scout.h"
#include "trace/table.h"

/* A call whose wait is not yet known. Its thread and each of its open operations hold it. */
struct call {
    struct trace_span span;
    uint32_t holders;
    enum mpi_role role;
};

enum operation_kind {
    OPERATION_SEND,
    OPERATION_RECEIVE,
    OPERATION_COLLECTIVE
};

/* One process's part in a message or a collective. It ends when it has both completed in its own
 * process and been resolved against the others. */
struct operation {
    struct operation *next;
    struct call *call;  /* that completed it, if that call can wait */
    struct call *probe; /* that found this message before it was received */
    int64_t issue_ns;   /* MPI_NO_TIME for a receive whose post is not in the trace */
    int64_t end_ns;
    int64_t bytes;
    int64_t awaited_ns; /* when the other side came */
    uint32_t ordinal;   /* of its request; for a collective, its rank in the communicator */
    int32_t thread, peer, communicator, tag;
    int32_t culprit;
    uint8_t kind, wait_kind;
    bool known;     /* its peer and tag are, and so is that it will not be cancelled */
    bool is_void;   /* it takes no part in matching */
    bool completed; /* or never will */
    bool resolved;
    bool only_if_met; /* it waited only if the other side came before the call returned */
};

struct open_state {
    int64_t start_ns, nested_ns;
    int32_t region, site;
    bool has_payload;
    char payload[TRACE_PAYLOAD_BYTES];
};

struct thread_state {
    struct call *call, *probe; /* the latest of each, while a detail may still need it */
    struct open_state *states;
    size_t depth, room;
    size_t unkept; /* states inside those, for which there was no room */
    int64_t last_ns;
};

struct membership {
    int32_t communicator;
    uint32_t rank;
    int64_t entered; /* collectives so far */
};

struct process_state {
    struct cursor cursor;
    struct operation *first, *last; /* issued, and held up by an earlier one that is not known */
    size_t held, most_open, opened;
    struct table requests; /* open operations */
    struct table channels; /* to it, by sender, communicator and tag: the last of a ring */
    size_t backlog;        /* operations in those */
    struct membership *memberships;
    size_t membership_count;
    bool ended;     /* nothing more of it will be matched */
    bool abandoned; /* nor any message to it */
    bool scouted;
    struct forecast forecast;
    size_t first_thread, thread_count;
};

/* Items of one size, which are used again. */
struct pool {
    void *spare;
    size_t in_use;
};

struct replay {
    const struct job_mpi *mpi;
    const struct replay_visitor *visitor;
    bool wants_spans; /* if not, no call need wait to learn its wait */
    struct replay_totals totals;
    struct error *error;
    bool failed;

    struct process_state *processes;
    struct thread_state *threads;
    /* Those of collectives have the second pool of each. They wait for every member, and would
     * scatter the others, which are soon used again, over far more memory than a cache holds. */
    struct pool calls[2], operations[2];
    struct census census;
    size_t state_room; /* of all threads */
    struct arena arena;

    struct group *groups; /* the communicators, and then each world for its MPI_Finalize */
    size_t group_count;
    enum mpi_role *collective_roles; /* by region */
    struct trace_member *members;    /* room for the largest group */
    struct operation **arrivals;     /* likewise */
};

void replay_out_of_memory(struct replay *replay);
void *pool_refill(struct replay *replay, struct pool *pool, size_t item_bytes);

/* Not zeroed. NULL after replay_out_of_memory(). */
static inline void *pool_take(struct replay *replay, struct pool *pool, size_t item_bytes)
{
    void *item = pool->spare ? pool->spare : pool_refill(replay, pool, item_bytes);

    if (item) {
        __builtin_memcpy(&pool->spare, item, sizeof(void *));
        __builtin_prefetch(pool->spare, 1);
        pool->in_use++;
    }
    return item;
}

static inline void pool_give(struct pool *pool, void *item)
{
    __builtin_memcpy(item, &pool->spare, sizeof(void *));
    pool->spare = item;
    pool->in_use--;
}

#define REPLAY_VISIT(replay, what, ...)                                                \
    for (const struct replay_visitor *it = (replay)->visitor; it && !(replay)->failed; \
         it = it->next)                                                                \
    (replay)->failed = it->what && it->what(it->context, __VA_ARGS__, (replay)->error) < 0

static inline struct pool *pool_of_calls(struct replay *replay, enum mpi_role role)
{
    return &replay->calls[role >= ROLE_BARRIER];
}

static inline void call_release(struct replay *replay, struct call *call)
{
    if (--call->holders)
        return;
    REPLAY_VISIT(replay, span, &call->span);
    pool_give(pool_of_calls(replay, call->role), call);
}

struct operation *operation_create(struct replay *replay, enum operation_kind kind, int32_t thread,
                                   const struct trace_event *event);
/* Either of these two may end the operation. `call` may be NULL. */
void operation_complete(struct replay *replay, struct operation *operation, struct call *call);
void operation_resolve(struct replay *replay, struct operation *operation, enum wait_kind kind,
                       int32_t culprit, int64_t awaited_ns);
