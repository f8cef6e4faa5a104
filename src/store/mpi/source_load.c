#include <stdlib.h>

#include "base/array.h"
#include "store/mpi/codec.h"
#include "store/mpi/source.h"
#include "store/mpi/tables.h"

enum {
    /* Those members, and each process's own indices: 512 MB. Such lists pack to almost nothing. */
    MAX_INDICES = 2 * MPI_MAX_MEMBERS
};

struct loader {
    struct job *job;
    struct job_mpi *mpi;
    struct mpi_source *source;
    struct index_list *worlds; /* each one's processes, by rank */
    size_t world_count, index_count;
};

static const char *text_of(struct loader *loader, struct cell cell)
{
    return arena_text(&loader->job->arena, (const char *)cell.bytes.data);
}

static bool is_below(struct cell cell, size_t limit)
{
    return (uint64_t)cell.integer < limit;
}

static struct index_list take_list(struct loader *loader, struct bytes *in, size_t limit)
{
    struct bytes head = *in;

    if (bytes_take_varint(&head) > MAX_INDICES - loader->index_count)
        *in = (struct bytes){.failed = true};

    struct index_list list = index_list_take(in, limit, &loader->job->arena);
    loader->index_count += list.count;
    return list;
}

static int read_summary(void *context, const struct cell *cells, struct error *error)
{
    struct loader *loader = context;

    (void)error;
    loader->mpi->library = text_of(loader, cells[0]);
    loader->mpi->unavailable = text_of(loader, cells[1]);
    loader->mpi->trace_is_cut = cells[2].integer;
    return 0;
}

static int read_region(void *context, const struct cell *cells, struct error *error)
{
    struct loader *loader = context;
    struct job_mpi *mpi = loader->mpi;
    const char *kind = (const char *)cells[1].bytes.data, *name = text_of(loader, cells[2]);

    if ((size_t)cells[0].integer != mpi->region_count || !kind || !name)
        return ROW_DAMAGED;
    struct mpi_region *region = ARRAY_APPEND(mpi->regions, mpi->region_count);
    if (!region)
        return error_no_memory(error);
    *region = (struct mpi_region){.name = name,
                                  .role = mpi_region_role(kind, name),
                                  .colour = text_of(loader, cells[3]),
                                  .format = text_of(loader, cells[4])};
    return 0;
}

static int read_site(void *context, const struct cell *cells, struct error *error)
{
    struct loader *loader = context;
    struct job_mpi *mpi = loader->mpi;

    if ((size_t)cells[0].integer != mpi->site_count || !cells[1].bytes.data)
        return ROW_DAMAGED;
    struct mpi_site *site = ARRAY_APPEND(mpi->sites, mpi->site_count);
    if (!site)
        return error_no_memory(error);
    *site =
        (struct mpi_site){.object = text_of(loader, cells[1]),
                          .offset = (uint64_t)cells[2].integer,
                          .function = text_of(loader, cells[3]),
                          .file = text_of(loader, cells[4]),
                          .line = is_below(cells[5], INT32_MAX) ? (int32_t)cells[5].integer : 0};
    return 0;
}

/* Processes come in order of world and rank, and then those outside MPI. */
static int enter_world(struct loader *loader, struct cell world, struct cell rank, struct cell size,
                       struct error *error)
{
    const struct job_mpi *mpi = loader->mpi;
    const struct mpi_process *last =
        mpi->process_count ? &mpi->processes[mpi->process_count - 1] : NULL;

    if (world.integer == MPI_NONE)
        return rank.integer == MPI_NONE ? 0 : ROW_DAMAGED;
    if (last && last->world == MPI_NONE)
        return ROW_DAMAGED;
    if ((size_t)world.integer == loader->world_count &&
        is_below(size, MPI_MAX_MEMBERS + 1 - loader->index_count)) {
        struct index_list *added = ARRAY_APPEND(loader->worlds, loader->world_count);
        if (!added)
            return error_no_memory(error);
        *added = index_list_create(&loader->job->arena, (size_t)size.integer);
        loader->index_count += added->count;
    } else if (!last || world.integer != last->world || rank.integer <= last->rank) {
        return ROW_DAMAGED;
    }
    if (!is_below(rank, loader->worlds[world.integer].count))
        return ROW_DAMAGED;
    loader->worlds[world.integer].indices[rank.integer] = (int32_t)mpi->process_count;
    return 0;
}

static int read_process(void *context, const struct cell *cells, struct error *error)
{
    struct loader *loader = context;
    struct job_mpi *mpi = loader->mpi;
    int64_t start_ns = cells[6].integer, end_ns = cells[7].integer;

    if ((size_t)cells[0].integer != mpi->process_count ||
        !is_below(cells[4], loader->job->node_count) || !mpi_is_time(start_ns) ||
        !mpi_is_time(end_ns) || end_ns < start_ns)
        return ROW_DAMAGED;
    int status = enter_world(loader, cells[1], cells[2], cells[3], error);
    if (status != 0)
        return status;
    struct mpi_process *process = ARRAY_APPEND(mpi->processes, mpi->process_count);
    if (!process)
        return error_no_memory(error);
    *process = (struct mpi_process){.world = (int32_t)cells[1].integer,
                                    .rank = (int32_t)cells[2].integer,
                                    .node = loader->job->nodes[cells[4].integer],
                                    .pid = (int32_t)cells[5].integer,
                                    .start_ns = start_ns,
                                    .end_ns = end_ns,
                                    .finalized = cells[8].integer};
    return 0;
}

static int read_communicator(void *context, const struct cell *cells, struct error *error)
{
    struct loader *loader = context;
    struct job_mpi *mpi = loader->mpi;
    struct bytes data = block_unpack(&loader->source->codec, cells[3].bytes);
    struct index_list members = take_list(loader, &data, mpi->process_count);

    if (data.failed || (size_t)cells[0].integer != mpi->communicator_count ||
        !is_below(cells[2], members.count))
        return ROW_DAMAGED;
    struct mpi_communicator *communicator =
        ARRAY_APPEND(mpi->communicators, mpi->communicator_count);
    if (!communicator)
        return error_no_memory(error);
    *communicator =
        (struct mpi_communicator){members.indices, members.count, (size_t)cells[2].integer};
    return 0;
}

static int read_indices(void *context, const struct cell *cells, struct error *error)
{
    struct loader *loader = context;
    const struct job_mpi *mpi = loader->mpi;
    struct mpi_source *source = loader->source;
    struct arena *arena = &loader->job->arena;
    struct bytes data = block_unpack(&source->codec, cells[2].bytes);

    if (!is_below(cells[0], mpi->process_count) || !mpi_is_time(cells[1].integer))
        return ROW_DAMAGED;
    if (!source->maps &&
        !(source->maps = arena_alloc(arena, mpi->process_count, sizeof(*source->maps))))
        return error_no_memory(error);

    struct trace_maps *maps = &source->maps[cells[0].integer];
    int32_t world = mpi->processes[cells[0].integer].world;
    maps->offset_ns = cells[1].integer;
    maps->regions = take_list(loader, &data, mpi->region_count);
    maps->sites = take_list(loader, &data, mpi->site_count);
    maps->communicators = take_list(loader, &data, mpi->communicator_count);
    if (world != MPI_NONE)
        maps->peers = loader->worlds[world];
    return data.failed ? ROW_DAMAGED : 0;
}

static int read_thread(void *context, const struct cell *cells, struct error *error)
{
    struct loader *loader = context;
    struct job_mpi *mpi = loader->mpi;
    const struct trace_thread *last =
        mpi->thread_count ? &mpi->threads[mpi->thread_count - 1] : NULL;
    int64_t process = cells[1].integer, number = cells[2].integer;

    if (!loader->source->maps || !is_below(cells[1], mpi->process_count) ||
        !is_below(cells[2], MPI_MAX_THREADS) || cells[3].integer < 0 ||
        cells[4].integer < cells[3].integer || cells[5].integer < 0)
        return ROW_DAMAGED;
    if (last && (process < last->process || (process == last->process && number <= last->number)))
        return ROW_DAMAGED;
    struct trace_thread *thread = ARRAY_APPEND(mpi->threads, mpi->thread_count);
    if (!thread)
        return error_no_memory(error);
    *thread = (struct trace_thread){.source_key = (size_t)cells[0].integer,
                                    .process = (int32_t)process,
                                    .number = (int32_t)number,
                                    .block_count = (size_t)cells[3].integer,
                                    .event_count = cells[4].integer,
                                    .lost_calls = cells[5].integer};
    return 0;
}

static int (*const ROW_READERS[])(void *, const struct cell *, struct error *) = {
    [MPI_TABLE_SUMMARY] = read_summary,
    [MPI_TABLE_REGIONS] = read_region,
    [MPI_TABLE_SITES] = read_site,
    [MPI_TABLE_PROCESSES] = read_process,
    [MPI_TABLE_COMMUNICATORS] = read_communicator,
    [MPI_TABLE_INDICES] = read_indices,
    [MPI_TABLE_THREADS] = read_thread,
};

static void destroy_source(void *context)
{
    struct mpi_source *source = context;

    sqlite3_finalize(source->select_block);
    block_codec_release(&source->codec);
    free(source);
}

int mpi_source_load(struct database *database, struct job *job, struct error *error)
{
    if (!mpi_tables_exist(database))
        return 0;

    struct mpi_source *source = calloc(1, sizeof(*source));
    if (!source || job_adopt(job, source, destroy_source) < 0)
        return error_no_memory(error);

    struct loader loader = {.job = job, .mpi = &job->mpi, .source = source};
    int status = 0;
    for (enum mpi_table table = 0; status == 0 && table < ARRAY_LENGTH(ROW_READERS); table++)
        status = mpi_tables_scan(database, table, ROW_READERS[table], &loader, error);
    free(loader.worlds);

    source->database = database;
    source->process_count = job->mpi.process_count;
    source->region_count = job->mpi.region_count;
    source->site_count = job->mpi.site_count;
    job->mpi.source = source;
    job->mpi.visit = source->process_count ? mpi_source_visit : NULL;
    job->mpi.read_block = mpi_source_read_block;
    if (job->mpi.unavailable)
        job->unavailable[METRIC_MPI_TIME] = job->mpi.unavailable;
    return job->arena.failed ? error_no_memory(error) : status;
}
