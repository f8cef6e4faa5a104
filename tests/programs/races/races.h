/* A program of many threads with the probe and the recorder's reader in it, for ThreadSanitizer. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

enum {
    WORKERS = 4,
    BLOCK_BYTES = 8,
    STEPS = 10, /* of each kind, in a round */
};

#define require(condition)                                                      \
    do {                                                                        \
        if (!(condition)) {                                                     \
            fprintf(stderr, "%s:%d: not %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                            \
        }                                                                       \
    } while (0)

/* In work.c. Each round has threads of its own. */
void work_begin(void);
void work_one_round(void);
void work_end(void);
