/* The source of the job's hardware counters. */
#pragma once

#include "collect/source.h"

extern const struct source counters_source;

/* Counts a process that is about to be adopted: see sampler_adopt(). */
void counters_source_adopt(void *state, struct survey *survey, pid_t pid, bool fosters);
