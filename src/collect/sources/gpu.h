/* The state of the GPU source, for telling whose each device is. See machine.h for the sets. */
#pragma once

#include "collect/source.h"

struct gpus;

extern const struct source gpu_source;

/* Those that the driver has shown. */
uint64_t gpus_seen(const struct gpus *gpus);
uint64_t gpus_given(const struct gpus *gpus, const char *environment, size_t bytes);
uint64_t gpus_used(const struct gpus *gpus, bool (*is_member)(void *context, pid_t pid),
                   void *context);
