/* Where Darshan would put a program's log, going by the environment. */
#pragma once

#include <sys/types.h>

#include "base/error.h"

/* The job's id as Darshan has it: the number that starts the scheduler's, or else the pid. */
long long log_name_job_id(pid_t pid);
/* An absolute path for free(), or NULL. */
char *log_name_choose(const char *user, const char *program, pid_t pid, struct error *error);
