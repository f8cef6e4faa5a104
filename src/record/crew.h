/* How many of a job's threads are at work: those whose time io_time is a share of.
 *
 * A thread counts while it computes or does I/O. One that does I/O in bursts also counts in its
 * pauses, for a few seconds. A shell that waits, or a heartbeat thread, does not count. */
#pragma once

#include <sys/types.h>

/* A zeroed crew is empty. */
struct crew {
    struct crew_member *members;
};

/* Running totals. Only a thread that has the first in an interval is alive in it. */
void crew_note_cpu(struct crew *crew, pid_t thread, double busy_s);
void crew_note_io(struct crew *crew, pid_t thread, double io_s);
/* Ends an interval, and gives the number of threads that worked in it. */
double crew_count(struct crew *crew, double interval_s);
void crew_release(struct crew *crew);
