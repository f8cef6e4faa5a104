/* Paths gathered into areas, directories, and groups of numbered files. */
#pragma once

#include "analysis/io/paths.h"

/* Fills in the summary's total and lists, and the survey's worst groups. -1 when out of memory. */
int groups_gather(const struct paths *paths, const struct job_io *io, struct arena *arena);
