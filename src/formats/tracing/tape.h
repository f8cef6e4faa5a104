/* Where a foreign trace's events wait to be read: packed to about ten bytes each, in blocks. */
#pragma once

#include "base/scratch.h"
#include "model/mpi.h"

struct tape_block {
    uint64_t offset;
    uint32_t bytes;
};

/* One thread's events. */
struct tape_track {
    struct tape_block *blocks;
    size_t block_count;
    int64_t event_count;

    struct buffer open; /* the block in the making */
    size_t open_events, open_payloads;
    int64_t last_start_ns, last_end_ns;
};

struct tape {
    struct scratch scratch;
    size_t open_bytes; /* of all tracks */

    /* For reading: a thread's `source_key` is its track, and peers become places in `ids`. */
    struct tape_track *tracks;
    size_t track_count;
    int32_t *ids; /* ascending */
    size_t id_count;
};

/* `payload` is NULL or TRACE_PAYLOAD_BYTES long. Sites are not kept. */
int tape_append(struct tape *tape, struct tape_track *track, const struct trace_event *event,
                const char *payload, struct error *error);
/* Ends the open block, and frees its memory. */
int tape_flush(struct tape *tape, struct tape_track *track, struct error *error);
void tape_track_release(struct tape_track *track);

/* The process that has this id, or MPI_NONE. */
int32_t tape_process(const struct tape *tape, int32_t id);

/* As `read_block` in struct job_mpi, and `destroy` in job_adopt(). */
int tape_read_block(void *tape, const struct trace_thread *thread, size_t index,
                    struct trace_block *block, struct error *error);
void tape_destroy(void *tape);
