/* Raw samples are kept for a set time. */
#pragma once

#include "centre/centre.h"

/* Removes the blocks from before that time, unless their jobs are still to be analysed. */
int expiry_run(struct centre *centre, double before_unix_s, struct error *error);
/* The time before which blocks may be missing, or -INFINITY. */
int expiry_read(struct centre *centre, double *before_unix_s, struct error *error);
