/* Puts the nodes of a trace on one clock. docs/mpi.md has the method. */
#pragma once

#include "model/job.h"

/* Corrects clocks for offset and drift where the trace shows an effect before its cause, and moves
 * each node's samples and file operations with its ranks. Fills in `job->mpi.clocks`. */
int clocks_align(struct job *job, struct error *error);
