/* Sorts a ledger's rows into the summary's lists. Running out of memory shows in the arena. */
#pragma once

#include "analysis/mpi/ledger.h"

void entries_list_calls(struct ledger *ledger);
void entries_list_waits(struct ledger *ledger);
