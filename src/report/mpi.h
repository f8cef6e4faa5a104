/* A job's MPI calls and states, as text and as JSON. */
#pragma once

#include "base/json.h"
#include "model/diagnosis.h"
#include "report/screen.h"

/* All of `sonde mpi`. */
void mpi_text_write(struct screen *screen, const struct diagnosis *diagnosis);
/* The digest's lines. */
void mpi_text_summary(struct screen *screen, const struct diagnosis *diagnosis);

/* Writes "mpi", if the job has any. `in_full` adds every entry of the lists, each rank's calls, the
 * matrices and the heat. */
void mpi_json_write(struct json *json, const struct diagnosis *diagnosis, bool in_full);
