/* INPUTs that are a scheduler's accounts of one job: its id, or a listing of just that job. */
#pragma once

#include "model/job.h"

/* Asks sacct about an input that is no file and looks like a job's id, or reads a listing. Of an
 * array or a heterogeneous job it gives the part that lost most, and of a requeued job the last
 * run, with all of them in `runs`. Gives 1, 0 if the input is neither, or -1. The error does not
 * name the input. */
int accounts_open(const char *input, struct job **job, struct error *error);

/* Lays the site's description of the cluster over a job: the files that SONDE_CLUSTER lists with
 * colons, or else /etc/sonde/cluster.yaml if that is there. */
int accounts_place(struct job *job, struct error *error);
