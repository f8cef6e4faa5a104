/* A Darshan log: its header, job and names. The records stay compressed; see records.h. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/error.h"
#include "formats/darshan/layout.h"
#include "model/io.h"

struct source;

struct darshan_extent {
    uint64_t offset, bytes;
};

struct darshan_slot {
    struct darshan_extent extent;
    uint32_t version;
    bool partial; /* Darshan ran out of room for its records */
};

struct darshan_job {
    int64_t uid, start_s, start_ns, end_s, end_ns, ranks, id;
};

struct darshan_log {
    char version[9];
    enum darshan_compression compression;
    bool swapped;
    struct darshan_extent job_extent, names_extent;
    struct darshan_slot slots[DARSHAN_SLOTS];

    struct darshan_job job;
    double run_s;
    char metadata[DARSHAN_METADATA_BYTES + 1]; /* lines of KEY=VALUE */
    const char *command;
    bool command_is_ended;   /* by a line end; darshan-parser shows no other */
    struct io_mount *mounts; /* longest first */
    size_t mount_count;

    struct buffer bytes;
    struct darshan_name *names;
    struct arena arena;
};

bool darshan_log_recognises(const char *start, size_t length);
/* Reads all that is left of the source. */
struct darshan_log *darshan_log_read(struct source *source, struct error *error);
/* The same from memory. It takes over the buffer, even if it fails. */
struct darshan_log *darshan_log_parse(struct buffer *bytes, struct error *error);
void darshan_log_destroy(struct darshan_log *log);

/* The name of a record, or NULL. */
const char *darshan_log_name(const struct darshan_log *log, uint64_t id);
void darshan_log_each_name(const struct darshan_log *log,
                           void (*visit)(void *context, uint64_t id, const char *name),
                           void *context);
/* Whether the module has records, of a version that can be read. */
bool darshan_log_has(const struct darshan_log *log, enum darshan_module module);
