/* The model's file I/O as bytes, the same in parts and records. See docs/file-formats.md. */
#pragma once

#include "model/io.h"
#include "wire/events.h"

enum {
    IO_MAX_HEAT_BINS = 200
};

/* What a node's recorder has to say about its file records as a whole. */
struct io_status {
    bool probed; /* some process had the probe */
    bool traced;
    int64_t ranks;
    int64_t lost_files;        /* records that could not be written */
    int64_t uncounted_calls;   /* for which the probe had no room */
    int64_t lost_events;       /* for want of room in the probe or the part */
    int64_t events_past_limit; /* which the user can raise */
    int64_t side_threads_ms;   /* see `struct job_io` */
    const char *unavailable;   /* why no process had the probe */
    const char *warning;       /* a sentence on I/O that the probe did not see */
};

/* As fields. */
void io_codec_put_status(struct buffer *out, const struct io_status *status);
struct io_status io_codec_read_status(struct bytes fields);

/* A record's counters and timers, of which those that are 0 take no room. */
void io_codec_put_counters(struct buffer *out, const struct io_file *file);
/* The module must be set. -1 if the bytes are malformed. */
int io_codec_read_counters(struct bytes in, struct io_file *file);

void io_codec_put_bins(struct buffer *out, const struct io_heat *heat);
/* Sets the heat's bins, which it keeps in `room`. -1 if the bytes are malformed. */
int io_codec_read_bins(struct bytes in, struct io_heat *heat, int64_t room[2][IO_MAX_HEAT_BINS]);

/* What precedes a file record or heat in a part: its number, and whose it is. */
void io_codec_put_key(struct buffer *out, uint32_t number, enum io_module module,
                      const struct io_process *process);
/* False for a module that only a newer Sonde knows. */
bool io_codec_take_key(struct bytes *in, uint32_t *number, enum io_module *module,
                       struct io_process *process);

void io_codec_add_operation(struct events *events, const struct io_operation *operation);
/* Sets all but the node. False for a kind of call that only a newer Sonde knows. */
bool io_codec_read_operation(const struct events *events, size_t row,
                             struct io_operation *operation);
