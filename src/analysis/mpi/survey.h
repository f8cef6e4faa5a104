/* One reading of a job's MPI profile and trace: the summary that reports show, and what rules ask
 * about. */
#pragma once

#include "model/diagnosis.h"
#include "trace/replay.h"

/* A brief wait is the latency of a message. Only a long one outlasts a turn on a shared core. */
enum wait_length {
    WAIT_BRIEF,
    WAIT_MEDIUM,
    WAIT_LONG,
    WAIT_LENGTH_COUNT
};

enum wait_class {
    WAITS_FOR_SENDER,
    WAITS_FOR_RECEIVER,
    WAITS_IN_COLLECTIVES,
    WAIT_CLASS_COUNT
};

static inline enum wait_class wait_class_of(enum wait_kind kind)
{
    return kind == WAIT_LATE_SENDER     ? WAITS_FOR_SENDER
           : kind == WAIT_LATE_RECEIVER ? WAITS_FOR_RECEIVER
                                        : WAITS_IN_COLLECTIVES;
}

enum {
    WAIT_BINS = 32
};

/* The waits of one row of the summary that have one length. */
struct timed_wait {
    struct mpi_wait wait;
    enum wait_length length;
    double *bins_s; /* WAIT_BINS over the job; NULL for brief waits */
};

struct mpi_survey {
    struct timed_wait *waits; /* for free() */
    size_t wait_count;
    /* In each bin of the heat, as means over a launch's ranks. Without brief waits, and without
     * those in MPI_Finalize. */
    double *waits_s[WAIT_CLASS_COUNT][WAIT_LENGTH_COUNT];
    double traced_until_s;   /* from then on, some rank's calls are not in the trace */
    double *cpu_s, *threads; /* of each process, as in its placement; NaN if unknown */
    bool overflowed;         /* see struct replay_totals */
    struct arena arena;
};

/* Fills in `diagnosis->mpi`. Needs mpi_survey_release() even after a failure. `rider` is NULL, or
 * sees the trace too. */
int mpi_survey(struct diagnosis *diagnosis, struct mpi_survey *survey,
               const struct replay_visitor *rider, struct error *error);
void mpi_survey_release(struct mpi_survey *survey);

/* Gives the job a series of `mpi_time` from the summary, unless it has one. -1 when out of memory.
 */
int mpi_add_series(struct job *job, const struct mpi_summary *summary);

/* The sum of some even bins from the job's start, between two times. */
double bins_between(const double *bins, size_t count, double bin_s, double start_s, double end_s);
/* The time that a rank spent inside MPI between two times. */
double heat_between(const struct mpi_summary *summary, const struct mpi_rank *rank, double start_s,
                    double end_s);
