/* The text of `scontrol show job`, on one line or many, with dates or Unix seconds. */
#pragma once

#include "formats/accounting/accounting.h"

/* Visits each job. Gives 1, 0 if the text does not start with a job, or -1.
 *
 * A job that is being ended (COMPLETING, as in an epilog) has an end time, and JOB_UNKNOWN unless
 * its reason or exit code tells more. Slurm then lists only the nodes that are not done yet, so its
 * `node_list` may be NULL.
 *
 * scontrol escapes nothing. Words in a name or comment that look like keys do no harm, and a job
 * with two whole descriptions is a bad row. A name with line ends in it can still pass for a second
 * job: a caller that knows the id and the user should check them, and expect just one visit. */
int scontrol_read_jobs(const char *text, const struct accounting_visitor *visitor,
                       struct error *error);
