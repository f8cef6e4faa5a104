/* Where Darshan and MPE would put a program's log, going by the environment. */
#pragma once

#include <sys/types.h>

#include "model/job.h"

/* The job's id as Darshan has it: the number that starts the scheduler's, or else the pid. */
long long log_name_job_id(pid_t pid);
/* -1 for none. */
long log_name_launcher_rank(void);

/* These give absolute paths for free(), or NULL. */
char *log_name_folder(struct error *error);
/* MPE learns its log's name only at the end, so this is where it most likely goes. */
char *log_name_mpe_folder(struct error *error);
/* `first_rank` tells apart the logs of ranks that could not make one together. */
char *log_name_choose(const char *folder, const struct job *job, const char *program, pid_t pid,
                      long first_rank);
