/* Lays the time that file records account for onto the job's stages. */
#pragma once

#include "analysis/study.h"

/* Gives each stage, or a job without stages, its `file_share`, and the summary its `wall_s`. */
void io_timing_apply(struct study *study);
