/* From a record's tables to a job, whose samples stay in the record until they are asked for. */
#pragma once

#include "model/job.h"
#include "store/database.h"

/* Takes over the database, also on failure. */
struct job *reader_load(struct database *database, struct error *error);
