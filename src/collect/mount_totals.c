#include "collect/mount_totals.h"

#include <stdlib.h>
#include <string.h>

_Static_assert((int)MOUNT_COUNTER_COUNT <= (int)DEVICE_COUNTERS, "a device holds a mount");

void mount_totals_add(struct mount_totals *totals, const char *name,
                      const int64_t counts[MOUNT_COUNTER_COUNT])
{
    struct device *mount = devices_find(&totals->mounts, name);

    for (int i = 0; mount && i < MOUNT_COUNTER_COUNT; i++)
        totals->sums[i] += (double)device_advance(mount, i, counts[i]);
}

void mount_totals_read(void *state, struct survey *survey, double *values)
{
    const struct mount_totals *totals = state;

    (void)survey;
    memcpy(values, totals->sums, sizeof(totals->sums));
}

void mount_totals_close(void *state, struct survey *survey)
{
    (void)survey;
    free(((struct mount_totals *)state)->mounts.items);
}
