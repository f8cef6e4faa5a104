/* Runs a scheduler's client beside the caller, who need never wait for it. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* A zeroed inquiry is idle. */
struct inquiry {
    pid_t pid; /* 0 unless it is under way */
    int fd;
    struct buffer answer;
};

/* The program prints times as Unix seconds. It ends by itself after half a minute, or with the
 * caller. Where it cannot be started, the answer is empty. */
void inquiry_start(struct inquiry *inquiry, const char *const *command);
/* Reads for up to `patience_ms`, which may be 0. True, once, when the whole answer has come. */
bool inquiry_read(struct inquiry *inquiry, int patience_ms);
/* Ends the program if it still runs, and leaves the inquiry idle. */
void inquiry_release(struct inquiry *inquiry);
