/* Numbers as bytes, the same on every machine, and a reader that cannot leave its input. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"

enum {
    VARINT_MAX_BYTES = 10
};

/* What is left to read. Reading past the end sets `failed` for good, and gives zeros. */
struct bytes {
    const uint8_t *data;
    size_t length;
    bool failed;
};

static inline struct bytes bytes_of(const struct buffer *buffer)
{
    return (struct bytes){(const uint8_t *)buffer->data, buffer->length, buffer->failed};
}

/* Gives the end of what it wrote. */
static inline uint8_t *varint_write(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

static inline uint64_t bytes_take_varint(struct bytes *in)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && in->length; shift += 7) {
        uint8_t byte = *in->data++;
        in->length--;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    *in = (struct bytes){.failed = true};
    return 0;
}

/* Maps 0, -1, 1, -2... to 0, 1, 2, 3..., so that small negative numbers make short varints.
 * Signed numbers travel as uint64_t here, where overflow is defined. */
static inline uint64_t zigzag(uint64_t value)
{
    return (value << 1) ^ -(value >> 63);
}

static inline uint64_t unzigzag(uint64_t value)
{
    return (value >> 1) ^ -(value & 1);
}

static inline int64_t bytes_take_signed(struct bytes *in)
{
    return (int64_t)unzigzag(bytes_take_varint(in));
}

struct bytes bytes_take(struct bytes *in, uint64_t length);
void bytes_put_varint(struct buffer *out, uint64_t value);
void bytes_put_signed(struct buffer *out, int64_t value);
/* A text and its NUL. NULL if that is missing. */
const char *bytes_take_text(struct bytes *in);
/* Bytes after a varint of their length. */
void bytes_put_counted(struct buffer *out, struct bytes contents);
struct bytes bytes_take_counted(struct bytes *in);

/* A copy in the arena, which fails if the bytes have. The second also releases the buffer. */
struct bytes bytes_copy(struct arena *arena, struct bytes in);
struct bytes bytes_keep(struct arena *arena, struct buffer *buffer);

/* Continues a CRC-32, which starts from 0. */
uint32_t bytes_checksum(uint32_t checksum, struct bytes in);
