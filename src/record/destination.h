/* Where a run's record goes. Making its parts folder is what claims the name. */
#pragma once

#include "base/error.h"
#include "record/run.h"

struct destination {
    char *record_path, *parts_path;
    bool made_folder; /* and not just found there, as --force allows */
};

/* `job_id` is the scheduler's, or NULL. Release the destination after a failure too. */
int destination_claim(struct destination *destination, const struct run_options *options,
                      const char *job_id, struct error *error);
/* Gives the name up, for a command that did not start. The folder must be empty again. */
void destination_abandon(const struct destination *destination);
void destination_release(struct destination *destination);

/* The steps of a claim, for one that several nodes make together. */

/* Refuses a name that not even --force may take. */
int destination_check_given(const struct run_options *options, struct error *error);
/* `run_id`, which may be NULL, is the caller's own. */
int destination_refuse_if_recording(const struct destination *destination, const char *run_id,
                                    struct error *error);
void destination_explain_taken(const struct destination *destination, struct error *error);
/* For free(), or NULL. `attempt` counts from 1. */
char *destination_default_name(const char *program, const char *mark, unsigned attempt);
