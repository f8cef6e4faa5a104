/* The data behind the charts, as web/src/data/charts.ts describes it. */
#pragma once

#include "base/error.h"
#include "base/json.h"
#include "model/diagnosis.h"

/* Writes each metric's minimum, mean and maximum over all nodes, then the rows of as many single
 * nodes and devices as fit: first the nodes that findings name, then the most unusual. Whatever the
 * job's size, that is at most `most_bytes` or 15 MB, and one series is in memory at a time. */
int charts_write(struct json *json, const char *key, const struct diagnosis *diagnosis,
                 size_t most_bytes, struct error *error);
