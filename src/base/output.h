/* An output file that appears whole or not at all. */
#pragma once

#include <stdio.h>

#include "base/draft.h"
#include "base/error.h"

struct output {
    FILE *stream;
    const char *path;
    struct draft draft; /* zeroed where the stream goes straight to stdout, a pipe or a device */
};

/* A `path` of NULL or "-" means stdout. It must outlive the output. */
int output_open(struct output *output, const char *path, struct error *error);
/* Ends the output. With a `status` of 0 it replaces whatever was at the path; after a failure,
 * the caller's or its own, it leaves that alone and returns -1. */
int output_close(struct output *output, int status, struct error *error);
