/* MPE 2's logs. */
#pragma once

#include "formats/source.h"
#include "model/job.h"

int clog2_read(struct source *source, struct job *job, struct error *error);
/* Reads the spill files of some or all of one run's ranks. */
int clog2_read_spills(const char *const *paths, size_t count, struct job *job, struct error *error);
int clog2_write(const struct job *job, const char *path, struct error *error);
