/* The series of a job that is known only by its trace. */
#pragma once

#include "model/job.h"

/* Adds `mpi_time` to each node, if the trace has MPI calls. A job with no nodes gets one with no
 * name. Otherwise every process must have its node. */
int mpi_time_add_series(struct job *job, struct error *error);
