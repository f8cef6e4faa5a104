#include "model/mpi.h"

#include <stdlib.h>

/* Passes the rows that have times on to another visitor, on the job's clock. */
struct shift {
    const struct mpi_visitor *visitor;
    const struct job_mpi *mpi;
};

static int64_t on_job_clock(const struct job_mpi *mpi, int32_t process, int64_t time_ns)
{
    time_ns += mpi->offset_ns;
    return time_ns + mpi_clock_shift_ns(&mpi->processes[process], time_ns);
}

static int shift_heat_cb(void *context, const struct mpi_heat *heat, struct error *error)
{
    const struct shift *shift = context;
    struct mpi_heat moved = *heat;

    moved.start_ns = on_job_clock(shift->mpi, heat->process, heat->start_ns);
    return shift->visitor->heat(shift->visitor->context, &moved, error);
}

static int shift_pending_cb(void *context, const struct mpi_pending *pending, struct error *error)
{
    const struct shift *shift = context;
    struct mpi_pending moved = *pending;

    moved.since_ns = on_job_clock(shift->mpi, pending->process, pending->since_ns);
    return shift->visitor->pending(shift->visitor->context, &moved, error);
}

int mpi_visit(const struct job_mpi *mpi, const struct mpi_visitor *visitor, struct error *error)
{
    struct shift shift = {visitor, mpi};
    struct mpi_visitor timeless = *visitor;
    struct mpi_visitor timed = {.heat = visitor->heat ? shift_heat_cb : NULL,
                                .pending = visitor->pending ? shift_pending_cb : NULL,
                                .context = &shift};

    if (!mpi->visit)
        return 0;
    timeless.heat = NULL;
    timeless.pending = NULL;
    return mpi->visit(mpi->source, &timeless, error) < 0 ? -1
                                                         : mpi->visit(mpi->source, &timed, error);
}

int trace_read_block(const struct job_mpi *mpi, const struct trace_thread *thread, size_t index,
                     struct trace_block *block, struct error *error)
{
    const struct mpi_process *process = &mpi->processes[thread->process];
    int64_t shift_ns = mpi->offset_ns + process->clock_shift_ns;
    double drift = process->clock_drift;

    if (mpi->read_block(mpi->source, thread, index, block, error) < 0)
        return -1;
    for (size_t i = 0; (shift_ns || drift != 0) && i < block->count; i++) {
        struct trace_event *event = &block->events[i];
        event->start_ns += shift_ns + (int64_t)((double)(event->start_ns + mpi->offset_ns) * drift);
        event->end_ns += shift_ns + (int64_t)((double)(event->end_ns + mpi->offset_ns) * drift);
    }
    return 0;
}

void mpi_shift(struct job_mpi *mpi, int64_t shift_ns)
{
    mpi->offset_ns += shift_ns;
    for (size_t i = 0; i < mpi->process_count; i++) {
        struct mpi_process *process = &mpi->processes[i];
        if (process->start_ns != MPI_NO_TIME) {
            process->start_ns += shift_ns;
            process->end_ns += shift_ns;
        }
    }
}

void mpi_release(struct job_mpi *mpi)
{
    free(mpi->processes);
    free(mpi->regions);
    free(mpi->sites);
    free(mpi->communicators);
    free(mpi->threads);
}
