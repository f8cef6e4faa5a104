#include "formats/mpe/event_ids.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "formats/bounds.h"
#include "formats/mpe/names.h"

enum edge {
    EDGE_START,
    EDGE_END,
    EDGE_BOTH,
    EDGE_INSTANT,
};

struct id_meaning {
    int32_t id;
    enum edge edge;
    const struct id_definition *definition; /* NULL where the id is to be left out */
    int32_t region;                         /* MPI_NONE until it is first used */
    UT_hash_handle hh;
};

/* Every rank may repeat a definition. */
struct id_key {
    struct id_definition definition;
    UT_hash_handle hh;
};

void event_ids_define(struct event_ids *ids, const struct id_definition *definition)
{
    struct id_key *key;

    HASH_FIND(hh, ids->keys, definition, sizeof(*definition), key);
    if (key)
        return;
    if (HASH_COUNT(ids->keys) == MAX_TRACE_DEFINITIONS) {
        builder_fail(ids->builder, "the trace has more than %d definitions", MAX_TRACE_DEFINITIONS);
        return;
    }
    if ((key = arena_alloc(&ids->arena, 1, sizeof(*key)))) {
        memcpy(&key->definition, definition, sizeof(*definition));
        HASH_ADD(hh, ids->keys, definition, sizeof(*definition), key);
    }
    if (!key || !HASH_ADDED(key))
        builder_fail(ids->builder, "out of memory");
}

static struct id_meaning *find(const struct event_ids *ids, int32_t id)
{
    struct id_meaning *meaning;

    HASH_FIND(hh, ids->meanings, &id, sizeof(id), meaning);
    return meaning;
}

/* An id keeps its first meaning. */
static struct id_meaning *mean(struct event_ids *ids, int32_t id, enum edge edge,
                               const struct id_definition *definition)
{
    struct id_meaning *meaning = find(ids, id);

    if (meaning)
        return meaning;
    if ((meaning = arena_alloc(&ids->arena, 1, sizeof(*meaning)))) {
        *meaning = (struct id_meaning){id, edge, definition, .region = MPI_NONE};
        HASH_ADD(hh, ids->meanings, id, sizeof(id), meaning);
    }
    if (meaning && HASH_ADDED(meaning))
        return meaning;
    builder_fail(ids->builder, "out of memory");
    return NULL;
}

/* The earlier definition that has one of this one's ids, or NULL. */
static const struct id_definition *rival_of(const struct event_ids *ids,
                                            const struct id_definition *definition)
{
    const struct id_meaning *start = find(ids, definition->start_id);
    const struct id_meaning *end = definition->is_instant ? NULL : find(ids, definition->end_id);

    return start && start->definition ? start->definition : end ? end->definition : NULL;
}

static void warn_of_rival(struct event_ids *ids, const struct id_definition *definition,
                          const struct id_definition *rival)
{
    struct job *job = ids->builder->job;

    if (strcmp(rival->name, definition->name) == 0 || ids->rival_count++ >= 3)
        return;
    if (definition->is_built_in)
        job_warn(job,
                 "An event id chosen by hand for \"%s\" collides with MPE's own for %s, so those "
                 "calls are lost and the state may be wrong; take ids from "
                 "MPE_Log_get_state_eventIDs.",
                 rival->name, definition->name);
    else
        job_warn(job, "\"%s\" and \"%s\" share an event id, which was read as the first.",
                 rival->name, definition->name);
}

static void settle(struct event_ids *ids, const struct id_definition *definition)
{
    const struct id_definition *rival = rival_of(ids, definition);
    bool is_own = definition->is_built_in && mpe_is_bookkeeping(definition->name);
    /* Half a state would never end. */
    const struct id_definition *kept = rival || is_own ? NULL : definition;

    if (rival && !is_own)
        warn_of_rival(ids, definition, rival);
    if (definition->is_instant) {
        mean(ids, definition->start_id, EDGE_INSTANT, kept);
    } else if (definition->start_id == definition->end_id) {
        mean(ids, definition->start_id, EDGE_BOTH, kept);
    } else {
        mean(ids, definition->start_id, EDGE_START, kept);
        mean(ids, definition->end_id, EDGE_END, kept);
    }
}

void event_ids_settle(struct event_ids *ids)
{
    const struct id_definition *low = NULL;

    for (int built_in = 0; built_in <= 1; built_in++)
        for (const struct id_key *key = ids->keys; key; key = key->hh.next) {
            const struct id_definition *definition = &key->definition;
            if (definition->is_built_in != built_in)
                continue;
            settle(ids, definition);
            ids->logs_calls |= built_in && mpi_role_of(definition->name) != ROLE_STATE;
            if (!built_in && !low && !definition->is_instant && definition->start_id >= 0 &&
                definition->start_id < ids->first_user_id)
                low = definition;
        }
    if (low && !ids->rival_count)
        job_warn(ids->builder->job,
                 "\"%s\" has the event id %d, chosen by hand. Ids below %d can collide with MPE's "
                 "own; take them from MPE_Log_get_state_eventIDs.",
                 low->name, low->start_id, ids->first_user_id);
}

/* A built-in call by its number where the definitions are missing, or else an instant. */
static struct id_meaning *define_late(struct event_ids *ids, int32_t id)
{
    bool is_built_in = ids->lacks_definitions && ids->logs_calls && id < ids->first_user_id;
    struct call_name call = mpe_call_of_state(is_built_in && id >= 0 ? id / 2 : -1);

    if (id < 0 || (is_built_in && !call.text[0]))
        return mean(ids, id, EDGE_INSTANT, NULL);
    struct id_definition *definition = arena_alloc(&ids->arena, 1, sizeof(*definition));
    if (!definition) {
        builder_fail(ids->builder, "out of memory");
        return NULL;
    }
    if (is_built_in) {
        *definition = (struct id_definition){id & ~1, id | 1, .is_built_in = true};
        snprintf(definition->name, sizeof(definition->name), "%s", call.text);
    } else {
        *definition = (struct id_definition){id, .is_instant = true};
        snprintf(definition->name, sizeof(definition->name), "event %d", id);
        if (!ids->undefined_count++)
            ids->first_undefined_id = id;
    }
    settle(ids, definition);
    return find(ids, id);
}

static int32_t add_region(struct event_ids *ids, const struct id_definition *definition)
{
    /* A program may name its states after calls. They stand for those unless MPE logs calls. */
    bool may_be_call = definition->is_built_in || !ids->logs_calls;
    char colour[sizeof(definition->colour)];

    snprintf(colour, sizeof(colour), "%.*s", (int)strcspn(definition->colour, ":"),
             definition->colour);
    return builder_region(ids->builder, &(struct mpi_region){
                                            .name = definition->name,
                                            .role = definition->is_instant ? ROLE_INSTANT
                                                    : may_be_call ? mpi_role_of(definition->name)
                                                                  : ROLE_STATE,
                                            .colour = colour,
                                            .format = definition->format,
                                        });
}

void event_ids_log(struct event_ids *ids, struct lane *lane, int64_t time_ns, int32_t id,
                   const char *payload, int32_t communicator)
{
    struct id_meaning *meaning = find(ids, id);
    char label[TRACE_PAYLOAD_BYTES] = {0};

    if ((!meaning && !(meaning = define_late(ids, id))) || !meaning->definition)
        return;
    if (meaning->region == MPI_NONE)
        meaning->region = add_region(ids, meaning->definition);
    /* MPE stores whatever lay in memory after a short label. */
    if (payload && !meaning->definition->format[0]) {
        memcpy(label, payload, strnlen(payload, sizeof(label)));
        payload = label[0] ? label : NULL;
    }
    switch (meaning->edge) {
    case EDGE_START:
        lane_enter_on(lane, time_ns, meaning->region, payload, communicator);
        break;
    case EDGE_END:
        lane_leave(lane, time_ns, meaning->region, payload);
        break;
    case EDGE_BOTH:
        lane_toggle(lane, time_ns, meaning->region, payload);
        break;
    case EDGE_INSTANT:
        lane_instant(lane, time_ns, meaning->region, payload);
        break;
    }
}

void event_ids_finish(struct event_ids *ids)
{
    if (ids->undefined_count)
        job_warn(ids->builder->job,
                 "Event id %d has no description in the log, and is shown as an instant (%zu such "
                 "id%s in all).",
                 ids->first_undefined_id, ids->undefined_count,
                 ids->undefined_count == 1 ? "" : "s");
    HASH_CLEAR(hh, ids->meanings);
    HASH_CLEAR(hh, ids->keys);
    arena_release(&ids->arena);
}
