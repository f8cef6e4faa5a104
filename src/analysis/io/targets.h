/* Whether one storage target is slower than the rest. */
#pragma once

#include "analysis/io/paths.h"

/* Reads the job's stripes, which also gives each path its stripe count. Where the file system
 * reported its servers' times itself, compares those. */
int targets_compare(struct diagnosis *diagnosis, struct paths *paths, struct error *error);
