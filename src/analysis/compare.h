/* What changed from one run to the next, and how a job scales. */
#pragma once

#include "model/comparison.h"

/* The diagnoses and names must outlive the comparison. Release its arena, also after a failure. */
int compare_runs(struct comparison *comparison, struct diagnosis *const *diagnoses,
                 char *const *inputs, size_t count, struct error *error);
