/* The samples of a job or of the node, from when they are taken until they are put into a batch. */
#pragma once

#include "agent/cadence.h"
#include "wire/block.h"

/* The agent's own cost, in the node's stream. */
#define AGENT_CPU_METRIC "agent_cpu"
#define AGENT_MEMORY_METRIC "agent_memory"

struct stream {
    const struct channel *channels; /* the owner's */
    size_t channel_count;
    int64_t origin_ns, origin_unix_us; /* one moment, on both clocks */
    int64_t last_ns;
    struct cadence cadence;
    double cost_ns; /* the recent CPU time of a sample */

    /* Rows wait as varints of their differences, which takes a quarter of the memory. */
    struct buffer rows;
    size_t row_count;
    uint64_t *last_row; /* the time, then each channel */
};

/* What batches are made with. Zero it at first. */
struct batch_writer {
    struct buffer out;
    struct buffer layout; /* the last one in `out` */
    struct block_codec codec;
};

void batch_writer_begin(struct batch_writer *writer, const char *cluster, const char *node);
void batch_writer_release(struct batch_writer *writer);
/* Adds to a note why a metric is not measured, unless `reason` is NULL. */
void note_put_unavailable(struct buffer *note, enum metric_id metric, const char *reason);

/* -1 when out of memory. Close it even then. */
int stream_open(struct stream *stream, const struct channel *channels, size_t channel_count,
                int64_t origin_ns, int64_t origin_unix_us);
void stream_close(struct stream *stream);

/* Leaves out a sample that is no later than the last. */
void stream_add(struct stream *stream, int64_t time_ns, const double *values);
void stream_charge(struct stream *stream, int64_t cost_ns);
/* Appends the waiting rows as blocks. They go on waiting until stream_clear(). */
void stream_put(const struct stream *stream, const char *job, struct batch_writer *writer);
void stream_clear(struct stream *stream);
