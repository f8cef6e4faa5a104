/* libotf2 does not notice that a file is cut short, and reads on into whatever its memory holds.
 * So the end of each file is looked at first. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/error.h"

struct otf2_ending {
    bool exists, is_whole;
    uint64_t event_count; /* that precede the cut, in a file of events that is not whole */
};

/* `chunk_bytes` is 0 for a file of definitions. */
int otf2_find_ending(const char *path, uint64_t chunk_bytes, struct otf2_ending *ending,
                     struct error *error);
