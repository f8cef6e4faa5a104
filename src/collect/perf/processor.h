/* Which events mean what on this processor. */
#pragma once

#include "collect/root.h"

enum {
    MAX_FLOP_EVENTS = 5,
    UNIT_NAME_BYTES = 32,
};

struct flop_event {
    const char *spec;
    double flops; /* for each count */
};

struct processor {
    char unit[UNIT_NAME_BYTES]; /* the cores' PMU */
    const char *no_unit;        /* why there is none that can be used, or NULL */
    const char *cycles, *instructions, *cache_misses;
    struct flop_event flop_events[MAX_FLOP_EVENTS];
    size_t flop_event_count;     /* 0 where none are known */
    bool has_fabric_dram_events; /* AMD's Zen 2 and 3 */
};

void processor_find(struct processor *processor, struct root *root);
