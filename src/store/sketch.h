/* A job's description and series in a few bytes, at a chosen level of detail. Means and extremes
 * stay those of the full data. See docs/file-formats.md. */
#pragma once

#include "model/job.h"
#include "wire/block.h"

/* A zeroed one is ready. Add the job, then each node followed by its series. A node may come
 * again, and then keeps the metrics that it has. */
struct sketch_writer {
    struct buffer entries;
    struct block_codec codec;
};

/* With its programs, warnings and unavailable metrics, but without nodes. */
void sketch_add_job(struct sketch_writer *writer, const struct job *job);
void sketch_add_node(struct sketch_writer *writer, const struct node *node);
/* One that a thinner has made. */
void sketch_add_series(struct sketch_writer *writer, const struct series *series);
/* Appends the sketch, or fails `out`, and releases the writer. */
void sketch_finish(struct sketch_writer *writer, struct buffer *out);

enum sketch_detail {
    SKETCH_FULL,    /* for analysis: up to 131,072 samples of a series, and 64 million in all */
    SKETCH_LASTING, /* for keeping: up to 600, and 300,000 */
};

/* How many samples each of so many series may have. */
size_t sketch_samples(enum sketch_detail detail, size_t series_count);

/* All of the above for a whole job. */
int sketch_write(const struct job *job, enum sketch_detail detail, struct buffer *out,
                 struct error *error);
struct job *sketch_read(struct bytes sketch, struct error *error);
