/* Which nodes to read sample by sample, in a job too large to read whole. */
#pragma once

#include "analysis/study.h"

/* Gives each node its weight. All are read if their series have no stored summaries. */
int selection_choose(struct study *study);
