/* The series of a job that is known only by its Darshan log. */
#pragma once

#include "formats/darshan/log.h"
#include "model/job.h"

/* Adds io_read, io_write and io_time as far as the log has times for them. This reads every
 * record, so damage shows here and not in the middle of some later output. */
int darshan_add_series(struct job *job, const struct darshan_log *log, struct error *error);
