#include "model/mpi_summary.h"

#include <inttypes.h>
#include <string.h>

double mpi_collective_wait_s(const struct mpi_summary *summary)
{
    double sum_s = 0;

    for (enum wait_kind kind = WAIT_BARRIER; kind < WAIT_FINALIZE; kind++)
        sum_s += summary->wait_s[kind];
    return sum_s;
}

void mpi_add_size_class(struct buffer *out, size_t class)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB"};

    if (class < 2) {
        buffer_printf(out, "%zu B", class);
        return;
    }

    unsigned low = 1U << (class - 1) % 10;
    const char *unit = units[(class - 1) / 10];
    if (class == MPI_SIZE_CLASSES - 1)
        buffer_printf(out, "%u %s or more", low, unit);
    else
        buffer_printf(out, "%u-%u %s", low, 2 * low - (class <= 10), unit);
}

static const char *base_name(const char *path)
{
    const char *slash = strrchr(path, '/');

    return slash ? slash + 1 : path;
}

void mpi_add_site(struct buffer *out, const struct job_mpi *mpi, int32_t site)
{
    const struct mpi_site *place = site < 0 ? NULL : &mpi->sites[site];

    if (!place)
        return;
    if (place->file && place->line > 0)
        buffer_printf(out, "%s:%d", base_name(place->file), place->line);
    else if (place->function)
        buffer_add(out, place->function);
    else
        buffer_printf(out, "%s+0x%" PRIx64, place->object ? base_name(place->object) : "",
                      place->offset);
}

void mpi_add_place(struct buffer *out, const struct job_mpi *mpi, int32_t region, int32_t site)
{
    buffer_add(out, mpi->regions[region].name);
    if (site < 0)
        return;

    const struct mpi_site *place = &mpi->sites[site];
    buffer_add(out, place->function && !(place->file && place->line > 0) ? " in " : " at ");
    mpi_add_site(out, mpi, site);
}

static void add_launch(struct buffer *out, const struct job_mpi *mpi, int32_t world)
{
    size_t last = mpi->process_count - 1;

    while (last && mpi->processes[last].world == MPI_NONE)
        last--;
    if (mpi->processes[last].world != mpi->processes[0].world)
        buffer_printf(out, " of launch %d", world + 1);
}

void mpi_add_process(struct buffer *out, const struct job_mpi *mpi, int32_t process)
{
    const struct mpi_process *described = process < 0 ? NULL : &mpi->processes[process];

    if (!described)
        buffer_add(out, process == MPI_ANY ? "any rank" : "an unknown rank");
    else if (described->rank == MPI_NONE)
        buffer_printf(out, "process %d", described->pid);
    else
        mpi_add_ranks(out, mpi, &process, 1);
}

void mpi_add_ranks(struct buffer *out, const struct job_mpi *mpi, const int32_t *processes,
                   size_t count)
{
    enum {
        MOST_RUNS = 4
    };
    size_t first = 0;

    if (!count)
        return;
    buffer_add(out, count == 1 ? "rank " : "ranks ");
    for (int runs = 0; first < count && runs < MOST_RUNS; runs++) {
        int32_t rank = mpi->processes[processes[first]].rank;
        size_t length = 1;
        while (first + length < count &&
               mpi->processes[processes[first + length]].rank - rank == (int32_t)length)
            length++;
        if (length == 2)
            length = 1;
        buffer_printf(out, "%s%d", !first ? "" : first + length == count ? " and " : ", ", rank);
        if (length > 1)
            buffer_printf(out, "-%d", rank + (int32_t)length - 1);
        first += length;
    }
    if (first < count)
        buffer_printf(out, " and %zu more", count - first);
    add_launch(out, mpi, mpi->processes[processes[0]].world);
}

size_t mpi_gather_pending(const struct mpi_summary *summary, const struct job_mpi *mpi, bool *told,
                          struct mpi_pending *shared, bool by_peer, int32_t *processes)
{
    size_t count = 0;

    for (size_t i = 0; i < summary->pending_count; i++) {
        const struct mpi_pending *call = &summary->pending[i];
        if (told[i] || call->region != shared->region || call->site != shared->site ||
            mpi->processes[call->process].world != mpi->processes[shared->process].world ||
            (by_peer && (call->peer != shared->peer || call->tag != shared->tag)))
            continue;
        told[i] = true;
        shared->peer = call->peer == shared->peer ? call->peer : MPI_NONE;
        shared->tag = call->tag == shared->tag ? call->tag : MPI_NONE;
        shared->since_ns = call->since_ns > shared->since_ns ? call->since_ns : shared->since_ns;
        if (!count || processes[count - 1] != call->process)
            processes[count++] = call->process;
    }
    return count;
}
