/* What an agent spools and sends: frames that need no others, so that a batch can arrive late,
 * twice, or at another server. Batches can be joined end to end. See docs/file-formats.md. */
#pragma once

#include "base/error.h"
#include "wire/bytes.h"

enum {
    /* Raised only for a change that an older reader would misread. New frames and fields are not.
     */
    BATCH_VERSION = 1,
    /* A request's limit. A node with 128 jobs makes 0.2 MB a minute at 1 Hz. */
    BATCH_MAX_BYTES = 8 << 20,
    /* Of a request's blocks, each with its layout. An agent's largest takes about a tenth. */
    BATCH_MAX_UNPACKED_BYTES = 256 << 20,
    /* From a block's first sample to its last, so that a search by time knows how far to look. */
    BATCH_MAX_BLOCK_S = 900,
    /* Of a cluster, a node or a job id, with its NUL. */
    BATCH_MAX_NAME_BYTES = 256,
};

/* Of the files in a spool. */
#define BATCH_SUFFIX ".batch"
#define BATCH_REJECTED_SUFFIX ".rejected" /* of a file that a server would not take */

/* Begins a batch. `cluster` is "" where it is not known. */
void batch_put_sender(struct buffer *out, const char *cluster, const char *node);
/* Describes the channels of the blocks that follow: each one's fields, counted, from channel 0. */
void batch_put_layout(struct buffer *out, struct bytes layout);
/* `job` is "" for the node as a whole. The block's times count from `origin_unix_us`, which stays
 * the same for as long as the counters in it run on. */
void batch_put_block(struct buffer *out, const char *job, int64_t origin_unix_us,
                     struct bytes block);
/* Fields that describe the node, a job on it, or a job as its scheduler sees it. */
void batch_put_note(struct buffer *out, struct bytes fields);

enum batch_item {
    BATCH_BLOCK = 1,
    BATCH_NOTE,
};

/* Set `rest`, and zero the others. They hold the last item, and point into the input. */
struct batch_reader {
    struct bytes rest;
    const char *cluster, *node;
    struct bytes layout;
    const char *job;
    int64_t origin_unix_us;
    struct bytes contents; /* the block or the fields */
};

/* Gives an `enum batch_item`, 0 at the end, or -1. */
int batch_next(struct batch_reader *reader, struct error *error);
/* What reading the batches takes, up to any fault: see BATCH_MAX_UNPACKED_BYTES. */
uint64_t batch_unpacked_bytes(struct bytes batches);
