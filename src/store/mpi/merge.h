/* Copies the MPI data of parts into a record. Memory grows with the processes and their call sites,
 * and not with the trace. */
#pragma once

#include "store/mpi/gathering.h"
#include "wire/frame.h"

/* Set gathering.tables.database; the rest starts at zero. */
struct merge_mpi {
    struct gathering gathering;
    struct mpi_status status;  /* of all parts together */
    struct buffer short_trace; /* blocks that wait until it is known that the trace is whole */
    const char *library, *unknown_library;

    /* Of the current part. */
    size_t node;
    int64_t offset_ns;
    struct mpi_status part_status;
    struct gathered_process **numbered;
    size_t numbered_count;
};

static inline bool merge_mpi_takes(const struct frame *frame)
{
    return frame->type >= FRAME_MPI && frame->type <= FRAME_MPI_TRACE;
}

void merge_mpi_begin_part(struct merge_mpi *mpi, const struct node *node, double offset_s);
/* Gives 0, -1, or MALFORMED. */
int merge_mpi_add_frame(struct merge_mpi *mpi, const struct frame *frame, struct error *error);
/* Ends the last part too. It leaves its warnings with the job. */
int merge_mpi_finish(struct merge_mpi *mpi, struct job *job, struct error *error);
/* Call this before the database is closed. */
void merge_mpi_release(struct merge_mpi *mpi);
