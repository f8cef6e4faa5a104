/* The records of one module of a log, in the module's newest layout whatever the log's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "formats/darshan/log.h"
#include "formats/darshan/region.h"

/* One part of a file's layout on Lustre. Numbers that the log lacks are -1. */
struct darshan_component {
    int64_t stripe_bytes, stripe_count, pattern, flags, first_byte, end_byte, mirror;
    char pool[DARSHAN_POOL_BYTES];
};

struct darshan_segment {
    int64_t offset, bytes;
    double start_s, end_s;
    int64_t thread; /* 0 where the log has none */
};

/* The module's shape says which member holds. Its pointers last until the next record is read. */
struct darshan_record {
    uint64_t id;
    int64_t rank;
    const char *name;
    union {
        struct {
            uint64_t file_id; /* of an HDF5 dataset or a PnetCDF variable; 0 if unknown */
            int64_t counters[DARSHAN_MAX_COUNTERS];
            double timers[DARSHAN_MAX_TIMERS];
        };
        struct {
            size_t component_count, target_count;
            const struct darshan_component *components;
            const int64_t *targets; /* of all components, in their order */
        } stripes;
        struct {
            char host[DARSHAN_HOST_BYTES + 1];
            int64_t write_count, read_count;
        } trace;
        struct {
            double bin_s;
            size_t bin_count;
            const int64_t *written_bytes, *read_bytes;
        } heat;
    };
};

struct darshan_cursor {
    struct darshan_record record;

    const struct darshan_log *log;
    enum darshan_module module;
    uint32_t version;
    int64_t segments_left;
    double first_bin_s;
    size_t first_bin_count;
    struct buffer components, numbers;
    struct region region;
};

/* A module that darshan_log_has() denies has no records. */
void darshan_cursor_open(struct darshan_cursor *cursor, const struct darshan_log *log,
                         enum darshan_module module);
void darshan_cursor_close(struct darshan_cursor *cursor);
/* These give 1 for a record or segment, 0 past the last, and -1 on failure. */
int darshan_cursor_next(struct darshan_cursor *cursor, struct error *error);
/* The segments of the trace record in hand: its writes, then its reads. */
int darshan_cursor_segment(struct darshan_cursor *cursor, struct darshan_segment *segment,
                           struct error *error);
bool darshan_cursor_has_threads(const struct darshan_cursor *cursor);

/* Calls `visit`, which gives 0 or -1, with the cursor at each record in turn. */
int darshan_each_record(const struct darshan_log *log, enum darshan_module module,
                        int (*visit)(void *context, struct darshan_cursor *cursor,
                                     struct error *error),
                        void *context, struct error *error);
