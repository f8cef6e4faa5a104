/* A log's records as the model has them. */
#pragma once

#include "model/io.h"

/* For `job_io.visit`; the source is a `struct darshan_log`. */
int darshan_visit(void *source, const struct io_visitor *visitor, struct error *error);
