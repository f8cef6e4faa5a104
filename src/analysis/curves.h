/* The first reading of a job: its curves, its whole-job figures, and which nodes, cores and GPUs
 * it used. */
#pragma once

#include "analysis/study.h"

/* Names the curves and lays out the grid, which rows_create() needs. */
int curves_prepare(struct study *study, struct error *error);
int curves_measure(struct study *study, struct rows *rows, struct error *error);
