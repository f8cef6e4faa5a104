/* Raw samples are kept for a set time. */
#pragma once

#include "centre/centre.h"

/* Removes the blocks from before that time, unless some of them wait to be analysed. Call it just
 * after doing the jobs' tasks, with the time at which that began. */
int expiry_run(struct centre *centre, double before_unix_s, double tasks_unix_s,
               struct error *error);
/* The time before which blocks may be missing, or -INFINITY. */
int expiry_read(struct centre *centre, double *before_unix_s, struct error *error);
