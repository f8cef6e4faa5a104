/* The MPI heat map and the communication matrices, as web/src/data/mpi.ts describes them. */
#pragma once

#include "base/json.h"
#include "model/diagnosis.h"

/* Takes at most about 2 MB. Writes nothing for a job without ranks. */
void rank_maps_write(struct json *json, const char *key, const struct diagnosis *diagnosis);
