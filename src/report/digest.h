/* The digest: the verdict, the time, the resources, the stages and the findings on one screen. */
#pragma once

#include "model/diagnosis.h"
#include "report/screen.h"

/* The width of the margin that holds "Time", "CPU" and the like. */
enum {
    DIGEST_MARGIN = 9
};

/* `inputs` goes into the closing line, which says how to get the charts. NULL leaves it out. */
void digest_write(struct screen *screen, const struct diagnosis *diagnosis, const char *inputs);

/* NULL if it is unknown. */
const char *digest_state_phrase(enum job_state state);
/* "computing", "reading and writing" and so on. */
const char *digest_activity_phrase(enum activity activity);

/* What was missing, lost or assumed in the data, if anything. */
void digest_write_data_notes(struct screen *screen, const struct diagnosis *diagnosis);

/* The line that says which job this is. */
void digest_write_job(struct screen *screen, const struct job *job);
