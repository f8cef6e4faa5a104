#include "formats/otf2/ending.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "formats/tracing/bytes.h"

/* A chunk starts with its type, its byte order, and the numbers of its first and last events. */
enum {
    CHUNK_HEADER_BYTES = 18,
    LITTLE_ENDIAN_MARK = 0x42,
    LONG_LENGTH = 0xff,
};

enum record_type {
    END_OF_CHUNK,
    END_OF_BUFFER,
    END_OF_FILE,
    TIME = 5,
    ATTRIBUTES,
};

/* These records are one number, whose first byte is its length, or 0xff for "undefined". */
static bool is_one_number(uint8_t type)
{
    static const char types[] = {12, 13, 16, 17, 20, 21, 24, 28, 29, 30};

    return memchr(types, type, sizeof(types));
}

static void count_events(struct fields *chunk, struct otf2_ending *ending)
{
    fields_byte(chunk);
    chunk->little_endian = fields_byte(chunk) == LITTLE_ENDIAN_MARK;
    uint64_t first = fields_uint64(chunk);
    fields_uint64(chunk);
    ending->event_count = first ? first - 1 : 0;
    for (uint8_t type; (type = fields_byte(chunk)) != END_OF_CHUNK;) {
        if (type == END_OF_FILE) {
            ending->is_whole = true;
            return;
        }
        uint64_t length = type == TIME ? sizeof(uint64_t) : fields_byte(chunk);
        if (length == LONG_LENGTH)
            length = is_one_number(type) ? 0 : fields_uint64(chunk);
        fields_take(chunk, length);
        ending->event_count += !chunk->overrun && type != TIME && type != ATTRIBUTES;
    }
}

static int look_at_end(const struct scratch *file, uint64_t chunk_bytes, struct otf2_ending *ending,
                       struct error *error)
{
    uint64_t size = scratch_length(file);

    if (size < CHUNK_HEADER_BYTES)
        return 0;
    uint64_t offset =
        chunk_bytes ? (size - CHUNK_HEADER_BYTES) / chunk_bytes * chunk_bytes : size - 2;
    size_t length = chunk_bytes ? MIN(size - offset, chunk_bytes) : 2;
    char *bytes = malloc(length);
    int status = bytes ? scratch_read(file, offset, bytes, length, error) : error_no_memory(error);
    if (status == 0 && chunk_bytes)
        count_events(&(struct fields){.at = bytes, .end = bytes + length}, ending);
    else if (status == 0)
        ending->is_whole = bytes[0] == END_OF_FILE && bytes[1] == END_OF_BUFFER;
    free(bytes);
    return status;
}

int otf2_find_ending(const char *path, uint64_t chunk_bytes, struct otf2_ending *ending,
                     struct error *error)
{
    struct scratch file = {.descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
    struct stat status;

    *ending = (struct otf2_ending){.exists = file.descriptor >= 0};
    if (!ending->exists)
        return errno == ENOENT ? 0 : error_errno(error, "cannot read %s", path);
    file.has_file = true;
    if (fstat(file.descriptor, &status) == 0 && S_ISREG(status.st_mode))
        file.filed_bytes = (uint64_t)status.st_size;
    int result = look_at_end(&file, chunk_bytes, ending, error);
    scratch_release(&file);
    return result;
}
