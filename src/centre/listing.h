/* A run's row in the list of jobs. Its texts are the run's or the arena's. */
#pragma once

#include "centre/runs.h"
#include "model/diagnosis.h"

/* All that is known without an analysis. */
void listing_start(struct job_row *row, const struct run *run, struct arena *arena);

/* A row's `figures` are fields:
 * - "avg_METRIC" and "max_METRIC", of the catalogue's metrics that the job has;
 * - "peak_flops", "memory_peak_bytes" and "memory_limit_bytes", of one node;
 * - "core_FINDING" and "gpu_FINDING": the core-seconds and GPU-seconds lost to that cause. */
void listing_add_diagnosis(struct job_row *row, const struct diagnosis *diagnosis,
                           struct arena *arena);
