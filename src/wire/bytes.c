#include "wire/bytes.h"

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

uint32_t bytes_checksum(uint32_t checksum, struct bytes in)
{
    /* Given a null pointer, zlib would start again. */
    return in.length ? (uint32_t)crc32_z(checksum, in.data, in.length) : checksum;
}
