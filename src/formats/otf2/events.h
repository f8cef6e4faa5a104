/* Passes OTF2's events to the builder, one location at a time. */
#pragma once

#include "formats/otf2/metrics.h"

struct otf2_events {
    struct otf2_definitions *definitions;
    struct otf2_metrics metrics;
    const struct otf2_location *location;
    struct lane *lane;

    struct table requests; /* the open ones, by process and id */
    uint32_t last_request;
    int64_t post_count, completion_count; /* of nonblocking receives */
    bool was_paused;
};

/* For a context that is a struct otf2_events. */
void otf2_set_event_callbacks(OTF2_EvtReaderCallbacks *callbacks);
/* Adds the warnings, and releases all. */
void otf2_events_finish(struct otf2_events *events);
