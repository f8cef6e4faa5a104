#include "base/file.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CHUNK_BYTES = 1 << 16
};

int file_read(const char *path, size_t most_bytes, struct buffer *out, struct error *error)
{
    FILE *file = fopen(path, "re");
    size_t start = out->length, bytes = CHUNK_BYTES;

    if (!file)
        return error_errno(error, "cannot open");
    for (char *room; bytes == CHUNK_BYTES && out->length - start <= most_bytes &&
                     (room = buffer_reserve(out, CHUNK_BYTES));) {
        bytes = fread(room, 1, CHUNK_BYTES, file);
        out->data[out->length += bytes] = '\0';
    }
    int cause = ferror(file)                       ? errno
                : out->failed                      ? ENOMEM
                : out->length - start > most_bytes ? EFBIG
                                                   : 0;
    fclose(file);
    errno = cause;
    if (cause == EFBIG)
        error_format(error, "is longer than %zu MiB", most_bytes >> 20);
    else if (cause)
        error_format_errno(error, "cannot read");
    errno = cause;
    return cause ? -1 : 0;
}

size_t file_write_at(int descriptor, const void *data, size_t bytes, off_t offset)
{
    size_t done = 0;

    while (done < bytes) {
        ssize_t count = TEMP_FAILURE_RETRY(
            pwrite(descriptor, (const char *)data + done, bytes - done, offset + (off_t)done));
        if (count <= 0)
            break;
        done += (size_t)count;
    }
    return done;
}
