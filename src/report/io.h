/* A job's file I/O, as text and as JSON. */
#pragma once

#include "base/json.h"
#include "model/diagnosis.h"
#include "report/screen.h"

/* All of `sonde io`. */
void io_text_write(struct screen *screen, const struct diagnosis *diagnosis);
/* The digest's lines on files and on the file system's own areas. */
void io_text_summary(struct screen *screen, const struct diagnosis *diagnosis);

/* Writes "io", if the job has any. `in_full` adds every entry of the lists, and the file records.
 */
int io_json_write(struct json *json, const struct diagnosis *diagnosis, bool in_full,
                  struct error *error);
