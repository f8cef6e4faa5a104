/* Whether a node's memory keeps rising. */
#pragma once

#include "analysis/study.h"

/* Finds the largest steady rise over the whole job, one stage, or the stages up to the end. */
int growth_find(const struct study *study, const struct rows *rows, struct growth *growth);
