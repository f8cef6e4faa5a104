/* Writes one series into a record, in long blocks, and sums it up on the way. */
#pragma once

#include "store/database.h"
#include "store/seal.h"

struct series_writer {
    struct buffer fields; /* its row in the table of series */
    struct series series; /* with no name if it is of a kind that this version cannot read */
    struct stored_series stored;
    struct series_cursor cursor;
    double scale; /* from the recorder's figures to the node's */
    int64_t samples;
    size_t rows;
    int64_t times_us[BLOCK_MAX_ROWS], values[BLOCK_MAX_ROWS];
};

/* `fields` are a channel's, of a recorder that had `cores`; the node may have more. NULL when out
 * of memory. */
struct series_writer *series_writer_create(struct database *database, int64_t id,
                                           struct bytes fields, const struct node *node,
                                           double cores, double offset_s);
void series_writer_destroy(struct series_writer *writer);

/* Stores the rows so far as a block. */
int series_writer_flush(struct series_writer *writer, struct error *error);

static inline int series_writer_add(struct series_writer *writer, int64_t time_us, int64_t value,
                                    struct error *error)
{
    if (writer->rows == BLOCK_MAX_ROWS && series_writer_flush(writer, error) < 0)
        return -1;
    writer->times_us[writer->rows] = time_us;
    writer->values[writer->rows++] = value;
    return 0;
}

int series_writer_add_sealed(struct series_writer *writer, const struct sealed_block *block,
                             struct error *error);
/* Stores the last block and the row. */
int series_writer_finish(struct series_writer *writer, struct error *error);

/* Whether the series is 0 while the job has no process on its node. */
bool series_rests_at_zero(const struct series *series);
