/* The thread that does the store's tasks, and lets old samples expire. */
#pragma once

#include "server/routes.h"

struct worker *worker_start(const struct service_options *options, struct counters *counters,
                            struct error *error);
/* Waits for the task in hand. The others stay in the store. */
void worker_stop(struct worker *worker);
