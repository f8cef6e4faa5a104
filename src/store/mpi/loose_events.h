/* One rank may describe an MPE state for all. The others cannot know what its two ids mean, and log
 * them as instants: loose events. Once the descriptions are joined, those become states.
 *
 * A whole trace gives their exact times. Without one, the probe's figure serves for ids that follow
 * one another: the time from each event to the next with the following id. */
#pragma once

#include "store/mpi/gathering.h"

/* Gives false, unless the row is of such an end of a state: then it is kept for the call below. Its
 * indices are the process's own. */
bool loose_events_hold(struct gathered_process *process, struct mpi_calls *calls);

/* Rewrites the process's blocks, if it has such events, and leaves in `loose_rows` what the profile
 * is to have for them. Needs its threads' lost calls. */
int loose_events_settle(struct gathering *gathering, struct gathered_process *process,
                        bool with_trace, struct job *job, struct error *error);
