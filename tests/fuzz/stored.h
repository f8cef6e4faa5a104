/* What the targets of Sonde's own files share. */
#pragma once

#include "analysis/rules/rules.h"
#include "model/job.h"

/* The built-in rules. */
const struct rules *stored_rules(void);
/* The contents of a file in tests/store/format-1. */
struct buffer stored_example(const char *name);
/* Reads all that the job has, analyses it, writes its document, and destroys it. Takes NULL. */
void stored_use(struct job *job);
