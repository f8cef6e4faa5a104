/* Where a trace lacks one end of many messages, the other ends would wait in vain until they filled
 * the memory. The census reads the whole trace, to learn which channels are ever sent on and which
 * are ever received from. A zeroed census has not been taken. */
#pragma once

#include "model/mpi.h"

struct channel {
    int32_t from, to, communicator, tag;
};

struct census {
    uint64_t *bits; /* for free() */
};

int census_take(struct census *census, const struct job_mpi *mpi, struct error *error);
/* `kind` is TRACE_SEND or TRACE_RECEIVE. Only a "no" is certain, as channels can share a bit. */
bool census_may_have(const struct census *census, enum trace_kind kind, struct channel channel);
