/* Whether a job resembles a saved case. */
#pragma once

#include "base/buffer.h"
#include "model/diagnosis.h"

/* Appends the traits of the job's finding of that id, at any depth. False if it has none. */
bool likeness_describe(const struct diagnosis *diagnosis, const char *sign, struct buffer *traits);
/* Sets the diagnosis's `cases`, from those of its job. */
void likeness_find_cases(struct diagnosis *diagnosis);
