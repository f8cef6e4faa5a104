/* Bytes that are written once and read back from anywhere. A few megabytes stay in memory; more go
 * to a temporary file that has no name. A zeroed one is empty. */
#pragma once

#include <limits.h>
#include <stdint.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

struct scratch {
    struct buffer tail; /* what follows the file's bytes */
    uint64_t filed_bytes;
    int descriptor;
    bool has_file;
};

static inline uint64_t scratch_length(const struct scratch *scratch)
{
    return scratch->filed_bytes + scratch->tail.length;
}

int scratch_append(struct scratch *scratch, const void *data, size_t bytes, struct error *error);
/* The range must lie within the length. */
int scratch_read(const struct scratch *scratch, uint64_t offset, void *data, size_t bytes,
                 struct error *error);
void scratch_release(struct scratch *scratch);

/* Opens a new, private file in $TMPDIR, for the caller to unlink at once. -1 with errno set. */
int scratch_create_file(char path[PATH_MAX]);
/* The same without a name: as tmpfile(), which does not heed $TMPDIR. */
FILE *scratch_open_stream(void);
