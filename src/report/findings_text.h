/* Findings as text: what was seen, why, what it cost and what to do. */
#pragma once

#include "model/finding.h"
#include "report/screen.h"

/* The costliest in full, and the rest in a line each. `is_wanted` is NULL for all. */
void findings_text_write(struct screen *screen, const struct finding *findings, size_t count,
                         bool (*is_wanted)(const struct finding *finding));
