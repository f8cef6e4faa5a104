#pragma once

#include <stddef.h>

/* The moment at which a swing from one extreme to the next passes half its height. */
struct edge {
    size_t time; /* the first sample past it */
    double size; /* the swing's height */
};

/* Writes the indices of the alternating highs and lows that lie more than `threshold` apart, and
 * returns their number. It looks at the `count` indices of `among`, which may be `turns` itself,
 * or at the first `count` values if that is NULL. `turns` has room for `count`. */
size_t edges_find_turns(const float *values, const size_t *among, size_t count, double threshold,
                        size_t *turns);

/* The index in (`begin`, `end`] that best parts the values on one side of `level` from those on the
 * other. `direction` is 1 if they rise, and -1 if they fall. */
size_t edges_crossing(const float *values, size_t begin, size_t end, double level, int direction);

/* Writes the edges of the swings in one direction, and returns their number. */
size_t edges_from_turns(const float *values, const size_t *turns, size_t turn_count, int direction,
                        struct edge *edges);
