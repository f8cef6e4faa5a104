#include "analysis/mpi/processes.h"

#include <math.h>

struct lookup {
    struct ledger *ledger;
    struct table by_pid; /* and node: a process, plus 1 */
};

static struct table_key key_of(const struct node *node, int32_t pid)
{
    return (struct table_key){pid, node ? (int32_t)node->index : MPI_NONE, 0};
}

static int32_t find(const struct lookup *lookup, const struct node *node, int32_t pid, int32_t rank)
{
    const struct mpi_summary *summary = lookup->ledger->summary;
    const struct job_mpi *mpi = &lookup->ledger->job->mpi;
    const struct table_slot *slot = pid ? table_find(&lookup->by_pid, key_of(node, pid)) : NULL;

    if (slot)
        return (int32_t)slot->number - 1;
    /* A log of another tool knows only ranks. */
    if ((!pid || !lookup->by_pid.count) && summary->launch_count == 1 && rank >= 0 &&
        (size_t)rank < mpi->process_count && mpi->processes[rank].rank == rank)
        return rank;
    return MPI_NONE;
}

static int file_cb(void *context, const struct io_file *file, struct error *error)
{
    const struct lookup *lookup = context;
    const struct node *node = NULL;

    (void)error;
    if (file->module == IO_MPIIO)
        return 0;
    if (file->process.node)
        HASH_FIND_STR(lookup->ledger->job->nodes_by_name, file->process.node, node);

    int32_t process = find(lookup, node, file->process.pid, file->process.rank);
    if (process >= 0) {
        struct io_tally tally = io_tally_of(file);
        lookup->ledger->summary->ranks[process].file_s += io_tally_time_s(&tally);
    }
    return 0;
}

int processes_look_up(struct ledger *ledger, struct error *error)
{
    const struct job *job = ledger->job;
    struct lookup lookup = {.ledger = ledger};
    struct io_visitor visitor = {.file = file_cb, .context = &lookup};
    int status = 0;

    for (size_t i = 0; i < job->mpi.process_count && status == 0; i++) {
        const struct mpi_process *process = &job->mpi.processes[i];
        struct table_slot *slot =
            process->pid ? table_add(&lookup.by_pid, key_of(process->node, process->pid)) : NULL;
        ledger->survey->cpu_s[i] = ledger->survey->threads[i] = NAN;
        if (slot)
            slot->number = i + 1;
        else if (process->pid)
            status = error_no_memory(error);
    }
    for (size_t i = 0; i < job->launch.placement_count; i++) {
        const struct placement *placement = &job->launch.placements[i];
        int32_t process = find(&lookup, placement->node, placement->pid, placement->rank);
        if (process >= 0) {
            ledger->survey->cpu_s[process] = placement->cpu_s;
            ledger->survey->threads[process] = placement->threads;
        }
    }
    if (status == 0 && ledger->summary->has_calls)
        status = io_visit(job, &visitor, error);
    table_release(&lookup.by_pid);

    /* MPI-IO makes its own file calls, which are inside MPI. */
    for (size_t i = 0; i < job->mpi.process_count; i++) {
        struct mpi_rank *rank = &ledger->summary->ranks[i];
        rank->file_s = fmin(fmax(rank->file_s - rank->mpi_file_s, 0), rank->useful_s);
    }
    return status;
}
