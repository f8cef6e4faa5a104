#include "formats/tracing/bytes.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <zlib.h>

static int copy_source(struct scratch *bytes, struct source *source, struct error *error)
{
    size_t length;
    char *data;
    int status;

    while ((status = source_chunk(source, &data, &length, error)) > 0)
        if (scratch_append(bytes, data, length, error) < 0)
            return -1;
    return status;
}

int bytes_open(struct scratch *bytes, struct source *source, struct error *error)
{
    struct stat status;

    *bytes = (struct scratch){0};
    if (stat(source->path, &status) < 0 || !S_ISREG(status.st_mode) || !gzdirect(source->file))
        return copy_source(bytes, source, error);
    if ((bytes->descriptor = open(source->path, O_RDONLY | O_CLOEXEC)) < 0)
        return error_errno(error, "cannot read");
    bytes->has_file = true;
    bytes->filed_bytes = (uint64_t)status.st_size;
    return 0;
}
