#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"
#include "store/mpi/gathering.h"
#include "store/symbols/symbols.h"
#include "wire/probe_mpi.h"

enum key_space {
    KEY_REGION,
    KEY_STATE_ID,
    KEY_STATE_END,
    KEY_INSTANT_ID,
    KEY_OBJECT,
    KEY_SITE,
    KEY_COMMUNICATOR,
};

struct gathered_key {
    UT_hash_handle hh;
    int32_t index;
    char bytes[];
};

#define APPEND(gathering, items, count) \
    ((__typeof__(items))or_fail(gathering, ARRAY_APPEND(items, count)))

static void *or_fail(struct gathering *gathering, void *item)
{
    gathering->arena.failed |= !item;
    return item;
}

/* Where the index of the thing so described is kept: MPI_NONE at first. NULL without memory. */
static int32_t *find(struct gathering *gathering, enum key_space space, int64_t first,
                     int64_t second, const char *name, const char *detail)
{
    const int64_t numbers[] = {space, first, second};
    struct buffer *key = &gathering->key;
    struct gathered_key *known;

    buffer_clear(key);
    buffer_append(key, numbers, sizeof(numbers));
    if (name)
        buffer_append(key, name, strlen(name) + 1);
    if (detail)
        buffer_add(key, detail);
    if (key->failed)
        return or_fail(gathering, NULL);
    HASH_FIND(hh, gathering->keys, key->data, key->length, known);
    if (known)
        return &known->index;
    if (!(known = arena_alloc(&gathering->arena, 1, sizeof(*known) + key->length)))
        return NULL;
    known->index = MPI_NONE;
    memcpy(known->bytes, key->data, key->length);
    HASH_ADD_KEYPTR(hh, gathering->keys, known->bytes, key->length, known);
    return or_fail(gathering, HASH_ADDED(known) ? &known->index : NULL);
}

void gathering_release_keys(struct gathering *gathering)
{
    HASH_CLEAR(hh, gathering->keys);
}

static int32_t intern_region(struct gathering *gathering, const struct mpi_region *region)
{
    int32_t *index = find(gathering, KEY_REGION, region->role, 0, region->name, region->format);
    struct arena *arena = &gathering->arena;
    struct mpi_region *added;

    if (index && *index == MPI_NONE &&
        (added = APPEND(gathering, gathering->regions, gathering->region_count))) {
        *added = (struct mpi_region){arena_text(arena, region->name), region->role,
                                     arena_text(arena, region->colour),
                                     arena_text(arena, region->format)};
        *index = (int32_t)gathering->region_count - 1;
    }
    return index ? *index : MPI_NONE;
}

static bool define_region(struct gathering *gathering, struct gathered_process *process,
                          struct bytes body)
{
    struct mpi_region_entry entry = mpi_take_region(&body);

    if (body.failed || !gathering_allows_gap(gathering, process->region_count,
                                             (uint64_t)entry.index, sizeof(*process->regions)))
        return false;
    while (process->region_count <= (size_t)entry.index) {
        struct gathered_region *unused = APPEND(gathering, process->regions, process->region_count);
        if (!unused)
            return true;
        *unused = (struct gathered_region){.region = MPI_NONE, .state_id = MPI_NO_STATE_ID};
    }
    if (!entry.region.name && entry.state_id == MPI_NO_STATE_ID)
        entry.region.name = "unnamed";
    process->regions[entry.index] = (struct gathered_region){
        .region = entry.region.name ? intern_region(gathering, &entry.region) : MPI_NONE,
        .is_instant = entry.region.role == ROLE_INSTANT,
        .state_id = entry.state_id};
    return true;
}

static void add_index(struct gathering *gathering, struct index_list *list, const int32_t *index)
{
    int32_t *added = APPEND(gathering, list->indices, list->count);

    if (added)
        *added = index ? *index : MPI_NONE;
}

static bool define_object(struct gathering *gathering, struct gathered_process *process,
                          struct bytes body)
{
    struct mpi_object_entry entry = mpi_take_object(&body), *added;

    if (body.failed)
        return false;
    int32_t *index =
        find(gathering, KEY_OBJECT, entry.stamp.bytes, entry.stamp.mark, entry.path, NULL);
    if (index && *index == MPI_NONE &&
        (added = APPEND(gathering, gathering->objects, gathering->object_count))) {
        *added = (struct mpi_object_entry){arena_text(&gathering->arena, entry.path), entry.stamp};
        *index = (int32_t)gathering->object_count - 1;
    }
    add_index(gathering, &process->objects, index);
    return true;
}

static bool define_site(struct gathering *gathering, struct gathered_process *process,
                        struct bytes body)
{
    struct mpi_site_entry entry = mpi_take_site(&body);
    struct gathered_site *added;

    if (body.failed || entry.object >= (int64_t)process->objects.count)
        return false;
    int32_t object = entry.object == MPI_NONE ? MPI_NONE : process->objects.indices[entry.object];
    int32_t *index = object == MPI_NONE
                         ? NULL
                         : find(gathering, KEY_SITE, object, (int64_t)entry.offset, NULL, NULL);
    if (index && *index == MPI_NONE &&
        (added = APPEND(gathering, gathering->sites, gathering->site_count))) {
        *added = (struct gathered_site){
            object, {.object = gathering->objects[object].path, .offset = entry.offset}};
        *index = (int32_t)gathering->site_count - 1;
    }
    add_index(gathering, &process->sites, index);
    return true;
}

static bool define_communicator(struct gathering *gathering, struct gathered_process *process,
                                struct bytes body)
{
    struct mpi_membership *added =
        APPEND(gathering, process->memberships, process->membership_count);

    if (added)
        *added = mpi_take_membership(&body);
    return !body.failed;
}

static bool (*const DEFINERS[])(struct gathering *, struct gathered_process *, struct bytes) = {
    [ENTRY_REGION] = define_region,
    [ENTRY_OBJECT] = define_object,
    [ENTRY_SITE] = define_site,
    [ENTRY_COMMUNICATOR] = define_communicator,
};

bool gathering_define(struct gathering *gathering, struct gathered_process *process, uint64_t type,
                      struct bytes body)
{
    return type >= ARRAY_LENGTH(DEFINERS) || !DEFINERS[type] ||
           DEFINERS[type](gathering, process, body);
}

static int32_t name_by_id(struct gathering *gathering, const struct gathered_region *state)
{
    struct mpi_region region = {.role = state->is_instant ? ROLE_INSTANT : ROLE_STATE};

    region.name = arena_printf(&gathering->arena, "%s %lld", state->is_instant ? "event" : "state",
                               (long long)probe_mpi_state_start(state->state_id));
    return intern_region(gathering, &region);
}

/* What an event id is to the state that some rank has described with it: its region, or the id that
 * opens or closes it. */
static int32_t *find_end(struct gathering *gathering, int32_t world, int32_t id, const char *what)
{
    gathering->no_index = MPI_NONE;
    return find(gathering, KEY_STATE_END, world, id, what, NULL) ?: &gathering->no_index;
}

static void note_ends(struct gathering *gathering, int32_t world,
                      const struct gathered_region *state)
{
    const int32_t ids[] = {probe_mpi_state_start(state->state_id),
                           probe_mpi_state_end(state->state_id)};

    for (size_t i = 0; i < ARRAY_LENGTH(ids); i++) {
        *find_end(gathering, world, ids[i], "region") = state->region;
        *find_end(gathering, world, ids[i], "opens") = ids[0];
        *find_end(gathering, world, ids[i], "closes") = ids[1];
    }
}

static bool take_as_end(struct gathering *gathering, int32_t world, struct gathered_region *event)
{
    int32_t id = (int32_t)event->state_id;

    if ((event->region = *find_end(gathering, world, id, "region")) == MPI_NONE)
        return false;
    int32_t opener = *find_end(gathering, world, id, "opens");
    event->opens = id == opener;
    event->closes = id == *find_end(gathering, world, id, "closes");
    event->follows_opener = event->closes && (int64_t)opener + 1 == id;
    return true;
}

/* The first round collects the descriptions, and the second hands them out. */
static void join_state(struct gathering *gathering, int32_t world, struct gathered_region *state,
                       bool is_second_round, struct job *job)
{
    int32_t *shared = find(gathering, state->is_instant ? KEY_INSTANT_ID : KEY_STATE_ID, world,
                           state->state_id, NULL, NULL);

    if (!shared)
        return;
    if (*shared == MPI_NONE)
        *shared = state->region;
    if (!is_second_round && !state->is_instant && state->region != MPI_NONE)
        note_ends(gathering, world, state);
    if (!is_second_round || state->region != MPI_NONE)
        return;
    if (*shared == MPI_NONE && state->is_instant && take_as_end(gathering, world, state))
        return;
    if (*shared == MPI_NONE) {
        *shared = name_by_id(gathering, state);
        job_warn(job, "Some MPE events were logged but never described, and go by their numbers.");
    }
    state->region = *shared;
}

void gathering_join_states(struct gathering *gathering, struct job *job)
{
    for (int round = 0; round < 2; round++) {
        for (size_t i = 0; i < gathering->process_count; i++) {
            struct gathered_process *process = gathering->processes[i];
            for (size_t j = 0; j < process->region_count; j++)
                if (process->regions[j].state_id != MPI_NO_STATE_ID)
                    join_state(gathering, process->world, &process->regions[j], round, job);
        }
    }
}

/* MPI_NONE if the members disagree, since a guess could match the wrong calls. */
static int32_t join_communicator(struct gathering *gathering, int32_t process,
                                 const struct mpi_membership *own)
{
    int32_t world = gathering->processes[process]->world;
    struct mpi_communicator *communicator;

    if (world == MPI_NONE || own->size > MPI_MAX_RANKS || own->place < 0 ||
        own->place >= own->size || own->first_side_count < 0 || own->first_side_count >= own->size)
        return MPI_NONE;
    int32_t *index = find(gathering, KEY_COMMUNICATOR, world, (int64_t)own->key, NULL, NULL);
    if (index && *index == MPI_NONE && gathering_claim_members(gathering, (size_t)own->size) &&
        (communicator =
             APPEND(gathering, gathering->communicators, gathering->communicator_count))) {
        struct index_list members = index_list_create(&gathering->arena, (size_t)own->size);
        *communicator = (struct mpi_communicator){members.indices, members.count,
                                                  (size_t)own->first_side_count};
        *index = (int32_t)gathering->communicator_count - 1;
    }
    if (!index || *index == MPI_NONE)
        return MPI_NONE;
    communicator = &gathering->communicators[*index];
    if (communicator->member_count != (size_t)own->size ||
        communicator->first_side_count != (size_t)own->first_side_count)
        return MPI_NONE;
    int32_t *member = (int32_t *)&communicator->members[own->place];
    if (*member == MPI_NONE)
        *member = process;
    return *member == process ? *index : MPI_NONE;
}

struct index_list gathering_join_communicators(struct gathering *gathering, int32_t process)
{
    const struct gathered_process *own = gathering->processes[process];
    struct index_list list = index_list_create(&gathering->arena, own->membership_count);

    for (size_t i = 0; i < list.count; i++)
        list.indices[i] = join_communicator(gathering, process, &own->memberships[i]);
    return list;
}

void gathering_resolve_sites(struct gathering *gathering, struct job *job)
{
    struct mpi_site **sites =
        arena_alloc(&gathering->arena, gathering->site_count + 1, sizeof(struct mpi_site *));

    for (size_t i = 0; sites && i < gathering->object_count; i++) {
        const struct mpi_object_entry *object = &gathering->objects[i];
        size_t count = 0;
        for (size_t j = 0; j < gathering->site_count; j++)
            if ((size_t)gathering->sites[j].object == i)
                sites[count++] = &gathering->sites[j].site;
        enum symbols_result result =
            symbols_resolve(object->path, object->stamp, sites, count, &gathering->arena);
        if (result == SYMBOLS_NO_LIBDW)
            job_warn(job, "MPI calls have no source lines: libdw, of elfutils, is not installed.");
        else if (result == SYMBOLS_LEFT_OUT)
            job_warn(job, "MPI calls have no source lines: this Sonde was built without libdw.");
        else if (result == SYMBOLS_CHANGED)
            job_warn(job,
                     "MPI calls in %s have no source lines: it has changed since it ran, or "
                     "cannot be read here.",
                     object->path);
    }
}
