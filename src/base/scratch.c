#include "base/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    MEMORY_BYTES = 4 << 20
};

static const char *temporary_folder(void)
{
    const char *folder = getenv("TMPDIR");

    return folder && *folder ? folder : "/tmp";
}

int scratch_create_file(char path[PATH_MAX])
{
    snprintf(path, PATH_MAX, "%s/sonde-XXXXXX", temporary_folder());
    return mkostemp(path, O_CLOEXEC);
}

static int file_tail(struct scratch *scratch)
{
    if (!scratch->has_file) {
        char path[PATH_MAX];
        if ((scratch->descriptor = scratch_create_file(path)) < 0)
            return -1;
        unlink(path);
        scratch->has_file = true;
    }
    for (size_t done = 0; done < scratch->tail.length;) {
        ssize_t count =
            write(scratch->descriptor, scratch->tail.data + done, scratch->tail.length - done);
        if (count < 0 && errno != EINTR)
            return -1;
        done += (size_t)MAX(count, 0);
    }
    scratch->filed_bytes += scratch->tail.length;
    buffer_clear(&scratch->tail);
    return 0;
}

int scratch_append(struct scratch *scratch, const void *data, size_t bytes, struct error *error)
{
    if (scratch->tail.length + bytes >= MEMORY_BYTES && file_tail(scratch) < 0)
        return error_errno(error,
                           "cannot write a temporary file in %s (TMPDIR names another place)",
                           temporary_folder());
    buffer_append(&scratch->tail, data, bytes);
    return scratch->tail.failed ? error_no_memory(error) : 0;
}

int scratch_read(const struct scratch *scratch, uint64_t offset, void *data, size_t bytes,
                 struct error *error)
{
    char *at = data;

    while (bytes && offset < scratch->filed_bytes) {
        ssize_t count = pread(scratch->descriptor, at, MIN(bytes, scratch->filed_bytes - offset),
                              (off_t)offset);
        if (count == 0)
            return error_set(error, "the file shrank while it was being read");
        if (count < 0 && errno != EINTR)
            return error_errno(error, "cannot read");
        size_t taken = (size_t)MAX(count, 0);
        at += taken;
        offset += taken;
        bytes -= taken;
    }
    if (bytes)
        memcpy(at, scratch->tail.data + (offset - scratch->filed_bytes), bytes);
    return 0;
}

void scratch_release(struct scratch *scratch)
{
    if (scratch->has_file)
        close(scratch->descriptor);
    buffer_release(&scratch->tail);
    *scratch = (struct scratch){0};
}
