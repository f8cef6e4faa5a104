/* What the rest of a job knows about its ranks: their time in file calls, and their CPU time. */
#pragma once

#include "analysis/mpi/ledger.h"

/* The ranks must have their times inside and outside MPI by now. */
int processes_look_up(struct ledger *ledger, struct error *error);
