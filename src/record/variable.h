/* The environment, as schedulers and launchers leave it. */
#pragma once

#include <stdlib.h>

/* NULL where it is unset or empty, or has no name. */
static inline const char *variable_text(const char *name)
{
    const char *value = name ? getenv(name) : NULL;

    return value && *value ? value : NULL;
}

/* For one that starts with a number above 0. */
static inline size_t variable_count(const char *name, size_t otherwise)
{
    long count = strtol(variable_text(name) ?: "", NULL, 10);

    return count > 0 ? (size_t)count : otherwise;
}
