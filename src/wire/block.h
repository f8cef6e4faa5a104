/* Samples in bulk: a column of times, and a column of whole numbers for each of some channels.
 * A part's blocks hold a few rows of all channels, and a record's many rows of one. */
#pragma once

#include "wire/bytes.h"

enum {
    BLOCK_MAX_ROWS = 1024,
    /* A node with eight GPUs has under 100. The widest block then unpacks to 10.6 MB. */
    BLOCK_MAX_COLUMNS = 1024,
};

#define BLOCK_MISSING INT64_MIN

/* The nearest multiple of the quantum, or BLOCK_MISSING for NaN and past 2^62 quanta. */
int64_t block_quantize(double value, double quantum);

/* Memory that is used again from block to block. A zeroed codec is ready. */
struct block_codec {
    struct ZSTD_CCtx_s *compressor;
    struct ZSTD_DCtx_s *decompressor;
    struct buffer body;
    size_t rows;
};

void block_codec_release(struct block_codec *codec);

/* Writing: begin with 1 to BLOCK_MAX_ROWS times, add as many values for each channel, and end,
 * which appends the block to `out` or fails that. */
void block_begin(struct block_codec *codec, const int64_t *times_us, size_t rows);
void block_add_column(struct block_codec *codec, uint64_t channel, const int64_t *values);
void block_end(struct block_codec *codec, struct buffer *out);

/* Any bytes, compressed as a block's are. The result of unpacking may lie in the codec, until that
 * is next used; it has failed if the input is malformed. */
void block_pack(struct block_codec *codec, struct bytes body, struct buffer *out);
struct bytes block_unpack(struct block_codec *codec, struct bytes packed);
/* How long that result would be, from the first few bytes. */
size_t block_unpacked_bytes(struct bytes packed);

struct block_reader {
    size_t rows;
    struct bytes columns;
};

/* Reading: both arrays need room for BLOCK_MAX_ROWS. -1 if the block is malformed. The reader
 * depends on `block`, and on the codec until that is next used. */
int block_open(struct block_codec *codec, struct bytes block, struct block_reader *reader,
               int64_t *times_us);
/* 1 for a column, 0 past the last, or -1. */
int block_next_column(struct block_reader *reader, uint64_t *channel, int64_t *values);
