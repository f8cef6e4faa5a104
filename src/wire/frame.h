/* Checksummed, typed frames: all that a recorder ever appends. See docs/file-formats.md. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "wire/bytes.h"

/* These numbers are in files, so none may change or be used again. */
enum frame_type {
    FRAME_HEADER = 1,
    FRAME_ANCHOR = 2,
    FRAME_JOB = 3,
    FRAME_NODE = 4,
    FRAME_CHANNEL = 5,
    FRAME_SAMPLES = 6,
    FRAME_PROGRAM = 7,
    FRAME_UNAVAILABLE = 8,
    FRAME_LOSS = 9,
    FRAME_END = 10,
    FRAME_IO = 11,
    FRAME_MOUNT = 12,
    FRAME_FILES = 13,
    FRAME_HEAT = 14,
    FRAME_EVENTS = 15,
    FRAME_MPI = 16,
    FRAME_MPI_DEFINITIONS = 17,
    FRAME_MPI_PROFILE = 18,
    FRAME_MPI_TRACE = 19,
    FRAME_ALLOCATION = 32,
    FRAME_WATCH = 33,
    FRAME_LAUNCH = 34,
    FRAME_PLACEMENT = 35,
    FRAME_PLACEMENT_TIMES = 36,
    FRAME_SEAL = 37,
    FRAME_SENDER = 48,
    FRAME_LAYOUT = 49,
    FRAME_BLOCK = 50,
    FRAME_NOTE = 51,
};

enum {
    FRAME_HEAD_BYTES = 12,
    /* Holds the longest command line that Linux takes, which is 6 MB. */
    FRAME_MAX_PAYLOAD_BYTES = 1 << 24,
};

struct frame {
    uint32_t type; /* readers skip the types that they do not know */
    struct bytes payload;
};

/* A payload that has failed, or is too long, fails `out`. */
void frame_put(struct buffer *out, uint32_t type, struct bytes payload);

enum frame_result {
    FRAME_FAILED = -1, /* the stream could not be read */
    FRAME_NONE,        /* it ended between two frames */
    FRAME_READ,
    FRAME_TORN, /* cut or damaged; nothing after it can be trusted */
};

/* The payload lives in `storage` until that is next used. */
enum frame_result frame_read(FILE *in, struct buffer *storage, struct frame *frame,
                             struct error *error);

/* The same from memory. A torn frame is left in the input. */
enum frame_result frame_take(struct bytes *in, struct frame *frame);

/* Whether a torn frame merely lacks its end. */
bool frame_is_cut_short(struct bytes in);

#define FRAME_BIT(type) (UINT64_C(1) << (type))
/* The same, but quicker: frames of the `unchecked` types are not held against their checksums. */
enum frame_result frame_skim(FILE *in, struct buffer *storage, uint64_t unchecked,
                             struct frame *frame, struct error *error);
