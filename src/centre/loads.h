/* The table of loads: each resource over all nodes of a cluster, which has the partition "", and
 * over those of each partition. It has steps of a minute, ten minutes, an hour and a day. */
#pragma once

#include "analysis/fleet/history.h"
#include "centre/centre.h"

enum {
    LOAD_STEP_COUNT = 4
};
extern const int64_t load_steps_s[LOAD_STEP_COUNT];

/* Works out anew, from the nodes' blocks, all that the windows of TASK_WINDOW_S with those starts
 * bear on. The caller commits. */
int loads_update(struct centre *centre, const int64_t *starts_unix_s, size_t count,
                 struct error *error);
/* Marks as tasks the windows whose blocks have not expired. */
int loads_mark_all(struct centre *centre, struct error *error);

/* For these two, a NULL cluster is any, and a NULL partition is all nodes. */
/* Widens the two times, which may be NaN, to cover what is stored. */
int loads_find_extent(struct centre *centre, const char *cluster, const char *partition,
                      double *from_unix_s, double *to_unix_s, struct error *error);
int loads_read(struct centre *centre, const char *cluster, const char *partition,
               struct history *history, struct arena *arena, struct error *error);
