/* The bytes that each rank moved over time, as web/src/data/heat.ts describes them. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "model/diagnosis.h"

/* Writes at most 128 rows of 400 columns, from the job's heat or else from its trace. Where neither
 * holds a byte, it writes nothing, not even the key. */
int heat_write(struct json *json, const char *key, const struct diagnosis *diagnosis,
               struct error *error);
