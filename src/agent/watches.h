/* The jobs that a server wants sampled closely. */
#pragma once

#include <stddef.h>

#include "agent/moment.h"
#include "wire/batch.h"

struct watch {
    char job[BATCH_MAX_NAME_BYTES];
    int64_t interval_ns, until_ns;
};

/* Zero it at first, and free() `items` at last. */
struct watches {
    struct watch *items;
    size_t count;
};

/* Replaces the list by the lines `watch JOBID INTERVAL_MS SECONDS_LEFT` of a server's answer. */
void watches_replace(struct watches *watches, const char *answer, int64_t now_ns);
/* The interval asked for a job of that id or alias (which may be NULL), or 0. */
int64_t watches_interval_ns(const struct watches *watches, const char *id, const char *alias,
                            int64_t now_ns);
