/* A job as a Darshan log of format 3.41. */
#pragma once

#include "formats/darshan/builder.h"
#include "model/job.h"

/* The log that the job's file records come from, or NULL. */
const struct darshan_log *darshan_log_of(const struct job *job);

/* Fills an empty buffer, which stays empty on failure. With `reduce`, a file that all ranks opened
 * gets one record, of rank -1. */
int darshan_encode(const struct job *job, bool reduce, struct buffer *bytes, struct error *error);
