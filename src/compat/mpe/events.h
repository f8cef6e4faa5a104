/* What the C and Fortran forms of the calls that log share. */
#pragma once

#include <stddef.h>

/* `room` is as for payload_copy(), and `site` is the user's call. */
int events_log(int id, const char *payload, size_t room, const void *site);
