/* Fills a record from the parts of one run, in two passes: first their outlines, then the data. */
#pragma once

#include "store/database.h"
#include "store/timeline.h"

/* The outlines need only their parts. Commits the database. */
int merge_run(struct database *database, struct timeline *timeline, struct error *error);
