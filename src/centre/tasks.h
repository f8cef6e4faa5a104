/* Work that follows from what was stored. It is stored with its cause, so a crash loses none, and
 * any server may do it. Doing it twice does no harm. */
#pragma once

#include "centre/centre.h"

enum task_kind {
    TASK_JOB,     /* a job id: it has started or ended, or has more to be known by */
    TASK_RUNNING, /* a job id: it goes on */
    TASK_LOADS,   /* a window of time with new samples of nodes */
    TASK_SERIES,  /* the same from another monitor, which may belong to jobs that have ended */
    TASK_KIND_COUNT
};

enum {
    TASK_WINDOW_S = 600
};

/* These two note a task for the next centre_commit(). */
int tasks_mark(struct centre *centre, enum task_kind kind, const char *subject,
               struct error *error);
int tasks_mark_windows(struct centre *centre, enum task_kind kind, int64_t first_unix_us,
                       int64_t last_unix_us, struct error *error);
int tasks_put_marks(struct centre *centre, struct error *error);
void tasks_drop_marks(struct centre *centre);

/* Has a job looked at again then, even if nothing more is heard of it. NaN calls that off. */
int tasks_put_reminder(struct centre *centre, const char *id, double due_unix_s,
                       struct error *error);

struct task_run {
    bool (*goes_on)(void *context, size_t done, size_t all);    /* optional */
    void (*complain)(void *context, const struct error *error); /* of a task that was put off */
    void *context;
};

/* Does the tasks of a kind that are due. Fails only if the store does. */
int tasks_run(struct centre *centre, enum task_kind kind, const struct task_run *run,
              struct error *error);
/* How many are due that were marked before that time or, of windows, begin before it; or -1. */
long tasks_count_before(struct centre *centre, enum task_kind kind, double before_unix_s,
                        struct error *error);
