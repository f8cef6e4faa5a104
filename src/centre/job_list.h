/* A row of the list of jobs, as other answers show it too. */
#pragma once

#include "base/json.h"
#include "store/db/tables.h"

void job_list_write_json(struct json *json, const char *key, const struct job_row *row);
