/* Sonde's own files: a record, or the parts that are not yet merged into one. */
#pragma once

#include "base/error.h"
#include "model/job.h"

/* Gives 1 and the job, 0 if the path is none of Sonde's own files, or -1. The error does not name
 * the path: the caller does. */
int store_open(const char *path, struct job **job, struct error *error);
/* Whether the file begins as a record of any version does. */
bool store_is_record(const char *path);
