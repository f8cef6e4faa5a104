/* Stages as text. */
#pragma once

#include "model/diagnosis.h"
#include "report/screen.h"

/* For the digest: a line for each of the longest stages, and sparklines. */
void stages_text_summary(struct screen *screen, const struct diagnosis *diagnosis);

/* Every stage with each metric's figures and shapes, and the metrics that move together. */
void stages_text_full(struct screen *screen, const struct diagnosis *diagnosis);

/* One line of a table of jobs, and that table's heading. */
void stages_text_row(struct screen *screen, const struct diagnosis *diagnosis, const char *input);
void stages_text_heading(struct screen *screen);
