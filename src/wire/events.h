/* Traced calls in bulk: up to BLOCK_MAX_ROWS of one process, with the names that they refer to. */
#pragma once

#include "wire/block.h"

/* These numbers are in files. A family gives kinds, subjects and further columns their meaning. */
enum event_family {
    EVENTS_IO = 1,
};

enum event_column {
    EVENT_DURATION_NS,
    EVENT_THREAD,
    EVENT_KIND,
    EVENT_SUBJECT, /* the number of one of the block's names, such as a file's path */
    EVENT_OFFSET,
    EVENT_BYTES,
    EVENT_COLUMN_COUNT
};

enum {
    /* A block takes no further event once its names fill this much. */
    EVENTS_MAX_NAME_BYTES = 1 << 16,
    EVENTS_RECENT_NAMES = 256,
};

/* All that is needed to find a block without unpacking it. */
struct events_head {
    int64_t family, pid, rank, count;
    int64_t first_ns, last_ns; /* the earliest start and the latest end */
};

/* A zeroed block is empty. */
struct events {
    struct events_head head;
    int64_t starts_ns[BLOCK_MAX_ROWS], columns[EVENT_COLUMN_COUNT][BLOCK_MAX_ROWS];

    struct buffer names; /* each ends in NUL */
    size_t name_count;
    uint32_t name_starts[BLOCK_MAX_ROWS];
    uint16_t recent_names[EVENTS_RECENT_NAMES], last_name;
};

void events_release(struct events *events);
bool events_full(const struct events *events);
/* The subject's column is ignored: it is set from `name`. The block must not be full. */
void events_add(struct events *events, int64_t start_ns, const int64_t values[EVENT_COLUMN_COUNT],
                const char *name);
/* Appends the head and the body of a block that is not empty, and empties it. */
void events_put(struct events *events, struct block_codec *codec, struct buffer *out);

/* Leaves the body in `in`. Its times count from the head's `first_ns`, so that can be moved. */
struct events_head events_take_head(struct bytes *in);
/* Fills a block whose head is set. -1 if the body is malformed. */
int events_read_body(struct events *events, struct block_codec *codec, struct bytes body);
const char *events_subject(const struct events *events, size_t row);
