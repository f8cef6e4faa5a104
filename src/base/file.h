/* Files that are read or written whole. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* Appends the file, unless it is longer than `most_bytes`. On failure errno is set, to EFBIG for
 * that. The error does not name the path. */
int file_read(const char *path, size_t most_bytes, struct buffer *out, struct error *error);
/* Gives how much was written. If that is not all, errno tells why. */
size_t file_write_at(int descriptor, const void *data, size_t bytes, off_t offset);
