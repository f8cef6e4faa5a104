/* A run's row in the list of jobs. Its texts are the run's or the arena's. */
#pragma once

#include "centre/runs.h"
#include "model/diagnosis.h"

/* All that is known without an analysis. */
void listing_start(struct job_row *row, const struct run *run, struct arena *arena);
void listing_add_diagnosis(struct job_row *row, const struct diagnosis *diagnosis,
                           struct arena *arena);
