/* Collectives. Their bytes are those that a member gives, or those that it gets if it gives none.
 * Arguments that MPI ignores at a member can hold anything, so they are not looked at. */
#include "probe/mpi/requests.h"

enum spread {
    NOTHING,
    ONE_BLOCK,
    BLOCK_FOR_EACH,
    OWN_COUNT, /* this member's entry in an array of counts */
    ALL_COUNTS,
    ALL_COUNTS_AND_TYPES,
};

/* Where a buffer's count and type are among the arguments. */
struct amount {
    uint8_t spread, count_at, type_at;
};

static const struct layout {
    uint8_t communicator_at; /* a root comes just before it, and a request just after */
    bool has_root;
    bool is_over_own_side;
    struct amount usual, in_place, at_root, at_root_between_groups;
} layouts[] = {
    [BARRIER] = {0},
    [BROADCAST] = {4, true, .usual = {ONE_BLOCK, 1, 2}},
    [REDUCE] = {6, true, .usual = {ONE_BLOCK, 2, 3}},
    [ALL_REDUCE] = {5, .usual = {ONE_BLOCK, 2, 3}},
    [REDUCE_SCATTER] = {5, .is_over_own_side = true, .usual = {BLOCK_FOR_EACH, 2, 3}},
    [REDUCE_SCATTER_V] = {5, .is_over_own_side = true, .usual = {ALL_COUNTS, 2, 3}},
    [GATHER] = {7, true, .usual = {ONE_BLOCK, 1, 2}, .in_place = {ONE_BLOCK, 4, 5},
                .at_root_between_groups = {BLOCK_FOR_EACH, 4, 5}},
    [GATHER_V] = {8, true, .usual = {ONE_BLOCK, 1, 2}, .in_place = {OWN_COUNT, 4, 6},
                  .at_root_between_groups = {ALL_COUNTS, 4, 6}},
    [SCATTER] = {7, true, .usual = {ONE_BLOCK, 4, 5}, .at_root = {BLOCK_FOR_EACH, 1, 2}},
    [SCATTER_V] = {8, true, .usual = {ONE_BLOCK, 5, 6}, .at_root = {ALL_COUNTS, 1, 3}},
    [ALL_GATHER] = {6, .usual = {ONE_BLOCK, 1, 2}, .in_place = {ONE_BLOCK, 4, 5}},
    [ALL_GATHER_V] = {7, .usual = {ONE_BLOCK, 1, 2}, .in_place = {OWN_COUNT, 4, 6}},
    [ALL_TO_ALL] = {6, .usual = {BLOCK_FOR_EACH, 1, 2}, .in_place = {BLOCK_FOR_EACH, 4, 5}},
    [ALL_TO_ALL_V] = {8, .usual = {ALL_COUNTS, 1, 3}, .in_place = {ALL_COUNTS, 5, 7}},
    [ALL_TO_ALL_W] = {8, .usual = {ALL_COUNTS_AND_TYPES, 1, 3},
                      .in_place = {ALL_COUNTS_AND_TYPES, 5, 7}},
};

static struct amount amount_of(const struct layout *layout, const struct communicator *communicator,
                               const word *a)
{
    if (layout->has_root) {
        int32_t root = (int32_t)a[layout->communicator_at - 1];
        bool is_root = root == (communicator->is_inter ? library.abi.root : communicator->rank);
        if (root == library.abi.no_process)
            return (struct amount){NOTHING, 0, 0};
        if (is_root && communicator->is_inter && layout->at_root_between_groups.spread)
            return layout->at_root_between_groups;
        if (is_root && layout->at_root.spread)
            return layout->at_root;
    }
    return a[0] == library.abi.in_place && layout->in_place.spread ? layout->in_place
                                                                   : layout->usual;
}

static int64_t count_at(word counts, int32_t index, unsigned entry)
{
    return entry % 2 ? ((const int64_t *)as_pointer(counts))[index] : int_at(counts, index);
}

static int64_t bytes_of(struct caller *caller, struct communicator *communicator, const word *a,
                        unsigned entry, unsigned traits)
{
    const struct layout *layout = &layouts[traits & TRAIT_KIND];
    struct amount amount = amount_of(layout, communicator, a);
    word count = a[amount.count_at], type = a[amount.type_at];
    int64_t sum = 0;

    if (amount.spread == NOTHING || communicator->size == 0)
        return 0;
    if (amount.spread == ONE_BLOCK)
        return caller_bytes(caller, as_count(count, entry), type);
    int32_t blocks = traits & NEIGHBOURS        ? communicator_neighbours(communicator)
                     : layout->is_over_own_side ? communicator->size
                                                : communicator->peer_count;
    if (amount.spread == BLOCK_FOR_EACH)
        return caller_bytes(caller, as_count(count, entry) * blocks, type);
    if (!count || !type)
        return 0;
    if (amount.spread == OWN_COUNT)
        return caller_bytes(caller, count_at(count, communicator->rank, entry), type);
    for (int32_t i = 0; i < blocks; i++)
        sum += amount.spread == ALL_COUNTS
                   ? count_at(count, i, entry)
                   : caller_bytes(caller, count_at(count, i, entry), handle_at(type, i));
    return amount.spread == ALL_COUNTS ? caller_bytes(caller, sum, type) : sum;
}

SHAPE(collective)
{
    const struct layout *layout = &layouts[traits & TRAIT_KIND];
    const word *last = &a[layout->communicator_at];
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(collective);
    struct communicator *communicator = communicator_of(&call, *last);
    struct message message = {communicator->number, PROBE_MPI_NONE, PROBE_MPI_NONE,
                              bytes_of(call.caller, communicator, a, entry, traits)};
    if (layout->has_root && (int32_t)last[-1] == library.abi.root)
        message.peer = world.rank;
    else if (layout->has_root && (int32_t)last[-1] >= 0)
        message.peer = communicator_peer(communicator, (int32_t)last[-1]);
    call_start(&call, message.peer, PROBE_MPI_NONE);
    int result = FORWARD(collective);
    call_stop(&call);
    if (UNLIKELY(result != 0 || call.is_paused))
        return call_close(&call, result);

    sole_add(&call.row->bytes, message.bytes);
    if (layout->usual.spread != NOTHING)
        sole_add(&call.caller->shared->sizes[1][size_class(message.bytes)], 1);
    if (call.is_traced) {
        const struct request *request = NULL;
        if (traits & NONBLOCKING && !request_is_done(handle_at(last[1], 0)))
            request = request_add(&call, handle_at(last[1], 0), REQUEST_COLLECTIVE, message);
        trace_message(call.caller, RECORD_COLLECTIVE, message, request ? request->number : 0);
    }
    return call_close(&call, result);
}
