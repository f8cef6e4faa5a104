/* Reads the events of one process in order of their start, whichever thread they are from. A call's
 * details stay with it. */
#pragma once

#include "model/mpi.h"

struct strand {
    const struct trace_event *next, *end;
    struct trace_block *block; /* NULL once the thread has ended */
    size_t next_block;
    int32_t thread;
};

struct cursor {
    struct strand *current;
    int64_t others_ns; /* the start of the first event that another thread has */
    const struct job_mpi *mpi;
    struct strand *strands;
    size_t strand_count;
    bool passed_cut; /* a thread that lost its later calls has ended */
};

/* For threads that follow each other in `mpi`. Needs cursor_close() even after a failure. */
int cursor_open(struct cursor *cursor, const struct job_mpi *mpi, size_t first_thread,
                size_t thread_count, struct error *error);
void cursor_close(struct cursor *cursor);

int cursor_turn(struct cursor *cursor, struct error *error);

/* Gives 1 with the next event at `current->next`, 0 at the end, or -1. The caller steps over it. */
static inline int cursor_peek(struct cursor *cursor, struct error *error)
{
    const struct strand *strand = cursor->current;

    if (strand->next != strand->end && strand->next->start_ns <= cursor->others_ns)
        return 1;
    return cursor_turn(cursor, error);
}
