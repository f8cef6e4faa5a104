/* Cuts the time that ranks spend inside MPI, in some stages, into its reasons. */
#pragma once

#include "analysis/mpi/survey.h"

struct scope;
struct study;

/* Times are seconds of the run, which is to say means over ranks. */
struct mpi_account {
    double inside_s;    /* without MPI-IO, a hang, or waiting for another rank's file calls */
    double for_files_s; /* that waiting */
    double imbalance_s;
    double waits_s[WAIT_CLASS_COUNT]; /* NaN where the trace does not reach */
    double small_s;                   /* in short calls that move little */
    double crowded_s;                 /* what is left, where ranks wait for cores */
    double stretch;                   /* ready threads for each running one; NaN if unknown */
    enum wait_length shortest_wait;   /* that is counted */

    /* Of the launch that loses most to imbalance; NULL if none runs. */
    const struct mpi_launch *launch;
    double load_balance;
    bool takes_turns; /* no rank is slow throughout, but each collective waits for one */
    int32_t slow_process;
    double slow_s, median_s, mean_s; /* outside MPI and file calls */
    double *useful_s;                /* likewise, for each process of that launch */
};

/* It lasts until the next call. NULL for a job without MPI calls. */
const struct mpi_account *mpi_account(const struct scope *scope);

/* Whether calls like these cost latency, and not bandwidth or waiting. */
bool mpi_entry_is_small(const struct diagnosis *diagnosis, const struct mpi_entry *entry);

/* A timed wait's part in the scope. */
double mpi_wait_in_scope_s(const struct scope *scope, const struct timed_wait *wait);

/* Where CPU use was not measured, takes the ranks' time outside MPI for computing. */
void mpi_timing_apply(struct study *study);
