/* Communicators and windows: who their ranks are, and a key that their members agree on. */
#pragma once

#include "probe/mpi/call.h"

struct communicator {
    word handle;        /* 0 once it is freed; a window's is inverted */
    int32_t number;     /* in the trace, or PROBE_MPI_NONE */
    int32_t peer_count; /* the remote side's, in an intercommunicator */
    bool is_like_world, is_inter;
    uint8_t room_bits;
    int32_t size, rank, neighbour_count;
    int32_t holders, side;
    int32_t marks_number; /* plus 1 */
    word peers;           /* their group, unless it is like the world */
    uint64_t key;         /* 0 if its birth was not seen */
    uint64_t children;
    struct communicator *next;
    int32_t world_ranks[]; /* plus 2, so that 0 is one that has not been asked for */
};

bool communicators_start(void);

/* Gives one without ranks for a handle that is not valid. */
struct communicator *communicator_look_up(struct caller *caller, word handle, bool is_window);

INLINE struct communicator *communicator_cached(struct caller *caller, word handle, bool is_window)
{
    struct communicator *cached = caller->communicators[map_mix(handle) % CACHED_COMMUNICATORS];

    return LIKELY(cached && ACQUIRE(cached->handle) == handle)
               ? cached
               : communicator_look_up(caller, handle, is_window);
}

INLINE struct communicator *communicator_of(const struct mpi_call *call, word argument)
{
    return communicator_cached(call->caller, as_handle(argument), false);
}

int32_t communicator_translate(struct communicator *communicator, int32_t rank);

/* A world rank, PROBE_MPI_ANY or PROBE_MPI_NONE. */
INLINE int32_t communicator_peer(struct communicator *communicator, int32_t rank)
{
    if (UNLIKELY((uint32_t)rank >= (uint32_t)communicator->peer_count))
        return rank == library.abi.any_source ? PROBE_MPI_ANY : PROBE_MPI_NONE;
    if (communicator->is_like_world)
        return rank;
    int32_t known = LOAD(communicator->world_ranks[rank]);
    return LIKELY(known) ? known - 2 : communicator_translate(communicator, rank);
}

/* A receive from any source can outlast the handle. Gives what to release, which may be NULL. */
INLINE struct communicator *communicator_hold_for(struct communicator *communicator, int32_t peer)
{
    if (LIKELY(peer != PROBE_MPI_ANY || communicator->is_like_world))
        return NULL;
    ATOMIC_ADD(communicator->holders, 1);
    return communicator;
}

void communicator_release(struct communicator *communicator);

/* The number of a twin for the arrows that a program marks by hand, which would else be matched
 * with its real messages. */
int32_t communicator_for_marks(struct communicator *communicator);

/* How many it sends to in a collective of neighbours. */
int32_t communicator_neighbours(struct communicator *communicator);
