/* The parts of a digest that come from a scheduler's accounts. */
#pragma once

#include "model/diagnosis.h"
#include "report/screen.h"

/* What a job that is only accounted was given, and what it used. */
void account_text_resources(struct screen *screen, const struct diagnosis *diagnosis);
/* The other tasks of its array, its other components, or its other runs; if it has any. */
void account_text_runs(struct screen *screen, const struct job *job);
/* What accounts cannot show, and the line that measures it. */
void account_text_next_step(struct screen *screen, const struct diagnosis *diagnosis);
