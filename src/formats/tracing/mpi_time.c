#include "formats/tracing/mpi_time.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    MAX_BINS = 1000,
    MAX_BINS_OF_ALL_NODES = 1 << 21,
};

static const double min_bin_s = 0.01;

struct bin {
    double inside_s;
    int64_t span_steps; /* calls that cover whole bins are noted only at their ends */
};

struct shares {
    size_t bin_count;
    double bin_s;
    struct bin *bins; /* by node, then time */
    size_t *ranks;    /* by node */
    bool has_calls;
    struct trace_block block;
};

static size_t node_of(const struct mpi_process *process)
{
    return process->node ? process->node->index : 0;
}

static void add_call(const struct shares *shares, struct bin *bins, const struct trace_event *call)
{
    double start_s = (double)call->start_ns / 1e9, end_s = (double)call->end_ns / 1e9;
    size_t first = MIN((size_t)(start_s / shares->bin_s), shares->bin_count - 1);
    size_t last = MIN((size_t)(end_s / shares->bin_s), shares->bin_count - 1);

    if (first == last) {
        bins[first].inside_s += end_s - start_s;
        return;
    }
    bins[first].inside_s += (double)(first + 1) * shares->bin_s - start_s;
    bins[last].inside_s += end_s - (double)last * shares->bin_s;
    bins[first + 1].span_steps++;
    bins[last].span_steps--;
}

static int add_thread(struct shares *shares, const struct job_mpi *mpi,
                      const struct trace_thread *thread, struct error *error)
{
    struct bin *bins = shares->bins + node_of(&mpi->processes[thread->process]) * shares->bin_count;

    for (size_t i = 0; i < thread->block_count; i++) {
        if (trace_read_block(mpi, thread, i, &shares->block, error) < 0)
            return -1;
        for (size_t j = 0; j < shares->block.count; j++) {
            const struct trace_event *event = &shares->block.events[j];
            /* Starting and ending MPI is not communication. */
            if (event->kind == TRACE_CALL && mpi->regions[event->region].role > ROLE_FINALIZE) {
                add_call(shares, bins, event);
                shares->has_calls = true;
            }
        }
    }
    return 0;
}

static int add_series(struct job *job, const struct shares *shares, size_t node)
{
    const struct bin *bins = shares->bins + node * shares->bin_count;
    struct series *series =
        job_series(job, job->nodes[node], metric_catalogue[METRIC_MPI_TIME].name, NULL);
    int64_t spans = 0;

    for (size_t i = 0; series && i < shares->bin_count; i++) {
        spans += bins[i].span_steps;
        double inside = (bins[i].inside_s / shares->bin_s + (double)spans);
        double share = fmin(fmax(inside / (double)shares->ranks[node], 0), 1);
        if (series_append(series, (double)i * shares->bin_s, 100 * share) < 0)
            return -1;
    }
    return series ? series_append(series, job->duration_s, NAN) : -1;
}

static int measure(struct job *job, struct shares *shares, struct error *error)
{
    const struct job_mpi *mpi = &job->mpi;

    for (size_t i = 0; i < mpi->process_count; i++)
        shares->ranks[node_of(&mpi->processes[i])] += mpi->processes[i].rank != MPI_NONE;
    for (size_t i = 0; i < mpi->thread_count; i++)
        if (add_thread(shares, mpi, &mpi->threads[i], error) < 0)
            return -1;
    for (size_t i = 0; shares->has_calls && i < job->node_count; i++)
        if (shares->ranks[i] && add_series(job, shares, i) < 0)
            return error_no_memory(error);
    if (!shares->has_calls)
        job->unavailable[METRIC_MPI_TIME] = "the trace has no MPI calls";
    return 0;
}

int mpi_time_add_series(struct job *job, struct error *error)
{
    if (!job->node_count && !job_node(job, ""))
        return error_no_memory(error);
    if (!(job->duration_s > 0))
        return 0;
    struct shares *shares = calloc(1, sizeof(*shares));
    if (!shares)
        return error_no_memory(error);
    size_t most_bins = MIN(MAX_BINS, MAX_BINS_OF_ALL_NODES / job->node_count);
    shares->bin_count = (size_t)fmin(ceil(job->duration_s / min_bin_s), (double)most_bins);
    shares->bin_s = job->duration_s / (double)shares->bin_count;
    shares->bins = calloc(job->node_count * shares->bin_count, sizeof(*shares->bins));
    shares->ranks = calloc(job->node_count, sizeof(*shares->ranks));
    int status =
        shares->bins && shares->ranks ? measure(job, shares, error) : error_no_memory(error);
    free(shares->bins);
    free(shares->ranks);
    free(shares);
    return status;
}
