/* A thread that calls MPI or names states: its rows, its caches and its trace. */
#pragma once

#include "probe/mpi/world.h"
#include "probe/thread.h"

enum {
    CACHED_COMMUNICATORS = 16,
    CACHED_TYPES = 32,
    NOT_READY = 1, /* in `frame` */
};

struct cached_type {
    word handle;
    uint64_t freed_types; /* any freed type's handle may come back as another's */
    int64_t bytes;
};

struct caller_trace {
    uint64_t *at, *end; /* both NULL before its first record, and once it has ended */
    struct chunks chunks;
    bool has_ended;
};

struct entered_state {
    struct probe_mpi_row *row; /* NULL if it was entered during a pause */
    int32_t region, row_number;
};

/* See polls.h. */
struct poll_pacing {
    int32_t untimed_planned, untimed_left; /* in this round; 0 unless a span of polls is open */
    int64_t poll_ticks;                    /* of the last timed one */
    int64_t all_timed_until;
};

struct caller {
    word frame; /* where on the stack the call in progress is, or 0 */
    struct probe_mpi_thread *shared;
    struct map rows;
    struct caller_trace trace;
    struct poll_pacing pacing;
    struct probe_mpi_pair **pairs; /* by world rank */
    struct request **awaited;      /* these three have room for that many requests */
    word *handles;
    int32_t *statuses;
    int64_t request_room;
    struct communicator *communicators[CACHED_COMMUNICATORS];
    struct cached_type types[CACHED_TYPES];
    struct map notes; /* see states.c */
    int64_t depth;
    struct entered_state states[PROBE_MPI_STATE_DEPTH];
};

/* The calling thread's, made if need be. NULL if the probe is not running or has no room. */
struct caller *caller_get(void);
/* For a call whose arguments are at `frame`. NULL if it is to be passed through. */
struct caller *caller_prepare(word frame);

/* The thread has left its call by a jump or an exception. */
void caller_abandon_call(struct caller *caller);
/* The thread is ending, and a later one will go on with its figures. */
void caller_retire(struct caller *caller);

/* NULL if there is no room, which counts a lost call. */
const struct map_entry *caller_add_row(struct caller *caller, unsigned region, word site);

static inline uint64_t row_key(unsigned region, word site)
{
    return site << 16 | (region + 1);
}

static inline const struct map_entry *caller_row(struct caller *caller, unsigned region, word site)
{
    const struct map_entry *entry = map_place(&caller->rows, row_key(region, site));

    return LIKELY(entry->address) ? entry : caller_add_row(caller, region, site);
}

int64_t caller_ask_type(struct cached_type *cached, word type);

static inline int64_t caller_bytes(struct caller *caller, int64_t count, word type)
{
    word handle = as_handle(type);
    struct cached_type *cached = &caller->types[map_mix(handle) % CACHED_TYPES];

    if (UNLIKELY(count <= 0))
        return 0;
    bool is_known = cached->handle == handle && cached->freed_types == LOAD(world.freed_types);
    return (int64_t)((uint64_t)count * (uint64_t)(LIKELY(is_known)
                                                      ? cached->bytes
                                                      : caller_ask_type(cached, handle)));
}

static inline size_t size_class(int64_t bytes)
{
    size_t class = (size_t)(63 - __builtin_clzll((uint64_t)bytes << 1 | 1));

    return class < PROBE_MPI_SIZE_CLASSES ? class : PROBE_MPI_SIZE_CLASSES - 1;
}

struct probe_mpi_pair *caller_add_pair(struct caller *caller, int32_t peer);

/* Gives the pair that it was counted in, if any. */
static inline struct probe_mpi_pair *caller_count_message(struct caller *caller, int32_t peer,
                                                          int64_t bytes)
{
    sole_add(&caller->shared->sizes[0][size_class(bytes)], 1);
    if (UNLIKELY(peer < 0))
        return NULL;
    struct probe_mpi_pair *pair = caller->pairs[peer];
    if (UNLIKELY(!pair) && !(pair = caller_add_pair(caller, peer)))
        return NULL;
    world_add(&pair->messages, 1);
    world_add(&pair->bytes, bytes);
    return pair;
}

/* In sites.c: fills in a row's object and offset, where the address lies in one. */
void site_locate(word return_address, struct probe_mpi_row *row);
