/* The description of a job that Sonde runs itself. */
#pragma once

#include <sys/types.h>

#include "model/job.h"
#include "record/scheduler.h"

/* Fills in all that is known when the command starts, apart from the time. */
void summary_start(struct job *job, char **command, pid_t pid, const struct allocation *allocation);
/* `status` is as wait() gives it. */
void summary_end(struct job *job, int status, bool saw_oom_kill);
