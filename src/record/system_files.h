/* Starting MPI touches hundreds of files of the system's and of its own. Darshan's logs have none
 * of those, and scripts that add up a log's counters count on that. */
#pragma once

#include "model/job.h"

/* From here on, the job's visitors do not see them. A file that was written to stays. */
int system_files_hide(struct job *job, struct error *error);
