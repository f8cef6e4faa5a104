/* Describes the metrics in each stage, and in the whole job: their bands and shapes, and which of
 * them move together. */
#pragma once

#include "analysis/study.h"

/* -1 when out of memory. */
int character_describe(struct study *study);
