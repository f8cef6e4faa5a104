/* Bytes of any length as one zstd frame. */
#pragma once

#include "base/error.h"
#include "wire/bytes.h"

enum {
    PACK_MAX_BYTES = 1 << 30
};

/* Appends to `out`, or fails that. */
void pack_bytes(struct bytes plain, struct buffer *out);
/* Appends the plain bytes. */
int pack_undo(struct bytes packed, struct buffer *out, struct error *error);
