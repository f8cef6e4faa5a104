/* A log as text, in the layouts of darshan-parser and darshan-dxt-parser. */
#pragma once

#include <stdio.h>

#include "formats/darshan/log.h"

enum {
    DARSHAN_LIST_BASE = 1 << 0,
    DARSHAN_LIST_TOTAL = 1 << 1,
    DARSHAN_LIST_FILE = 1 << 2,
    DARSHAN_LIST_PERF = 1 << 3,
    DARSHAN_LIST_TRACE = 1 << 4,      /* in place of all those */
    DARSHAN_LIST_INCOMPLETE = 1 << 5, /* without it, a partial module is an error */
};

/* The caller checks the stream for errors. */
int darshan_print(const struct darshan_log *log, unsigned lists, FILE *out, struct error *error);
