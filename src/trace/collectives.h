/* Matches the k-th collective of each member of a communicator, and finds whom each waited for. */
#pragma once

#include "trace/state.h"

int collectives_start(struct replay *replay);
void collectives_release(struct replay *replay);

/* `call` is the one that began the operation, or NULL. */
void collectives_enter(struct replay *replay, int32_t process, struct operation *operation,
                       const struct call *call);
/* Takes a process's MPI_Finalize as a collective of its world. */
void collectives_finalize(struct replay *replay, int32_t process, struct call *call);
/* The process will enter no more of them. */
void collectives_end_process(struct replay *replay, int32_t process);

/* Gives up on the communicator in which most operations wait, if those are more than `least`. */
bool collectives_abandon_largest(struct replay *replay, size_t least);
