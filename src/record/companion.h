/* The recorder of a node whose programs have a stand-in for Darshan or MPE: see wire/companion.h.
 */
#pragma once

#include "record/companion_log.h"

struct companion_options {
    const char *request; /* the value of its option */
    char **command;      /* of the process that started it */
    bool trace;
    int64_t trace_limit_bytes;
    log_writer *write_log;
};

/* Records until the node's processes have left, and leaves the log if no other node still records.
 * The door must be standard input. Gives the status to exit with. */
int companion_run(const struct companion_options *options);
