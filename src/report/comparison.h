/* A comparison of runs, as text and as JSON. */
#pragma once

#include "base/json.h"
#include "model/comparison.h"
#include "report/screen.h"

void comparison_write_text(struct screen *screen, const struct comparison *comparison);
void comparison_write_json(struct json *json, const char *key, const struct comparison *comparison);
