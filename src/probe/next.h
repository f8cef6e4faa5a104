/* Wrapping libc's functions. */
#pragma once

#include "probe/machine.h"

/* The function that `name` would be without the probe. If there is none, its stand-in.
 * Unlike dlsym() it takes no lock, never allocates and keeps dlerror()'s text, so it is
 * safe in a signal handler and while an allocator is starting. */
void *probe_find_next(const char *name);

struct link_map;
/* The same in one loaded object, for data too. NULL if it has none. */
void *probe_find_in(const struct link_map *library, const char *name);

/* Starts the definition of a wrapper. Its name in C is another one, because libc's headers rename
 * some of these functions and define others inline. */
#define WRAPPER(type, name, parameters)                                      \
    static __attribute__((unused)) __typeof__(type parameters) *next_##name; \
    EXPORTED type wrap_##name parameters __asm__(#name);                     \
    type wrap_##name parameters

#define NEXT(name)                                                                           \
    ({                                                                                       \
        __typeof__(next_##name) known_next = LOAD(next_##name);                              \
        if (UNLIKELY(!known_next))                                                           \
            STORE(next_##name, known_next = (__typeof__(known_next))probe_find_next(#name)); \
        known_next;                                                                          \
    })
