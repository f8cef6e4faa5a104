/* Curves as rows of plain characters, which survive any terminal, log and mail. */
#pragma once

#include "model/diagnosis.h"
#include "report/screen.h"

/* Draws the job's most telling curves over some bins, below a row that numbers the stages if
 * `with_stages` is set. */
void sparkline_write(struct screen *screen, const struct diagnosis *diagnosis, size_t first_bin,
                     size_t end_bin, bool with_stages);
