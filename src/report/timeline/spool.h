/* Bytes that are appended and read back. The last few MB are in memory, and all before them in a
 * nameless file in $TMPDIR. A zeroed spool is empty. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

struct spool {
    struct buffer tail;
    uint64_t file_bytes;
    int file;
    bool has_file;
};

static inline uint64_t spool_length(const struct spool *spool)
{
    return spool->file_bytes + spool->tail.length;
}

int spool_append(struct spool *spool, const void *data, size_t bytes, struct error *error);
/* The range must have been appended. */
int spool_read(const struct spool *spool, uint64_t offset, void *data, size_t bytes,
               struct error *error);
void spool_release(struct spool *spool);
