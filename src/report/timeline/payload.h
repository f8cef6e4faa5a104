/* The bytes that a program attached to an event, in words. */
#pragma once

#include "base/buffer.h"

/* Appends `format` with MPE's tokens filled from the TRACE_PAYLOAD_BYTES of `payload`. Without a
 * format, the payload is taken as text, or else shown in hex. */
void payload_describe(struct buffer *out, const char *format, const char *payload);
