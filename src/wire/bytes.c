#include "wire/bytes.h"

#include <string.h>
#include <zlib.h>

struct bytes bytes_take(struct bytes *in, uint64_t length)
{
    if (in->failed || length > in->length)
        return *in = (struct bytes){.failed = true};

    struct bytes taken = {in->data, (size_t)length, false};
    if (length) {
        in->data += length;
        in->length -= (size_t)length;
    }
    return taken;
}

void bytes_put_varint(struct buffer *out, uint64_t value)
{
    uint8_t encoded[VARINT_MAX_BYTES];

    buffer_append(out, encoded, (size_t)(varint_write(encoded, value) - encoded));
}

void bytes_put_signed(struct buffer *out, int64_t value)
{
    bytes_put_varint(out, zigzag((uint64_t)value));
}

const char *bytes_take_text(struct bytes *in)
{
    size_t length = in->length ? strnlen((const char *)in->data, in->length) : 0;

    return (const char *)bytes_take(in, length + 1).data;
}

void bytes_put_counted(struct buffer *out, struct bytes contents)
{
    out->failed |= contents.failed;
    bytes_put_varint(out, contents.length);
    buffer_append(out, contents.data, contents.length);
}

struct bytes bytes_take_counted(struct bytes *in)
{
    return bytes_take(in, bytes_take_varint(in));
}

uint32_t bytes_checksum(uint32_t checksum, struct bytes in)
{
    /* Given a null pointer, zlib would start again. */
    return in.length ? (uint32_t)crc32_z(checksum, in.data, in.length) : checksum;
}

struct bytes bytes_copy(struct arena *arena, struct bytes in)
{
    uint8_t *copy = in.length ? arena_alloc(arena, in.length, 1) : NULL;

    arena->failed |= in.failed;
    return copy ? (struct bytes){memcpy(copy, in.data, in.length), in.length, false}
                : (struct bytes){0};
}

struct bytes bytes_keep(struct arena *arena, struct buffer *buffer)
{
    struct bytes copy = bytes_copy(arena, bytes_of(buffer));

    buffer_release(buffer);
    return copy;
}
