/* What a program gives with an event: packed values, or a text that may be shorter than those. */
#pragma once

#include <stddef.h>

#include "compat/mpe/log.h"

/* Copies the payload, padded with NULs, and reads nothing beyond it. `format` is the event's, or
 * empty if this process knows none. `room` is a Fortran text's length, or SIZE_MAX. False if there
 * is nothing in it. */
bool payload_copy(MPE_LOG_BYTES out, const char *given, size_t room, const char *format);
