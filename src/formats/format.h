/* Other tools' formats: each is one file or folder here, and one row of the table in format.c. */
#pragma once

#include "base/error.h"
#include "model/job.h"

/* Reads a file or folder of any known format, which it tells by content. The error does not name
 * the path: the caller does. */
struct job *format_read(const char *path, struct error *error);

/* Calls `visit` with the path of each job under a folder that holds many, in order of name, or
 * just with `path` if that is one job. Stops at, and returns, the first result that is not 0. */
int format_each_job(const char *path, int (*visit)(const char *path, void *context), void *context,
                    struct error *error);
