/* A run's samples, from the blocks of its nodes. */
#pragma once

#include "centre/runs.h"

/* Appends a sketch of the run on its nodes. Gives 1, 0 if nothing was measured there, or -1. */
int gather_samples(struct centre *centre, const struct run *run, struct buffer *sketch,
                   struct error *error);
