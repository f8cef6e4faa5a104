/* When a living process's MPI profile is written again. It may lag by a share of the process's age,
 * so that a week takes a few hundred copies. A process that stops making calls, as in a hang, is
 * followed as closely as a new one. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Set the first to when the process began; the rest starts at zero. */
struct profile_pace {
    double born_s;
    double written_s;
    int64_t calls;
    double rest_start_s; /* since when `calls` has not changed */
    double patience_s;   /* a shorter rest has been seen to end, and is no news */
};

/* Takes the process's number of calls so far. If it gives true, write the profile. */
bool profile_pace_is_due(struct profile_pace *pace, double now_s, int64_t calls);
