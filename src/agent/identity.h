/* Tells from a cgroup's processes which job it is, whose, and what it was given. */
#pragma once

#include "agent/tenant.h"

/* Examines the processes that have come lately. */
void identity_learn(struct tenant *tenant);
/* When the oldest process was started, or `now_ns` if that is not known. */
int64_t identity_oldest_ns(const struct tenant *tenant, int64_t now_ns);
