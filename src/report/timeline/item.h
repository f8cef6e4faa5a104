/* One thing to draw. A lane is a thread's calls and states, or its file operations. */
#pragma once

#include <stdint.h>

enum {
    BAND_LANES = 64 /* the lanes that share a tile */
};

enum item_type {
    ITEM_SPAN, /* a state, a call, a file operation, or the wait that a call begins with */
    ITEM_INSTANT,
    ITEM_SEND, /* a message is an item at each of its ends */
    ITEM_RECEIVE,
};

/* A span's details are 0 where it has none, so those that can be 0 are stored plus 1. */
enum item_detail {
    DETAIL_BYTES,
    DETAIL_SITE,       /* plus 1 */
    DETAIL_CULPRIT,    /* the process waited for, plus 1 */
    DETAIL_OFFSET,     /* in the file, plus 1 */
    DETAIL_FOLDED,     /* further calls that the span stands for */
    DETAIL_TEXT,       /* a path or a payload: its place in `sheet.texts`, plus 1 */
    DETAIL_UNFINISHED, /* 1 if its end was never seen */
    DETAIL_COUNT,
    DETAIL_PEER = DETAIL_SITE, /* a message has its bytes and these two: the other end's lane */
    DETAIL_TAG,
};

struct item {
    int64_t start_ns, end_ns; /* of a message: at this end, and at the other */
    int64_t details[DETAIL_COUNT];
    uint32_t lane, category;
    uint32_t depth;
    enum item_type type;
};

/* Of two counts that are not negative, and that a damaged trace can make absurd. */
static inline int64_t sum_capped(int64_t first, int64_t second)
{
    return first > INT64_MAX - second ? INT64_MAX : first + second;
}
