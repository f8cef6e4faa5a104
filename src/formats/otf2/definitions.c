#include "formats/otf2/definitions.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/bounds.h"
#include "formats/otf2/complaint.h"

/* The library's callbacks are given much that is of no use here. */
#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters) */

struct tree_node {
    OTF2_StringRef name, class_name;
    OTF2_SystemTreeNodeRef parent;
};

struct region {
    OTF2_StringRef name, description;
    bool is_artificial, is_resolved;
    int32_t index;
};

static struct table_key key_of(enum otf2_kind kind, uint64_t id)
{
    return (struct table_key){(int32_t)kind, (int32_t)(id >> 32), (int32_t)id};
}

void *otf2_find(const struct otf2_definitions *definitions, enum otf2_kind kind, uint64_t id)
{
    const struct table_slot *slot = table_find(&definitions->table, key_of(kind, id));

    return slot ? slot->item : NULL;
}

const char *otf2_text(const struct otf2_definitions *definitions, OTF2_StringRef id)
{
    const char *text = otf2_find(definitions, OTF2_DEF_STRING, id);

    return text ? text : "";
}

/* Keeps a copy of the item, or zeros where that is NULL. */
static void *define(struct otf2_definitions *definitions, enum otf2_kind kind, uint64_t id,
                    const void *item, size_t bytes)
{
    if (definitions->table.count >= 4 * MAX_TRACE_DEFINITIONS) {
        builder_fail(definitions->builder, "the trace has more than %d definitions",
                     4 * MAX_TRACE_DEFINITIONS);
        return NULL;
    }
    struct table_slot *slot = table_add(&definitions->table, key_of(kind, id));
    if (!slot || !(slot->item = arena_alloc(&definitions->arena, 1, bytes))) {
        builder_fail(definitions->builder, "out of memory");
        return NULL;
    }
    return item ? memcpy(slot->item, item, bytes) : slot->item;
}

static OTF2_CallbackCode go_on_if(const void *defined)
{
    return defined ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

static OTF2_CallbackCode clock_cb(void *context, uint64_t resolution, uint64_t offset,
                                  uint64_t length, uint64_t unix_ns)
{
    struct otf2_definitions *definitions = context;

    definitions->ticks_per_s = resolution;
    definitions->first_tick = offset;
    if (unix_ns && unix_ns != OTF2_UNDEFINED_TIMESTAMP)
        definitions->builder->job->start_unix_s = (double)unix_ns / 1e9;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode string_cb(void *context, OTF2_StringRef self, const char *text)
{
    struct otf2_definitions *definitions = context;
    size_t length = strnlen(text, MAX_TRACE_NAME_BYTES);
    char *copy = define(definitions, OTF2_DEF_STRING, self, NULL, length + 1);

    definitions->is_from_eztrace |= strcmp(text, "EZTrace finalize") == 0;
    return go_on_if(copy ? memcpy(copy, text, length) : NULL);
}

static OTF2_CallbackCode tree_node_cb(void *context, OTF2_SystemTreeNodeRef self,
                                      OTF2_StringRef name, OTF2_StringRef class_name,
                                      OTF2_SystemTreeNodeRef parent)
{
    struct tree_node node = {name, class_name, parent};

    return go_on_if(define(context, OTF2_DEF_TREE_NODE, self, &node, sizeof(node)));
}

static OTF2_CallbackCode process_cb(void *context, OTF2_LocationGroupRef self, OTF2_StringRef name,
                                    OTF2_LocationGroupType type, OTF2_SystemTreeNodeRef parent,
                                    OTF2_LocationGroupRef creator)
{
    struct otf2_process process = {
        .parent = parent,
        .creator = type == OTF2_LOCATION_GROUP_TYPE_ACCELERATOR ? creator : self,
        .id = MPI_NONE,
        .self = MPI_NONE,
    };

    return go_on_if(define(context, OTF2_DEF_PROCESS, self, &process, sizeof(process)));
}

static OTF2_CallbackCode location_cb(void *context, OTF2_LocationRef self, OTF2_StringRef name,
                                     OTF2_LocationType type, uint64_t event_count,
                                     OTF2_LocationGroupRef group)
{
    struct otf2_definitions *definitions = context;
    struct otf2_location location = {self, group, type == OTF2_LOCATION_TYPE_METRIC,
                                     .has_events = event_count > 0};

    if (otf2_find(definitions, OTF2_DEF_LOCATION, self))
        return OTF2_CALLBACK_SUCCESS;
    struct otf2_location **slot = ARRAY_APPEND(definitions->locations, definitions->location_count);
    if (!slot)
        builder_fail(definitions->builder, "out of memory");
    else
        *slot = define(context, OTF2_DEF_LOCATION, self, &location, sizeof(location));
    return go_on_if(slot ? *slot : NULL);
}

static OTF2_CallbackCode region_cb(void *context, OTF2_RegionRef self, OTF2_StringRef name,
                                   OTF2_StringRef canonical_name, OTF2_StringRef description,
                                   OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   OTF2_RegionFlag flags, OTF2_StringRef file, uint32_t first_line,
                                   uint32_t last_line)
{
    struct region region = {name, description,
                            .is_artificial = role == OTF2_REGION_ROLE_ARTIFICIAL ||
                                             paradigm == OTF2_PARADIGM_MEASUREMENT_SYSTEM};

    return go_on_if(define(context, OTF2_DEF_REGION, self, &region, sizeof(region)));
}

/* EZTrace gives one id to the list of ranks and to the world's group, so they are kept apart. */
static OTF2_CallbackCode group_cb(void *context, OTF2_GroupRef self, OTF2_StringRef name,
                                  OTF2_GroupType type, OTF2_Paradigm paradigm, OTF2_GroupFlag flags,
                                  uint32_t count, const uint64_t *members)
{
    struct otf2_definitions *definitions = context;

    if (paradigm != OTF2_PARADIGM_MPI)
        return OTF2_CALLBACK_SUCCESS;
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS && count) {
        uint64_t *copy = arena_alloc(&definitions->arena, count, sizeof(*copy));
        if (!copy)
            builder_fail(definitions->builder, "out of memory");
        definitions->rank_locations = copy;
        definitions->rank_count = count;
        return go_on_if(copy ? memcpy(copy, members, count * sizeof(*copy)) : NULL);
    }
    if (type != OTF2_GROUP_TYPE_COMM_GROUP && type != OTF2_GROUP_TYPE_COMM_SELF)
        return OTF2_CALLBACK_SUCCESS;
    struct otf2_group *group =
        define(context, OTF2_DEF_GROUP, self, NULL, sizeof(*group) + count * sizeof(int32_t));
    if (group)
        *group = (struct otf2_group){type == OTF2_GROUP_TYPE_COMM_SELF,
                                     flags & OTF2_GROUP_FLAG_GLOBAL_MEMBERS, count};
    for (size_t i = 0; group && i < count; i++)
        group->ranks[i] = members[i] < MAX_TRACE_THREADS ? (int32_t)members[i] : MPI_NONE;
    return go_on_if(group);
}

static OTF2_CallbackCode intercommunicator_cb(void *context, OTF2_CommRef self, OTF2_StringRef name,
                                              OTF2_GroupRef first, OTF2_GroupRef second,
                                              OTF2_CommRef common, OTF2_CommFlag flags)
{
    struct otf2_communicator added = {.sides = {first, second}, .index = MPI_NONE};

    return go_on_if(define(context, OTF2_DEF_COMMUNICATOR, self, &added, sizeof(added)));
}

static OTF2_CallbackCode communicator_cb(void *context, OTF2_CommRef self, OTF2_StringRef name,
                                         OTF2_GroupRef group, OTF2_CommRef parent,
                                         OTF2_CommFlag flags)
{
    return intercommunicator_cb(context, self, name, group, OTF2_UNDEFINED_GROUP, parent, flags);
}

static OTF2_CallbackCode window_cb(void *context, OTF2_RmaWinRef self, OTF2_StringRef name,
                                   OTF2_CommRef communicator, OTF2_RmaWinFlag flags)
{
    return go_on_if(define(context, OTF2_DEF_WINDOW, self, &communicator, sizeof(communicator)));
}

static OTF2_CallbackCode metric_member_cb(void *context, OTF2_MetricMemberRef self,
                                          OTF2_StringRef name, OTF2_StringRef description,
                                          OTF2_MetricType type, OTF2_MetricMode mode,
                                          OTF2_Type value_type, OTF2_Base base, int64_t exponent,
                                          OTF2_StringRef unit)
{
    struct otf2_metric_member member = {name, unit, mode,
                                        pow(base == OTF2_BASE_BINARY ? 2 : 10, (double)exponent)};

    return go_on_if(define(context, OTF2_DEF_METRIC_MEMBER, self, &member, sizeof(member)));
}

static OTF2_CallbackCode metric_class_cb(void *context, OTF2_MetricRef self, uint8_t count,
                                         const OTF2_MetricMemberRef *members,
                                         OTF2_MetricOccurrence occurrence, OTF2_RecorderKind kind)
{
    struct otf2_metric *metric =
        define(context, OTF2_DEF_METRIC, self, NULL, sizeof(*metric) + count * sizeof(*members));

    if (metric)
        *metric = (struct otf2_metric){self, count};
    for (size_t i = 0; metric && i < count; i++)
        metric->members[i] = members[i];
    return go_on_if(metric);
}

static OTF2_CallbackCode metric_instance_cb(void *context, OTF2_MetricRef self,
                                            OTF2_MetricRef of_class, OTF2_LocationRef recorder,
                                            OTF2_MetricScope scope, uint64_t scope_id)
{
    struct otf2_metric metric = {.of_class = of_class};

    return go_on_if(define(context, OTF2_DEF_METRIC, self, &metric, sizeof(metric)));
}

/* NULL where the tree has no node above the process, as EZTrace's has not. */
static const char *host_of(const struct otf2_definitions *definitions,
                           const struct otf2_process *process)
{
    const struct tree_node *node = otf2_find(definitions, OTF2_DEF_TREE_NODE, process->parent);

    for (int depth = 0; node && depth < MAX_NESTING; depth++) {
        if (strcmp(otf2_text(definitions, node->class_name), "node") == 0)
            return otf2_text(definitions, node->name);
        node = otf2_find(definitions, OTF2_DEF_TREE_NODE, node->parent);
    }
    return NULL;
}

static int place_locations(struct otf2_definitions *definitions)
{
    for (size_t i = 0; i < definitions->location_count; i++) {
        struct otf2_location *location = definitions->locations[i];
        struct otf2_process *group = otf2_find(definitions, OTF2_DEF_PROCESS, location->group);
        if (!group)
            return builder_fail(definitions->builder,
                                "the OTF2 trace is damaged: a thread belongs to no process");
        location->process = otf2_find(definitions, OTF2_DEF_PROCESS, group->creator);
        location->process = location->process ? location->process : group;
        location->thread = location->has_only_metrics ? 0 : location->process->thread_count++;
    }
    for (size_t rank = 0; rank < definitions->rank_count; rank++) {
        const struct otf2_location *location =
            otf2_find(definitions, OTF2_DEF_LOCATION, definitions->rank_locations[rank]);
        if (location && location->process->id == MPI_NONE)
            location->process->id = (int32_t)rank;
    }
    return 0;
}

static void add_processes(struct otf2_definitions *definitions)
{
    struct trace_builder *builder = definitions->builder;
    int32_t next_id = (int32_t)definitions->rank_count;
    bool has_hosts = true;

    for (size_t i = 0; i < definitions->location_count; i++)
        has_hosts &= host_of(definitions, definitions->locations[i]->process) != NULL;
    for (size_t i = 0; i < definitions->location_count; i++) {
        struct otf2_process *group = definitions->locations[i]->process;
        if (group->id == MPI_NONE)
            group->id = next_id++;
        struct mpi_process *process = builder_process(builder, group->id);
        if (!process)
            return;
        if ((size_t)group->id >= definitions->rank_count)
            process->world = process->rank = MPI_NONE;
        if (has_hosts && !(process->node = job_node(builder->job, host_of(definitions, group))))
            builder_fail(builder, "out of memory");
    }
}

OTF2_ErrorCode otf2_read_definitions(struct otf2_definitions *definitions, OTF2_Reader *reader)
{
    OTF2_GlobalDefReader *global = OTF2_Reader_GetGlobalDefReader(reader);
    OTF2_GlobalDefReaderCallbacks *calls = global ? OTF2_GlobalDefReaderCallbacks_New() : NULL;
    uint64_t count;

    if (!calls)
        return OTF2_ERROR_INVALID_DATA;
    OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(calls, clock_cb);
    OTF2_GlobalDefReaderCallbacks_SetStringCallback(calls, string_cb);
    OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(calls, tree_node_cb);
    OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(calls, process_cb);
    OTF2_GlobalDefReaderCallbacks_SetLocationCallback(calls, location_cb);
    OTF2_GlobalDefReaderCallbacks_SetRegionCallback(calls, region_cb);
    OTF2_GlobalDefReaderCallbacks_SetGroupCallback(calls, group_cb);
    OTF2_GlobalDefReaderCallbacks_SetCommCallback(calls, communicator_cb);
    OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(calls, intercommunicator_cb);
    OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(calls, window_cb);
    OTF2_GlobalDefReaderCallbacks_SetMetricMemberCallback(calls, metric_member_cb);
    OTF2_GlobalDefReaderCallbacks_SetMetricClassCallback(calls, metric_class_cb);
    OTF2_GlobalDefReaderCallbacks_SetMetricInstanceCallback(calls, metric_instance_cb);
    OTF2_Reader_RegisterGlobalDefCallbacks(reader, global, calls, definitions);
    OTF2_GlobalDefReaderCallbacks_Delete(calls);
    OTF2_ErrorCode code = OTF2_Reader_ReadAllGlobalDefinitions(reader, global, &count);
    OTF2_Reader_CloseGlobalDefReader(reader, global);

    if (code == OTF2_SUCCESS && !definitions->ticks_per_s)
        builder_fail(definitions->builder, "the OTF2 trace does not say how fast its clock runs");
    if (code == OTF2_SUCCESS && place_locations(definitions) == 0)
        add_processes(definitions);
    return code;
}

void otf2_definitions_release(struct otf2_definitions *definitions)
{
    free(definitions->locations);
    table_release(&definitions->table);
    arena_release(&definitions->arena);
}

static int32_t add_region(struct otf2_definitions *definitions, const struct region *region)
{
    const char *name = otf2_text(definitions, region->name);
    char c_name[64];

    if (region->is_artificial || (definitions->is_from_eztrace &&
                                  (text_starts_with(name, "EZTrace ") || !strcmp(name, "Working"))))
        return MPI_NONE;
    /* EZTrace names a call from Fortran as the linker does. */
    if (definitions->is_from_eztrace && text_starts_with(name, "mpi_") && name[4] &&
        text_ends_with(name, "_")) {
        snprintf(c_name, sizeof(c_name), "MPI_%.*s", (int)strlen(name) - 5, name + 4);
        c_name[4] = (char)toupper((unsigned char)c_name[4]);
        name = c_name;
    }
    bool is_instant =
        !strcmp(otf2_text(definitions, region->description), OTF2_INSTANT_DESCRIPTION);
    return builder_region(
        definitions->builder,
        &(struct mpi_region){name, .role = is_instant ? ROLE_INSTANT : mpi_role_of(name)});
}

int32_t otf2_region(struct otf2_definitions *definitions, OTF2_RegionRef id)
{
    struct region *region = otf2_find(definitions, OTF2_DEF_REGION, id);

    if (!region)
        return builder_fail(definitions->builder,
                            "the OTF2 trace is damaged: region %u is not defined", id);
    if (!region->is_resolved)
        region->index = add_region(definitions, region);
    region->is_resolved = true;
    return region->index;
}

static int32_t world_rank(const struct otf2_definitions *definitions, int64_t rank)
{
    return rank >= 0 && (size_t)rank < definitions->rank_count ? (int32_t)rank : MPI_NONE;
}

static void resolve(struct otf2_definitions *definitions, struct otf2_communicator *communicator)
{
    const struct otf2_group **groups = communicator->groups;

    communicator->is_resolved = true;
    for (size_t side = 0; side < 2; side++)
        groups[side] = otf2_find(definitions, OTF2_DEF_GROUP, communicator->sides[side]);
    if (!groups[0] || groups[0]->is_self)
        return;
    size_t first_count = groups[0]->count, count = first_count + (groups[1] ? groups[1]->count : 0);
    int32_t *members = calloc(count + 1, sizeof(*members));
    if (!members) {
        builder_fail(definitions->builder, "out of memory");
        return;
    }
    for (size_t i = 0; i < count; i++)
        members[i] = world_rank(definitions, i < first_count ? groups[0]->ranks[i]
                                                             : groups[1]->ranks[i - first_count]);
    communicator->index = builder_communicator(
        definitions->builder,
        &(struct mpi_communicator){members, count, groups[1] ? first_count : 0});
    free(members);
}

/* The group in which the process's peers are. */
static const struct otf2_group *peers_of(struct otf2_communicator *communicator,
                                         const struct otf2_process *user)
{
    const struct otf2_group *first = communicator->groups[0];

    if (!communicator->groups[1])
        return first;
    if (communicator->last_user != user) {
        communicator->last_user = user;
        communicator->last_side = 1;
        for (size_t i = 0; i < first->count; i++)
            if (first->ranks[i] == user->id)
                communicator->last_side = 0;
    }
    return communicator->groups[!communicator->last_side];
}

void otf2_address(struct otf2_definitions *definitions, struct otf2_process *user,
                  OTF2_CommRef communicator_id, uint32_t rank, struct trace_event *detail)
{
    struct otf2_communicator *communicator =
        otf2_find(definitions, OTF2_DEF_COMMUNICATOR, communicator_id);

    detail->peer = detail->communicator = MPI_NONE;
    if (communicator && !communicator->is_resolved)
        resolve(definitions, communicator);
    if (!communicator || !communicator->groups[0])
        return;
    const struct otf2_group *peers = peers_of(communicator, user);
    detail->communicator = communicator->index;
    if (peers->is_self) {
        if (user->self == MPI_NONE)
            user->self = builder_communicator(
                definitions->builder, &(struct mpi_communicator){&user->id, .member_count = 1});
        detail->communicator = user->self;
        detail->peer = rank == 0 ? user->id : MPI_NONE;
    } else if (rank == OTF2_COLLECTIVE_ROOT_SELF) {
        detail->peer = user->id;
    } else if (peers->has_world_ranks) {
        detail->peer = world_rank(definitions, rank);
    } else if (rank < peers->count) {
        detail->peer = world_rank(definitions, peers->ranks[rank]);
    }
}
/* NOLINTEND(misc-unused-parameters) */
