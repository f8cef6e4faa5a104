/* The sums over the mounts of one network file system, which come and go. */
#pragma once

#include "collect/devices.h"
#include "collect/source.h"

enum mount_counter {
    MOUNT_READ_BYTES,
    MOUNT_WRITTEN_BYTES,
    MOUNT_META_OPERATIONS,
    MOUNT_COUNTER_COUNT
};

/* The state of such a source. */
struct mount_totals {
    double sums[MOUNT_COUNTER_COUNT]; /* the report */
    struct devices mounts;
};

/* A mount that is given twice before devices_finish() adds only what it gained in between. */
void mount_totals_add(struct mount_totals *totals, const char *name,
                      const int64_t counts[MOUNT_COUNTER_COUNT]);
/* For the source's `read` and `close`. */
void mount_totals_read(void *state, struct survey *survey, double *values);
void mount_totals_close(void *state, struct survey *survey);
