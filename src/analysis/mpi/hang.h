/* Tells from the calls that ranks were last seen in whether a launch is stuck, and on what. */
#pragma once

#include "model/diagnosis.h"

struct study;

enum hang_kind {
    HANG_NONE,
    HANG_CYCLE,    /* each of the culprits waits for the next */
    HANG_MISMATCH, /* all are inside MPI, in calls that do not complete each other */
    HANG_ASLEEP,   /* the culprits are outside MPI, and do nothing */
    HANG_GONE,     /* they have ended, or are in MPI_Finalize */
};

struct mpi_hang {
    enum hang_kind kind;
    double since_s, length_s;
    const struct mpi_launch *launch;
    int32_t *culprits; /* a cycle in its order, or else rising */
    size_t culprit_count;
    const struct mpi_pending **calls; /* by process: the one that it is blocked in, or NULL */
};

/* Fills in `study->hang`. */
int hang_find(struct study *study, struct error *error);
