/* Why an MPI call could not go on. docs/mpi.md has the formulas. */
#pragma once

enum wait_kind {
    WAIT_NONE,
    WAIT_LATE_SENDER,
    WAIT_LATE_RECEIVER,
    WAIT_BARRIER, /* this and the rest are waits in collectives */
    WAIT_ALL_TO_ALL,
    WAIT_LATE_BROADCAST,
    WAIT_EARLY_REDUCE,
    WAIT_EARLY_SCAN,
    WAIT_FINALIZE,
    WAIT_KIND_COUNT
};

/* "late_sender" and so on: the names in JSON. */
const char *wait_kind_name(enum wait_kind kind);
/* "late sender" and so on. */
const char *wait_kind_phrase(enum wait_kind kind);
