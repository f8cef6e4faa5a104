/* The layout of CLOG2 files, version 2.44, and a walk over their records. */
#pragma once

#include "formats/tracing/bytes.h"

#define CLOG2_VERSION "CLOG-02.44"

enum {
    CLOG2_PREAMBLE_BYTES = 1024,
    CLOG2_HEADER_BYTES = 24,
    CLOG2_UUID_BYTES = 32,
    CLOG2_HOST_BYTES = 20, /* the end of a UUID */
    CLOG2_FIRST_USER_ID = 600,
    CLOG2_FIRST_USER_STATE = 300,
    CLOG2_COMM_INIT_ID = -10, /* an instant that the logging of MPI calls begins with */
};

enum clog2_type {
    CLOG2_END_OF_LOG,
    CLOG2_END_OF_BLOCK,
    CLOG2_STATE,
    CLOG2_INSTANT,
    CLOG2_CONSTANT,
    CLOG2_BARE_EVENT,
    CLOG2_PAYLOAD_EVENT,
    CLOG2_MESSAGE,
    CLOG2_COLLECTIVE,
    CLOG2_COMMUNICATOR,
    CLOG2_SOURCE_LINE,
    CLOG2_TIME_SHIFT,
    CLOG2_TYPE_COUNT
};

/* The kinds of communicator record. */
enum {
    CLOG2_WORLD = 0,
    CLOG2_SELF = 1,
    CLOG2_INTRA = 100,
    CLOG2_LOCAL_GROUP = 101,
    CLOG2_REMOTE_GROUP = 102,
    CLOG2_INTER = 1000,
};

extern const uint8_t clog2_body_bytes[CLOG2_TYPE_COUNT];

struct clog2_preamble {
    bool little_endian;
    bool merged; /* or else it is one rank's spill file */
    size_t block_bytes;
    int32_t ranks;
};

struct clog2_record {
    double time_s; /* corrected by the latest shift */
    int32_t communicator, rank, thread;
    enum clog2_type type;
    struct fields body;
};

struct clog2_file {
    const struct scratch *bytes;
    struct clog2_preamble preamble;
    bool is_cut; /* known at the end: it has no end record */

    char *block;
    uint64_t next_block_offset;
    struct fields rest; /* of the block */
    double shift_s;
};

int clog2_parse_preamble(const char *start, size_t length, struct clog2_preamble *preamble,
                         struct error *error);

/* clog2_close() follows even a failure. */
int clog2_open(struct clog2_file *file, const struct scratch *bytes, struct error *error);
/* Gives 1, 0 at the end or at a cut, or -1. The record lasts until the next call. */
int clog2_next(struct clog2_file *file, struct clog2_record *record, struct error *error);
void clog2_close(struct clog2_file *file);
