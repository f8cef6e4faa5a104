#include "formats/mpe/clog2_groups.h"

#include <stdlib.h>

#include "base/array.h"
#include "formats/bounds.h"

struct clog2_pair {
    const struct clog2_group *sides[2];
    int32_t index;
    UT_hash_handle hh;
};

struct clog2_membership clog2_read_membership(struct fields *body)
{
    struct clog2_membership membership;
    char host[CLOG2_HOST_BYTES + 1];

    membership.kind = fields_int32(body);
    membership.number = fields_int32(body);
    membership.rank = fields_int32(body);
    membership.world_rank = fields_int32(body);
    membership.uuid.random = fields_int32(body);
    membership.uuid.time_bits = fields_uint64(body);
    fields_text(body, host, CLOG2_HOST_BYTES);
    memcpy(membership.uuid.host, host, CLOG2_HOST_BYTES);
    return membership;
}

static void *allocate(struct clog2_groups *groups, size_t count, size_t bytes)
{
    void *item = count < MAX_TRACE_DEFINITIONS * 4 ? arena_alloc(&groups->arena, 1, bytes) : NULL;

    if (!item)
        builder_fail(groups->builder, "the trace has too many communicators to hold in memory");
    return item;
}

static struct clog2_group *group_of(struct clog2_groups *groups, const struct clog2_uuid *uuid)
{
    struct clog2_group *group;

    HASH_FIND(hh, groups->groups, uuid, sizeof(*uuid), group);
    if (!group && (group = allocate(groups, HASH_COUNT(groups->groups), sizeof(*group)))) {
        *group = (struct clog2_group){.uuid = *uuid, .index = MPI_NONE};
        HASH_ADD(hh, groups->groups, uuid, sizeof(*uuid), group);
        groups->arena.failed |= !HASH_ADDED(group);
    }
    return group;
}

static void set_member(struct clog2_groups *groups, struct clog2_group *group, int32_t rank,
                       int32_t world_rank)
{
    while (group->member_count <= (size_t)rank) {
        int32_t *member = ++groups->member_count <= MAX_TRACE_MEMBERS
                              ? ARRAY_APPEND(group->members, group->member_count)
                              : NULL;
        if (!member) {
            builder_fail(groups->builder, "the trace has more than %d members of communicators",
                         MAX_TRACE_MEMBERS);
            return;
        }
        *member = MPI_NONE;
    }
    group->members[rank] = world_rank;
}

const struct clog2_alias *clog2_groups_find(struct clog2_groups *groups, size_t file,
                                            int32_t number)
{
    uint64_t key = (uint64_t)file << 32 | (uint32_t)number;

    if (!groups->recent || groups->recent->key != key)
        HASH_FIND(hh, groups->aliases, &key, sizeof(key), groups->recent);
    return groups->recent;
}

static struct clog2_alias *add_alias(struct clog2_groups *groups, size_t file, int32_t number,
                                     struct clog2_group *group)
{
    struct clog2_alias *alias = (struct clog2_alias *)clog2_groups_find(groups, file, number);

    if (!alias && (alias = allocate(groups, HASH_COUNT(groups->aliases), sizeof(*alias)))) {
        *alias =
            (struct clog2_alias){(uint64_t)file << 32 | (uint32_t)number, group, .remote = group};
        HASH_ADD(hh, groups->aliases, key, sizeof(alias->key), alias);
        groups->arena.failed |= !HASH_ADDED(alias);
    }
    return alias;
}

void clog2_groups_add(struct clog2_groups *groups, size_t file, const struct clog2_membership *new)
{
    struct clog2_group *group = new->number < 0 ? NULL : group_of(groups, &new->uuid);
    struct clog2_alias *alias = group ? add_alias(groups, file, new->number, group) : NULL;

    if (groups->arena.failed)
        builder_fail(groups->builder, "out of memory");
    if (!alias)
        return;
    if (new->rank >= groups->ranks || new->world_rank >= groups->ranks || new->world_rank < 0) {
        builder_fail(groups->builder,
                     "the CLOG2 file is damaged: rank %d of a communicator is rank %d of %d",
                     new->rank, new->world_rank, groups->ranks);
        return;
    }
    if (new->rank >= 0)
        set_member(groups, group, new->rank, new->world_rank);
    if (new->kind == CLOG2_WORLD && !groups->world) {
        groups->world = group;
        for (int32_t rank = 0; rank < groups->ranks; rank++)
            set_member(groups, group, rank, rank);
    }
    /* Only a spill file uses an intercommunicator's number, and there its groups follow it. */
    if (new->kind == CLOG2_INTER)
        groups->open_inter = file ? alias : NULL;
    else if (new->kind == CLOG2_LOCAL_GROUP && groups->open_inter)
        groups->open_inter->local = group;
    else if (new->kind == CLOG2_REMOTE_GROUP && groups->open_inter)
        groups->open_inter->remote = group;
}

static int32_t join(struct clog2_groups *groups, const struct clog2_pair *pair)
{
    size_t first_count = pair->sides[0]->member_count;
    size_t count = first_count + pair->sides[1]->member_count;
    int32_t *members = calloc(count + 1, sizeof(*members));

    if (!members)
        return builder_fail(groups->builder, "out of memory");
    for (size_t i = 0; i < count; i++)
        members[i] =
            i < first_count ? pair->sides[0]->members[i] : pair->sides[1]->members[i - first_count];
    int32_t index = builder_communicator(groups->builder,
                                         &(struct mpi_communicator){members, count, first_count});
    free(members);
    return index;
}

int32_t clog2_groups_index(struct clog2_groups *groups, struct clog2_group *local,
                           struct clog2_group *remote)
{
    if (local == remote) {
        if (local->index == MPI_NONE)
            local->index = builder_communicator(
                groups->builder,
                &(struct mpi_communicator){local->members, .member_count = local->member_count});
        return local->index;
    }
    bool local_first = memcmp(&local->uuid, &remote->uuid, sizeof(local->uuid)) < 0;
    struct clog2_pair key = {.sides = {local_first ? local : remote, local_first ? remote : local}};
    struct clog2_pair *pair;

    HASH_FIND(hh, groups->pairs, key.sides, sizeof(key.sides), pair);
    if (!pair && (pair = allocate(groups, HASH_COUNT(groups->pairs), sizeof(*pair)))) {
        *pair = key;
        pair->index = join(groups, pair);
        HASH_ADD(hh, groups->pairs, sides, sizeof(key.sides), pair);
        if (!HASH_ADDED(pair))
            builder_fail(groups->builder, "out of memory");
    }
    return pair ? pair->index : MPI_NONE;
}

void clog2_groups_release(struct clog2_groups *groups)
{
    for (struct clog2_group *group = groups->groups; group; group = group->hh.next)
        free(group->members);
    HASH_CLEAR(hh, groups->groups);
    HASH_CLEAR(hh, groups->aliases);
    HASH_CLEAR(hh, groups->pairs);
    arena_release(&groups->arena);
}
