#include "wire/pack.h"

#include <zstd.h>

void pack_bytes(struct bytes plain, struct buffer *out)
{
    size_t room_bytes = ZSTD_compressBound(plain.length);
    char *room = buffer_reserve(out, room_bytes);
    size_t length =
        room ? ZSTD_compress(room, room_bytes, plain.data, plain.length, ZSTD_CLEVEL_DEFAULT) : 0;

    out->failed |= plain.failed || plain.length > PACK_MAX_BYTES || ZSTD_isError(length);
    if (room && !out->failed)
        out->data[out->length += length] = '\0';
}

int pack_undo(struct bytes packed, struct buffer *out, struct error *error)
{
    /* zstd's codes for an unknown size and for an error are both above the limit. */
    unsigned long long length = ZSTD_getFrameContentSize(packed.data, packed.length);
    char *room = length <= PACK_MAX_BYTES ? buffer_reserve(out, length) : NULL;

    if (out->failed)
        return error_no_memory(error);
    if (!room || ZSTD_decompress(room, length, packed.data, packed.length) != length)
        return error_set(error, "stored data is damaged");
    out->data[out->length += length] = '\0';
    return 0;
}
