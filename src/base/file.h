/* Files that are read whole. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Appends the file, unless it is longer than `most_bytes`. On failure errno is set, to EFBIG for
 * that. The error does not name the path. */
int file_read(const char *path, size_t most_bytes, struct buffer *out, struct error *error);
