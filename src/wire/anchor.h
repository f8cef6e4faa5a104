/* One moment on each of a node's clocks, which lets a reader turn one into another. */
#pragma once

#include "wire/bytes.h"

struct anchor {
    int64_t cycles; /* 0 on a processor whose counter Sonde does not read */
    int64_t monotonic_ns, unix_ns;
};

struct anchor anchor_now(void);
/* As fields. */
void anchor_put(struct buffer *out, const struct anchor *anchor);
struct anchor anchor_from_fields(struct bytes fields);
