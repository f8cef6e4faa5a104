/* The shared memory that a node's probes hold, which is Sonde's and not the job's. */
#pragma once

#include <stdint.h>

/* 0 for a workspace on disk, whose pages count as mapped files anyway. */
int64_t probe_memory_bytes(int folder_fd);
