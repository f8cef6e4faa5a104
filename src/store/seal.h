/* A seal repeats a part's latest samples as the record will hold them: a long block for each
 * channel, with its summary. So that work is shared among the nodes, and the merge only copies. */
#pragma once

#include "model/job.h"
#include "wire/block.h"

/* One channel's share of a FRAME_SEAL. */
struct sealed_block {
    uint64_t channel;
    size_t rows;
    int64_t first_us, last_us, first_value;
    struct series_totals totals;
    struct sample previous; /* from which a cursor would go on, in the part's time */
    struct bytes data;
};

/* False if it is malformed. */
bool seal_take_block(struct bytes *in, struct sealed_block *block);

/* Zeroed, it is empty. */
struct sealer {
    struct node node; /* its figures tell which values are impossible */
    struct sealer_channel {
        struct series series;
        double quantum;
        struct sample previous;
        int64_t values[BLOCK_MAX_ROWS];
    } * channels;
    size_t channel_count, rows;
    int64_t times_us[BLOCK_MAX_ROWS];
};

/* -1 when out of memory. */
int sealer_add_channel(struct sealer *sealer, const struct series *series, double quantum);
/* Appends the payload of a FRAME_SEAL of the rows so far, and forgets them. */
void sealer_seal(struct sealer *sealer, struct block_codec *codec, struct buffer *out);
void sealer_release(struct sealer *sealer);
