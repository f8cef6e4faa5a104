/* Brings the list of jobs up to date with the notes: joins them, analyses what has ended, and
 * removes the rows that no longer stand for a run. The caller commits. */
#pragma once

#include "centre/centre.h"

enum {
    /* How long before a moment a job that was running then is looked for. */
    SETTLE_LONGEST_JOB_S = 62 * 86400
};

enum settle_mode {
    SETTLE_ALL,
    SETTLE_ACCOUNTS, /* jobs that have more than accounting data are only marked as tasks */
};

int settle_jobs(struct centre *centre, const char *const *ids, size_t id_count,
                enum settle_mode mode, struct error *error);

/* The same in two steps, of which the first only reads. Each may have its own connection. */
struct settling;
struct settling *settle_work_out(struct centre *centre, const char *const *ids, size_t id_count,
                                 enum settle_mode mode, struct error *error);
int settle_write(struct centre *centre, struct settling *settling, struct error *error);
void settle_destroy(struct settling *settling);

/* Marks as tasks the ended jobs that ran at some moment between those Unix times. */
int settle_mark_between(struct centre *centre, double from_s, double to_s, struct error *error);
