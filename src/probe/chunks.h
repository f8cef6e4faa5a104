/* The room for one thread's trace: a queue, in the order in which the recorder drains it. */
#pragma once

#include <stdbool.h>

#include "wire/probe_file.h"

struct chunks {
    struct probe_chunk *shared; /* the newest */
    int64_t capacity;           /* of its words */
    struct chunk *oldest, *newest;
    int64_t reused_count;
};

int64_t chunks_next_capacity(const struct chunks *chunks);
/* Starts another, after the newest has been given its final count. The last two are the thread's
 * fields of those names. False if there is no room. */
bool chunks_add(struct chunks *chunks, int64_t *first_chunk, const int64_t *drained_chunks);
