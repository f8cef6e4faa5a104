#include "report/timeline/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    TAIL_BYTES = 8 << 20
};

static const char *folder(void)
{
    const char *named = getenv("TMPDIR");

    return named && *named ? named : "/tmp";
}

static int fail(struct error *error)
{
    return error_errno(error, "cannot keep the timeline in %s (TMPDIR names another place)",
                       folder());
}

static int flush(struct spool *spool, struct error *error)
{
    if (!spool->has_file) {
        char path[PATH_MAX];
        snprintf(path, sizeof(path), "%s/sonde-timeline-XXXXXX", folder());
        if ((spool->file = mkostemp(path, O_CLOEXEC)) < 0)
            return fail(error);
        unlink(path);
        spool->has_file = true;
    }
    for (size_t done = 0; done < spool->tail.length;) {
        ssize_t written = write(spool->file, spool->tail.data + done, spool->tail.length - done);
        if (written < 0 && errno != EINTR)
            return fail(error);
        done += (size_t)MAX(written, 0);
    }
    spool->file_bytes += spool->tail.length;
    buffer_clear(&spool->tail);
    return 0;
}

int spool_append(struct spool *spool, const void *data, size_t bytes, struct error *error)
{
    if (spool->tail.length + bytes >= TAIL_BYTES && flush(spool, error) < 0)
        return -1;
    buffer_append(&spool->tail, data, bytes);
    return spool->tail.failed ? error_no_memory(error) : 0;
}

int spool_read(const struct spool *spool, uint64_t offset, void *data, size_t bytes,
               struct error *error)
{
    char *next = data;

    while (bytes && offset < spool->file_bytes) {
        ssize_t got =
            pread(spool->file, next, MIN(bytes, spool->file_bytes - offset), (off_t)offset);
        if (got < 0 && errno == EINTR)
            continue;
        if (got <= 0) {
            errno = got ? errno : EIO;
            return fail(error);
        }
        next += got;
        offset += (uint64_t)got;
        bytes -= (size_t)got;
    }
    if (bytes)
        memcpy(next, spool->tail.data + (offset - spool->file_bytes), bytes);
    return 0;
}

void spool_release(struct spool *spool)
{
    if (spool->has_file)
        close(spool->file);
    buffer_release(&spool->tail);
    *spool = (struct spool){0};
}
