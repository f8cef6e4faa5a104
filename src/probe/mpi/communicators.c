#include "probe/mpi/communicators.h"

#include <string.h>

enum {
    RANKS_AT_ONCE = 128,
    LEAST_ROOM_BITS = 4,
    WORLD_KEY = 1,
    SELF_SEED = 2,
};

static struct communicator invalid = {.number = PROBE_MPI_NONE, .is_like_world = true};

static struct communicator *allocate(int32_t rank_count)
{
    uint8_t bits = LEAST_ROOM_BITS;

    while (INT64_C(1) << bits < rank_count)
        bits++;
    world_lock();
    struct communicator *communicator = world.free_communicators[bits];
    if (communicator)
        world.free_communicators[bits] = communicator->next;
    world_unlock();
    if (communicator)
        memset(communicator->world_ranks, 0, (size_t)rank_count * sizeof(int32_t));
    else
        communicator = world_allocate_private(sizeof(*communicator) + (sizeof(int32_t) << bits));
    if (communicator)
        communicator->room_bits = bits;
    return communicator;
}

/* A new entry with the members of `model`. NULL on failure. */
static struct communicator *describe(word model, bool is_like_world)
{
    struct communicator facts = {.number = PROBE_MPI_NONE,
                                 .is_like_world = is_like_world,
                                 .neighbour_count = -1,
                                 .holders = 1};
    int is_inter = 0;

    if (ASK(Comm_test_inter, model, &is_inter) != 0 || ASK(Comm_size, model, &facts.size) != 0 ||
        ASK(Comm_rank, model, &facts.rank) != 0)
        return NULL;
    facts.is_inter = is_inter;
    facts.peer_count = facts.size;
    if (is_inter && ASK(Comm_remote_size, model, &facts.peer_count) != 0)
        return NULL;
    struct communicator *communicator = allocate(is_like_world ? 0 : facts.peer_count);
    if (!communicator)
        return NULL;
    if (!is_like_world && (is_inter ? ASK(Comm_remote_group, model, &facts.peers)
                                    : ASK(Comm_group, model, &facts.peers)) != 0)
        return NULL;
    facts.room_bits = communicator->room_bits;
    /* Other threads may still look at the handle of an entry that they once used. */
    memcpy(&communicator->number, &facts.number,
           offsetof(struct communicator, world_ranks) - offsetof(struct communicator, number));
    return communicator;
}

void communicator_release(struct communicator *communicator)
{
    if (!communicator || __atomic_sub_fetch(&communicator->holders, 1, __ATOMIC_ACQ_REL) > 0)
        return;
    if (!communicator->is_like_world)
        ASK(Group_free, &communicator->peers);
    world_lock();
    communicator->next = world.free_communicators[communicator->room_bits];
    world.free_communicators[communicator->room_bits] = communicator;
    world_unlock();
}

static struct communicator **place_of(word handle)
{
    struct communicator **place = &world.communicators[handle_bucket(handle)];

    while (*place && (*place)->handle != handle)
        place = &(*place)->next;
    return place;
}

static void forget(word handle)
{
    world_lock();
    struct communicator **place = place_of(handle), *communicator = *place;
    if (communicator) {
        *place = communicator->next;
        STORE(communicator->handle, 0);
    }
    world_unlock();
    communicator_release(communicator);
}

static void remember(struct communicator *communicator, word handle)
{
    world_lock();
    *place_of(handle) = communicator;
    RELEASE(communicator->handle, handle);
    world_unlock();
}

static int32_t define_as(const struct communicator *communicator, uint64_t key)
{
    struct probe_mpi_group definition = {.definition.kind = PROBE_MPI_COMMUNICATOR,
                                         .key = key,
                                         .size = communicator->size,
                                         .rank = communicator->rank,
                                         .remote_size =
                                             communicator->is_inter ? communicator->peer_count : 0,
                                         .side = communicator->side};

    if (!communicator->key || LOAD(world.traces_have_ended))
        return PROBE_MPI_NONE;
    struct probe_lock lock = probe_lock();
    struct map_entry defined = world_define(&definition.definition, sizeof(definition));
    probe_unlock(lock);
    return defined.address ? (int32_t)defined.number : PROBE_MPI_NONE;
}

static void define(struct communicator *communicator, uint64_t key)
{
    communicator->key = key;
    communicator->number = define_as(communicator, key);
}

int32_t communicator_for_marks(struct communicator *communicator)
{
    world_lock();
    if (!communicator->marks_number)
        communicator->marks_number =
            1 + define_as(communicator, hash_with(communicator->key, UINT64_MAX));
    int32_t number = communicator->marks_number - 1;
    world_unlock();
    return number;
}

static bool add_predefined(enum abi_handle which, uint64_t key)
{
    struct communicator *communicator =
        describe(library.abi.handles[which], which == ABI_COMM_WORLD);

    if (communicator) {
        define(communicator, key);
        remember(communicator, library.abi.handles[which]);
    }
    return communicator;
}

bool communicators_start(void)
{
    return add_predefined(ABI_COMM_WORLD, WORLD_KEY) &&
           add_predefined(ABI_COMM_SELF, hash_with(SELF_SEED, (uint64_t)world.rank));
}

struct communicator *communicator_look_up(struct caller *caller, word handle, bool is_window)
{
    world_lock();
    struct communicator *communicator = *place_of(handle);
    world_unlock();

    /* It comes from another world, or from inside another call. */
    if (!communicator && !is_window && handle_is_usable(handle, ABI_COMM_NULL) &&
        (communicator = describe(handle, false))) {
        world_lock();
        struct communicator **place = place_of(handle), *rival = *place;
        if (!rival) {
            *place = communicator;
            RELEASE(communicator->handle, handle);
        }
        world_unlock();
        if (rival) {
            communicator_release(communicator);
            communicator = rival;
        }
    }
    caller->communicators[map_mix(handle) % CACHED_COMMUNICATORS] = communicator;
    return communicator ? communicator : &invalid;
}

static int32_t world_rank_in(word group, int32_t rank)
{
    int32_t world_rank = ABI_UNDEFINED;

    ASK(Group_translate_ranks, group, 1, &rank, world.group, &world_rank);
    return world_rank >= 0 && world_rank < world.size ? world_rank : PROBE_MPI_NONE;
}

/* One at a time, because Open MPI searches the whole world for each. */
int32_t communicator_translate(struct communicator *communicator, int32_t rank)
{
    int32_t world_rank = world_rank_in(communicator->peers, rank);

    STORE(communicator->world_ranks[rank], world_rank + 2);
    return world_rank;
}

int32_t communicator_neighbours(struct communicator *communicator)
{
    word handle = communicator->handle;
    int kind = ABI_UNDEFINED, count = 0, sources, is_weighted;

    if (communicator->neighbour_count >= 0)
        return communicator->neighbour_count;
    ASK(Topo_test, handle, &kind);
    if (kind == library.abi.cartesian && ASK(Cartdim_get, handle, &count) == 0)
        count *= 2;
    else if (kind == ABI_DIST_GRAPH)
        ASK(Dist_graph_neighbors_count, handle, &sources, &count, &is_weighted);
    else if (kind != ABI_UNDEFINED)
        ASK(Graph_neighbors_count, handle, communicator->rank, &count);
    return communicator->neighbour_count = count;
}

/* Of the world ranks of a group's first `count` members. */
static uint64_t hash_of_members(word group, int32_t count)
{
    int32_t ranks[RANKS_AT_ONCE], world_ranks[RANKS_AT_ONCE] = {0};
    uint64_t hash = 0;

    for (int32_t first = 0; first < count; first += RANKS_AT_ONCE) {
        int32_t some = count - first < RANKS_AT_ONCE ? count - first : RANKS_AT_ONCE;
        for (int32_t i = 0; i < some; i++)
            ranks[i] = first + i;
        ASK(Group_translate_ranks, group, some, ranks, world.group, world_ranks);
        for (int32_t i = 0; i < some; i++) {
            if (world_ranks[i] < 0)
                return 0;
            hash = hash_with(hash, (uint64_t)world_ranks[i]);
        }
    }
    return hash;
}

/* The members of a parent all count its children alike, and those of one birth share no member, so
 * their first members tell them apart. Without such a parent, the same members count alike how
 * often they have come together. */
static void christen(struct communicator *child, word model, uint64_t seed, bool by_members)
{
    uint64_t peers = 1, own = 0;
    word own_group = 0;

    if (!child->is_like_world)
        peers = hash_of_members(child->peers, by_members ? child->peer_count : 1);
    if (child->is_inter && ASK(Comm_group, model, &own_group) == 0) {
        own = hash_of_members(own_group, by_members ? child->size : 1);
        child->side = world_rank_in(own_group, 0) > communicator_peer(child, 0);
        ASK(Group_free, &own_group);
    }
    uint64_t key = seed && peers ? hash_with(seed, peers + own) : 0;
    if (key && by_members) {
        world_lock();
        struct map_entry *births = map_get(&world.births, key);
        key = births ? hash_with(key, (uint64_t)++births->number) : 0;
        world_unlock();
    }
    define(child, key);
}

SHAPE(comm_create)
{
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(comm_create);
    struct communicator *parent = communicator_of(&call, a[0]);
    uint64_t seed = traits & TAGGED       ? hash_with(parent->key, (uint32_t)a[2])
                    : traits & BY_MEMBERS ? WORLD_KEY
                    : parent->key         ? hash_with(parent->key, ++parent->children << 32)
                                          : 0;
    call_start(&call, PROBE_MPI_NONE, PROBE_MPI_NONE);
    int result = FORWARD(comm_create);
    call_stop(&call);

    word handle = result == 0 ? handle_at(a[traits & TRAIT_KIND], 0) : 0;
    if (!handle_is_usable(handle, ABI_COMM_NULL))
        return call_close(&call, result);
    /* A copy that is made without blocking cannot be asked about yet. */
    word model = traits & COPIES ? as_handle(a[0]) : handle;
    struct communicator *child = describe(model, traits & COPIES && parent->is_like_world);
    forget(handle);
    if (child) {
        christen(child, model, seed, traits & BY_MEMBERS);
        remember(child, handle);
    }
    return call_close(&call, result);
}

SHAPE(win_create)
{
    unsigned place = traits & TRAIT_KIND;
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(win_create);
    call_start(&call, PROBE_MPI_NONE, PROBE_MPI_NONE);
    int result = FORWARD(win_create);
    call_stop(&call);
    if (result == 0) {
        word parent = as_handle(a[place - (traits & ALLOCATES ? 2 : 1)]);
        struct communicator *window =
            describe(parent, communicator_of(&call, parent)->is_like_world);
        forget(~handle_at(a[place], 0));
        if (window)
            remember(window, ~handle_at(a[place], 0));
    }
    return call_close(&call, result);
}

/* It is forgotten first, because another thread can have its handle as soon as it is freed. That
 * holds inside other calls too: libraries free their own communicators from callbacks. */
SHAPE(comm_free)
{
    struct mpi_call call;
    bool is_open = call_open(&call, a, site, entry);

    if (ACQUIRE(world.is_running) && world.epoch == probe_epoch() && a[0]) {
        word handle = handle_at(a[0], 0);
        if (handle != library.abi.handles[ABI_COMM_WORLD] &&
            handle != library.abi.handles[ABI_COMM_SELF])
            forget(traits & WINDOW ? ~handle : handle);
    }
    if (!is_open)
        return FORWARD(comm_free);
    call_start(&call, PROBE_MPI_NONE, PROBE_MPI_NONE);
    int result = FORWARD(comm_free);
    call_stop(&call);
    return call_close(&call, result);
}
