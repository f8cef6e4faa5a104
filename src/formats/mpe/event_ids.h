/* What the event ids of a CLOG or CLOG2 file mean. Definitions may come after the events, so a
 * reader gives all of them first, then calls event_ids_settle(), and then gives the events. */
#pragma once

#include "formats/tracing/lane.h"

enum {
    MPE_NAME_BYTES = 32,
    MPE_COLOUR_BYTES = 24,
    MPE_FORMAT_BYTES = 40,
    MPE_SEND = -101,
    MPE_RECEIVE = -102,
};

/* It is compared byte by byte, so it must start as zeros, padding included. */
struct id_definition {
    int32_t start_id, end_id; /* an instant has only the first */
    bool is_instant, is_built_in;
    char name[MPE_FORMAT_BYTES + 1], colour[MPE_COLOUR_BYTES + 1], format[MPE_FORMAT_BYTES + 1];
};

struct event_ids {
    struct trace_builder *builder;
    int32_t first_user_id;
    bool lacks_definitions; /* the log ends before those of MPE's own states */
    bool logs_calls;        /* MPE itself logged the MPI calls */

    struct id_key *keys;
    struct id_meaning *meanings;
    struct arena arena;
    int32_t first_undefined_id;
    size_t undefined_count, rival_count;
};

void event_ids_define(struct event_ids *ids, const struct id_definition *definition);
void event_ids_settle(struct event_ids *ids);
/* `payload` is NULL or TRACE_PAYLOAD_BYTES long. */
void event_ids_log(struct event_ids *ids, struct lane *lane, int64_t time_ns, int32_t id,
                   const char *payload, int32_t communicator);
/* Warns of ids that had no definition, and releases all. */
void event_ids_finish(struct event_ids *ids);
