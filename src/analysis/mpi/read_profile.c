#include <stdlib.h>
#include <string.h>

#include "analysis/mpi/ledger.h"
#include "base/array.h"

struct reading {
    struct ledger *ledger;
    struct mpi_pending *pending;
    size_t pending_count;
};

static int calls_cb(void *context, const struct mpi_calls *calls, struct error *error)
{
    struct ledger *ledger = ((struct reading *)context)->ledger;
    struct mpi_tally *tally = ledger_tally(ledger, calls->process, calls->region, calls->site);

    if (!tally)
        return error_no_memory(error);
    ledger->has_profile = true;
    tally->count += (double)calls->count;
    tally->bytes += (double)calls->bytes;
    tally->time_s += (double)calls->time_ns / 1e9;
    tally->exclusive_s += ((double)calls->time_ns - (double)calls->nested_ns) / 1e9;
    return 0;
}

static int pair_cb(void *context, const struct mpi_pair *pair, struct error *error)
{
    (void)error;
    ledger_add_pair(((struct reading *)context)->ledger, pair);
    return 0;
}

static int sizes_cb(void *context, const struct mpi_sizes *sizes, struct error *error)
{
    struct mpi_summary *summary = ((struct reading *)context)->ledger->summary;

    (void)error;
    for (size_t class = 0; class < MPI_SIZE_CLASSES; class ++)
        summary->sizes[sizes->collective][class] += (double)sizes->counts[class];
    return 0;
}

static int heat_cb(void *context, const struct mpi_heat *heat, struct error *error)
{
    struct ledger *ledger = ((struct reading *)context)->ledger;
    const struct mpi_process *process = &ledger->job->mpi.processes[heat->process];
    double bin_s = (double)heat->bin_ns / 1e9;

    (void)error;
    for (size_t bin = 0; bin < heat->bin_count; bin++) {
        double start_s = (double)heat->start_ns / 1e9 + (double)bin * bin_s;
        double end_s = start_s + bin_s;
        if (process->start_ns != MPI_NO_TIME && start_s < (double)process->start_ns / 1e9)
            start_s = (double)process->start_ns / 1e9;
        if (process->start_ns != MPI_NO_TIME && end_s > (double)process->end_ns / 1e9)
            end_s = (double)process->end_ns / 1e9;
        if (heat->inside_ns[bin] > 0 && end_s > start_s)
            bins_add(ledger->processes[heat->process].inside_s, ledger->summary->heat_bins,
                     ledger->summary->heat_bin_s, start_s, end_s,
                     (double)heat->inside_ns[bin] / 1e9 / (end_s - start_s));
    }
    return 0;
}

static int pending_cb(void *context, const struct mpi_pending *pending, struct error *error)
{
    struct reading *reading = context;
    struct mpi_pending *copy = ARRAY_APPEND(reading->pending, reading->pending_count);

    if (!copy)
        return error_no_memory(error);
    *copy = *pending;
    return 0;
}

static int by_process_and_thread(const void *left, const void *right)
{
    const struct mpi_pending *a = left, *b = right;

    if (a->process != b->process)
        return a->process < b->process ? -1 : 1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

int ledger_read_profile(struct ledger *ledger, struct error *error)
{
    struct reading reading = {.ledger = ledger};
    struct mpi_visitor visitor = {calls_cb, pair_cb, sizes_cb, heat_cb, pending_cb, &reading};
    struct mpi_summary *summary = ledger->summary;
    int status = mpi_visit(&ledger->job->mpi, &visitor, error);
    size_t count = reading.pending_count;

    if (count && (summary->pending = arena_alloc(ledger->arena, count, sizeof(*reading.pending)))) {
        qsort(reading.pending, count, sizeof(*reading.pending), by_process_and_thread);
        memcpy(summary->pending, reading.pending, count * sizeof(*reading.pending));
        summary->pending_count = count;
    }
    free(reading.pending);
    return status;
}
