#include "store/mpi/source.h"

#include "base/array.h"
#include "store/mpi/codec.h"
#include "store/mpi/tables.h"

struct pass {
    const struct mpi_source *source;
    const struct mpi_visitor *visitor;
    struct mpi_sizes sizes; /* collected from rows that follow one another */
};

/* False unless the cell is from `lowest` to below `limit`. */
static bool take_index(struct cell cell, int32_t lowest, size_t limit, int32_t *index)
{
    *index = (int32_t)cell.integer;
    return cell.integer >= lowest && cell.integer < (int64_t)limit;
}

static int read_calls(void *context, const struct cell *cells, struct error *error)
{
    const struct pass *pass = context;
    struct mpi_calls calls = {.count = cells[3].integer,
                              .bytes = cells[4].integer,
                              .time_ns = cells[5].integer,
                              .nested_ns = cells[6].integer};

    if (!take_index(cells[0], 0, pass->source->process_count, &calls.process) ||
        !take_index(cells[1], 0, pass->source->region_count, &calls.region) ||
        !take_index(cells[2], MPI_NONE, pass->source->site_count, &calls.site) ||
        (calls.count | calls.bytes | calls.time_ns | calls.nested_ns) < 0)
        return ROW_DAMAGED;
    return pass->visitor->calls(pass->visitor->context, &calls, error);
}

static int read_pair(void *context, const struct cell *cells, struct error *error)
{
    const struct pass *pass = context;
    struct mpi_pair pair = {.messages = cells[2].integer, .bytes = cells[3].integer};

    if (!take_index(cells[0], 0, pass->source->process_count, &pair.from) ||
        !take_index(cells[1], 0, pass->source->process_count, &pair.to) ||
        (pair.messages | pair.bytes) < 0)
        return ROW_DAMAGED;
    return pass->visitor->pair(pass->visitor->context, &pair, error);
}

static int give_sizes(struct pass *pass, struct error *error)
{
    struct mpi_sizes sizes = pass->sizes;

    pass->sizes = (struct mpi_sizes){.process = MPI_NONE};
    return sizes.process == MPI_NONE ? 0
                                     : pass->visitor->sizes(pass->visitor->context, &sizes, error);
}

static int read_sizes(void *context, const struct cell *cells, struct error *error)
{
    struct pass *pass = context;
    struct mpi_sizes *sizes = &pass->sizes;
    bool collective = cells[1].integer;
    int32_t process;

    if (!take_index(cells[0], 0, pass->source->process_count, &process) || cells[3].integer < 0)
        return ROW_DAMAGED;
    if ((process != sizes->process || collective != sizes->collective) &&
        give_sizes(pass, error) < 0)
        return -1;
    sizes->process = process;
    sizes->collective = collective;
    int64_t *count = &sizes->counts[mpi_size_class(cells[2].integer)];
    return __builtin_add_overflow(*count, cells[3].integer, count) ? ROW_DAMAGED : 0;
}

static int read_heat(void *context, const struct cell *cells, struct error *error)
{
    const struct pass *pass = context;
    int64_t room[MPI_MAX_HEAT_BINS];
    struct bytes data = cells[2].bytes;
    struct mpi_heat heat = mpi_take_heat(&data, room);

    if (!take_index(cells[0], 0, pass->source->process_count, &heat.process) ||
        !mpi_is_time(cells[1].integer) || data.failed)
        return ROW_DAMAGED;
    heat.start_ns += cells[1].integer;
    return pass->visitor->heat(pass->visitor->context, &heat, error);
}

static int read_pending(void *context, const struct cell *cells, struct error *error)
{
    const struct pass *pass = context;
    struct mpi_pending pending = {.tag = (int32_t)cells[5].integer, .since_ns = cells[6].integer};

    if (!take_index(cells[0], 0, pass->source->process_count, &pending.process) ||
        !take_index(cells[1], 0, MPI_MAX_THREADS, &pending.thread) ||
        !take_index(cells[2], 0, pass->source->region_count, &pending.region) ||
        !take_index(cells[3], MPI_NONE, pass->source->site_count, &pending.site) ||
        !take_index(cells[4], MPI_ANY, pass->source->process_count, &pending.peer) ||
        !mpi_is_time(pending.since_ns))
        return ROW_DAMAGED;
    return pass->visitor->pending(pass->visitor->context, &pending, error);
}

int mpi_source_visit(void *source, const struct mpi_visitor *visitor, struct error *error)
{
    const struct {
        enum mpi_table table;
        bool wanted;
        int (*read_row)(void *context, const struct cell *cells, struct error *error);
    } scans[] = {
        {MPI_TABLE_CALLS, visitor->calls, read_calls},
        {MPI_TABLE_PAIRS, visitor->pair, read_pair},
        {MPI_TABLE_SIZES, visitor->sizes, read_sizes},
        {MPI_TABLE_HEAT, visitor->heat, read_heat},
        {MPI_TABLE_PENDING, visitor->pending, read_pending},
    };
    struct pass pass = {source, visitor, {.process = MPI_NONE}};

    for (size_t i = 0; i < ARRAY_LENGTH(scans); i++)
        if (scans[i].wanted && mpi_tables_scan(pass.source->database, scans[i].table,
                                               scans[i].read_row, &pass, error) < 0)
            return database_name_in(pass.source->database, error);
    return give_sizes(&pass, error);
}

int mpi_source_read_block(void *context, const struct trace_thread *thread, size_t index,
                          struct trace_block *block, struct error *error)
{
    struct mpi_source *source = context;
    struct bytes data;
    int status = mpi_tables_read_block(source->database, &source->select_block,
                                       (int64_t)thread->source_key, (int64_t)index, &data, error);

    if (status == 0 &&
        trace_decode(&source->codec, data, &source->maps[thread->process], block) < 0)
        status = ROW_DAMAGED;
    sqlite3_reset(source->select_block);
    if (status == ROW_DAMAGED)
        error_format(error, "the record is damaged in its MPI trace");
    return status == 0 ? 0 : database_name_in(source->database, error);
}
