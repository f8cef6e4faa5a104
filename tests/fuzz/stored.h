/* What the targets of Sonde's own files share. */
#pragma once

#include "analysis/rules/rules.h"
#include "model/job.h"

/* The built-in rules. */
const struct rules *stored_rules(void);
/* The contents of a file in tests/store/format-1. */
struct buffer stored_example(const char *name);
/* Reads all that the job has, and destroys it. Takes NULL. The analysis costs far more than that,
 * so only inputs of one size in four get it. */
void stored_use(struct job *job, size_t input_bytes);
