/* The recorder of a program that was started with LD_PRELOAD=libdarshan.so: see wire/companion.h.
 */
#pragma once

#include <sys/types.h>

#include "model/job.h"

struct companion_options {
    pid_t leader;
    char **command; /* its arguments */
    bool trace;
    int64_t trace_limit_bytes;
    int (*write_log)(const struct job *job, const char *path, struct error *error);
};

/* Records until the leader ends, and leaves the log. Gives the status to exit with. */
int companion_run(const struct companion_options *options);
