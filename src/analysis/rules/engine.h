/* Tries each rule on each stage, and gives the diagnosis its findings and what is unchecked. */
#pragma once

#include "analysis/rules/rules.h"

/* -1 when out of memory. */
int engine_apply(const struct rules *rules, struct study *study);
