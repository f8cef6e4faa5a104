/* A log knows only ranks, so each process outside MPI gets one, after those of the MPI job. */
#pragma once

#include "base/arena.h"
#include "model/job.h"

/* Starts zeroed. */
struct darshan_ranks {
    int64_t mpi_count, count;
    struct ranked_process *processes;
    struct arena arena;
};

/* Numbers the processes that have file records, in order of node and pid. */
int darshan_ranks_assign(struct darshan_ranks *ranks, const struct job *job, struct error *error);
/* Gives the process's rank, or the next free one if it is new. */
int darshan_ranks_find(struct darshan_ranks *ranks, const struct io_process *process, int64_t *rank,
                       struct error *error);
void darshan_ranks_release(struct darshan_ranks *ranks);
