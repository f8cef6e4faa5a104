/* What Slurm tells only when asked: a job's time limit, and why it ended. */
#pragma once

#include "model/job.h"
#include "record/inquiry.h"

struct slurm_job {
    double time_limit_s, start_unix_s, end_unix_s; /* NaN if unknown or without limit */
    enum job_state ending; /* JOB_UNKNOWN unless Slurm is ending the job, or has ended it */
    bool is_over;
};

/* Does nothing unless the id is a plain number. */
void slurm_ask(struct inquiry *inquiry, const char *id);
/* Reads the text of `scontrol show job`. False if the job is not in it. */
bool slurm_read_job(const char *answer, const char *id, struct slurm_job *job);
/* Reads lines of "state|start|end", and takes the run of the job that held that moment. */
bool slurm_read_accounts(const char *answer, double unix_s, struct slurm_job *job);

/* Asks Slurm what became of a job whose recording broke off. Takes four seconds at most. */
void slurm_explain_ending(struct job *job);
