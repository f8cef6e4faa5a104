/* Cycles, looked for on each node: nodes drift out of phase, and their mean hides what repeats. */
#pragma once

#include "analysis/study.h"

struct period_votes;

/* Each of these fails only when out of memory. */
struct period_votes *periods_start(struct study *study);
int periods_add_node(struct period_votes *votes, const struct rows *rows);
/* Gives each stage, and the whole job, the period that most nodes agree on. */
int periods_finish(struct period_votes *votes);
