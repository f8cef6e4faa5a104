/* A program of many threads with the probe and the recorder's reader in it, for ThreadSanitizer. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "../../require.h"

enum {
    WORKERS = 4,
    BLOCK_BYTES = 8,
    STEPS = 10, /* of each kind, in a round */
};

/* In work.c. Each round has threads of its own. */
void work_begin(void);
void work_one_round(void);
void work_end(void);
