#include "compat/mpe/payload.h"

#include <endian.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>

#include "probe/mpi/map.h"
#include "wire/payload.h"

enum {
    REMEMBERED_BUFFERS = 4096,
    LENGTH_BITS = 6,
    PAGE_BYTES = 4096, /* or a multiple of it */
};

/* The format may be known only to another rank. These are the addresses of buffers that were
 * lately packed, each above its length. */
static _Atomic uint64_t packed[REMEMBERED_BUFFERS];

static _Atomic uint64_t *place_of(const char *buffer)
{
    return &packed[map_mix((uintptr_t)buffer) % REMEMBERED_BUFFERS];
}

static size_t packed_length(const char *buffer)
{
    uint64_t length = *place_of(buffer) ^ (uint64_t)(uintptr_t)buffer << LENGTH_BITS;

    return length <= MPE_LOG_BYTESIZE ? length : 0;
}

int MPE_Log_pack(MPE_LOG_BYTES payload, int *position, char type, int count, const void *values)
{
    size_t bytes = payload_value_bytes(type);

    if (!payload || !position || !bytes || count < 0 || *position < 0 || (count && !values))
        return MPE_LOG_PACK_FAIL;
    size_t at = (size_t)*position, all_bytes = bytes * (size_t)count;
    if (at + (type == 's' ? PAYLOAD_LENGTH_BYTES : 0) + all_bytes > MPE_LOG_BYTESIZE)
        return MPE_LOG_PACK_FAIL;
    if (type == 's') {
        payload[at++] = 0;
        payload[at++] = (char)count;
    }
    size_t swap = BYTE_ORDER == LITTLE_ENDIAN ? bytes - 1 : 0;
    for (size_t i = 0; i < all_bytes; i++)
        payload[at++] = ((const char *)values)[i ^ swap];
    *position = (int)at;
    *place_of(payload) = (uint64_t)(uintptr_t)payload << LENGTH_BITS | at;
    return MPE_LOG_OK;
}

/* What the format's values take, up to a text whose length cannot be one. */
static size_t formatted_length(const char *given, size_t room, const char *format)
{
    size_t length = 0;

    for (const char *at = strchr(format, '%'); at && at[1]; at = strchr(at + 1, '%')) {
        if (at[1] != 's')
            length += payload_value_bytes(at[1]);
        else if (length + PAYLOAD_LENGTH_BYTES <= room && !given[length] &&
                 (unsigned char)given[length + 1] <= MPE_LOG_BYTESIZE)
            length += PAYLOAD_LENGTH_BYTES + (size_t)given[length + 1];
        else
            break;
    }
    return length;
}

static size_t text_length(const char *given, size_t room, bool is_padded)
{
    size_t length = strnlen(given, room);

    while (is_padded && length && given[length - 1] == ' ')
        length--;
    return length;
}

bool payload_copy(MPE_LOG_BYTES out, const char *given, size_t room, const char *format)
{
    bool is_fortran = room != SIZE_MAX;

    room = MIN(room, MPE_LOG_BYTESIZE);
    if (!given || !room)
        return false;
    size_t length = text_length(given, room, is_fortran), values = packed_length(given);
    /* A text, even "", cannot be told from values. Its page at least can be read. */
    size_t readable = is_fortran ? room : MIN(room, PAGE_BYTES - (uintptr_t)given % PAGE_BYTES);
    if (!values && (length || *given != ' '))
        values = MIN(formatted_length(given, readable, format), readable);
    length = MIN(MAX(length, values), room);
    memset(out, 0, MPE_LOG_BYTESIZE);
    /* Not memcpy(), which a sanitizer would watch. */
    for (size_t i = 0; i < length; i++)
        out[i] = ((const volatile char *)given)[i];
    return length > 0;
}
