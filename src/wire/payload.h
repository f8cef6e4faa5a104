/* The values that MPE packs into an event's payload, each big-endian. */
#pragma once

#include <stddef.h>

enum {
    PAYLOAD_LENGTH_BYTES = 2 /* before a text */
};

/* Of one value, or one character of a text. `type` follows the % of a format. 0 for no type. */
static inline size_t payload_value_bytes(char type)
{
    switch (type) {
    case 's':
        return 1;
    case 'h':
        return 2;
    case 'd':
    case 'x':
    case 'e':
        return 4;
    case 'l':
    case 'X':
    case 'E':
        return 8;
    default:
        return 0;
    }
}
