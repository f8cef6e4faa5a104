#include "base/array.h"
#include "store/mpi/loose_events.h"

/* One process on its way into the tables. The copiers give 0, -1 or ROW_DAMAGED. */
struct copy {
    struct gathering *gathering;
    struct gathered_process *process;
    int32_t index;
};

#define INSERT(gathering, table, error, ...) \
    mpi_tables_insert(&(gathering)->tables, table, (const struct cell[]){__VA_ARGS__}, error)

/* Of what is in the gathering's body, which it empties. */
static struct cell packed_cell(struct gathering *gathering)
{
    buffer_clear(&gathering->packed);
    block_pack(&gathering->codec, bytes_of(&gathering->body), &gathering->packed);
    buffer_clear(&gathering->body);
    return BLOB_CELL(bytes_of(&gathering->packed));
}

static bool map_place(const struct gathered_process *process, int32_t *region, int32_t *site)
{
    if ((size_t)*region >= process->region_count || *site >= (int64_t)process->sites.count)
        return false;
    *region = process->regions[*region].region;
    *site = *site == MPI_NONE ? MPI_NONE : process->sites.indices[*site];
    return *region != MPI_NONE;
}

static int32_t map_peer(const struct copy *copy, int32_t rank)
{
    int32_t world = copy->process->world;

    if (rank < 0)
        return rank;
    return world != MPI_NONE && rank < copy->gathering->worlds[world].size
               ? copy->gathering->worlds[world].processes.indices[rank]
               : MPI_NONE;
}

static int store_calls(const struct copy *copy, struct mpi_calls calls, struct error *error)
{
    if (!map_place(copy->process, &calls.region, &calls.site))
        return ROW_DAMAGED;
    return INSERT(copy->gathering, MPI_TABLE_CALLS, error, INTEGER_CELL(copy->index),
                  INTEGER_CELL(calls.region), INTEGER_CELL(calls.site), INTEGER_CELL(calls.count),
                  INTEGER_CELL(calls.bytes), INTEGER_CELL(calls.time_ns),
                  INTEGER_CELL(calls.nested_ns));
}

static int copy_calls(const struct copy *copy, struct bytes body, struct error *error)
{
    struct mpi_calls calls = mpi_take_calls(&body);

    if (body.failed)
        return ROW_DAMAGED;
    return loose_events_hold(copy->process, &calls) ? 0 : store_calls(copy, calls, error);
}

static int store_loose_events(const struct copy *copy, bool with_trace, struct job *job,
                              struct error *error)
{
    const struct buffer *rows = &copy->process->loose_rows;
    int status = loose_events_settle(copy->gathering, copy->process, with_trace, job, error);

    for (size_t i = 0; status >= 0 && i < rows->length / sizeof(struct mpi_calls); i++)
        status = store_calls(copy, ((const struct mpi_calls *)rows->data)[i], error);
    return status < 0 ? -1 : 0;
}

static int copy_pair(const struct copy *copy, struct bytes body, struct error *error)
{
    struct mpi_pair pair = mpi_take_pair(&body);

    if (body.failed)
        return ROW_DAMAGED;
    if ((pair.to = map_peer(copy, pair.to)) == MPI_NONE)
        return 0;
    return INSERT(copy->gathering, MPI_TABLE_PAIRS, error, INTEGER_CELL(copy->index),
                  INTEGER_CELL(pair.to), INTEGER_CELL(pair.messages), INTEGER_CELL(pair.bytes));
}

static int copy_sizes(const struct copy *copy, struct bytes body, struct error *error)
{
    struct mpi_sizes sizes = mpi_take_sizes(&body);

    if (body.failed)
        return ROW_DAMAGED;
    for (int class = 0; class < MPI_SIZE_CLASSES; class ++)
        if (sizes.counts[class] &&
            INSERT(copy->gathering, MPI_TABLE_SIZES, error, INTEGER_CELL(copy->index),
                   INTEGER_CELL(sizes.collective), INTEGER_CELL(INT64_C(1) << class >> 1),
                   INTEGER_CELL(sizes.counts[class])) < 0)
            return -1;
    return 0;
}

static int copy_heat(const struct copy *copy, struct bytes body, struct error *error)
{
    int64_t room[MPI_MAX_HEAT_BINS];
    struct bytes checked = body;

    mpi_take_heat(&checked, room);
    if (checked.failed)
        return ROW_DAMAGED;
    return INSERT(copy->gathering, MPI_TABLE_HEAT, error, INTEGER_CELL(copy->index),
                  INTEGER_CELL(copy->process->offset_ns), BLOB_CELL(body));
}

static int copy_pending(const struct copy *copy, struct bytes body, struct error *error)
{
    struct mpi_pending pending = mpi_take_pending(&body);

    if (body.failed || !map_place(copy->process, &pending.region, &pending.site))
        return ROW_DAMAGED;
    return INSERT(copy->gathering, MPI_TABLE_PENDING, error, INTEGER_CELL(copy->index),
                  INTEGER_CELL(pending.thread), INTEGER_CELL(pending.region),
                  INTEGER_CELL(pending.site), INTEGER_CELL(map_peer(copy, pending.peer)),
                  INTEGER_CELL(pending.tag),
                  INTEGER_CELL(pending.since_ns + copy->process->offset_ns));
}

static int note_lost_calls(const struct copy *copy, struct bytes body, struct error *error)
{
    int32_t number;
    int64_t calls = mpi_take_lost_calls(&body, &number);

    if (body.failed || !gathering_allows_thread(copy->gathering, copy->process, (uint64_t)number))
        return ROW_DAMAGED;
    struct gathered_thread *thread = gathered_thread(copy->process, (size_t)number);
    if (!thread)
        return error_no_memory(error);
    thread->lost_calls = calls;
    copy->gathering->lost_calls += (double)calls;
    return 0;
}

static int (*const COPIERS[])(const struct copy *, struct bytes, struct error *) = {
    [ENTRY_CALLS] = copy_calls,     [ENTRY_PAIR] = copy_pair,
    [ENTRY_SIZES] = copy_sizes,     [ENTRY_HEAT] = copy_heat,
    [ENTRY_PENDING] = copy_pending, [ENTRY_LOST_CALLS] = note_lost_calls,
};

static int store_profile(const struct copy *copy, struct job *job, struct error *error)
{
    struct bytes body,
        entries = block_unpack(&copy->gathering->codec, bytes_of(&copy->process->profile));
    int status = 0;

    for (uint64_t type; status == 0 && mpi_next_entry(&entries, &type, &body);)
        if (type < ARRAY_LENGTH(COPIERS) && COPIERS[type])
            status = COPIERS[type](copy, body, error);
    if (status == ROW_DAMAGED || entries.failed)
        job_warn(job, "An MPI profile from %s is damaged, and only partly read.",
                 job->nodes[copy->process->node]->name);
    return status < 0 ? -1 : 0;
}

static int store_process(const struct copy *copy, struct error *error)
{
    const struct gathered_process *process = copy->process;
    const struct mpi_identity *identity = &process->identity;
    int32_t size = process->world == MPI_NONE ? 0 : copy->gathering->worlds[process->world].size;

    return INSERT(copy->gathering, MPI_TABLE_PROCESSES, error, INTEGER_CELL(copy->index),
                  INTEGER_CELL(process->world), INTEGER_CELL(identity->rank), INTEGER_CELL(size),
                  INTEGER_CELL(process->node), INTEGER_CELL(identity->pid),
                  INTEGER_CELL(identity->start_ns), INTEGER_CELL(identity->end_ns),
                  INTEGER_CELL(identity->finalized));
}

static int store_trace(const struct copy *copy, struct error *error)
{
    struct gathering *gathering = copy->gathering;
    const struct gathered_process *process = copy->process;
    struct index_list regions = index_list_create(&gathering->arena, process->region_count);

    for (size_t i = 0; i < regions.count; i++)
        regions.indices[i] = process->regions[i].region;
    index_list_put(&gathering->body, regions);
    index_list_put(&gathering->body, process->sites);
    index_list_put(&gathering->body, gathering_join_communicators(gathering, copy->index));
    if (INSERT(gathering, MPI_TABLE_INDICES, error, INTEGER_CELL(copy->index),
               INTEGER_CELL(process->offset_ns), packed_cell(gathering)) < 0)
        return -1;
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct gathered_thread *thread = &process->threads[i];
        if ((thread->block_count || thread->lost_calls) &&
            INSERT(gathering, MPI_TABLE_THREADS, error,
                   INTEGER_CELL(thread->key ? thread->key : ++gathering->last_thread_key),
                   INTEGER_CELL(copy->index), INTEGER_CELL(i), INTEGER_CELL(thread->block_count),
                   INTEGER_CELL(thread->event_count), INTEGER_CELL(thread->lost_calls)) < 0)
            return -1;
    }
    return 0;
}

static int store_definitions(struct gathering *gathering, struct error *error)
{
    int status = 0;

    for (size_t i = 0; status == 0 && i < gathering->region_count; i++) {
        const struct mpi_region *region = &gathering->regions[i];
        status = INSERT(gathering, MPI_TABLE_REGIONS, error, INTEGER_CELL(i),
                        text_cell(mpi_region_kind(region)), text_cell(region->name),
                        text_cell(region->colour), text_cell(region->format));
    }
    for (size_t i = 0; status == 0 && i < gathering->site_count; i++) {
        const struct mpi_site *site = &gathering->sites[i].site;
        status = INSERT(gathering, MPI_TABLE_SITES, error, INTEGER_CELL(i), text_cell(site->object),
                        INTEGER_CELL(site->offset), text_cell(site->function),
                        text_cell(site->file), INTEGER_CELL(site->file ? site->line : MPI_NONE));
    }
    for (size_t i = 0; status == 0 && i < gathering->communicator_count; i++) {
        const struct mpi_communicator *communicator = &gathering->communicators[i];
        index_list_put(&gathering->body, (struct index_list){(int32_t *)communicator->members,
                                                             communicator->member_count});
        status = INSERT(gathering, MPI_TABLE_COMMUNICATORS, error, INTEGER_CELL(i),
                        INTEGER_CELL(communicator->member_count),
                        INTEGER_CELL(communicator->first_side_count), packed_cell(gathering));
    }
    return status;
}

int gathering_store(struct gathering *gathering, bool with_trace, struct job *job,
                    struct error *error)
{
    for (size_t i = 0; i < gathering->process_count; i++) {
        struct copy copy = {gathering, gathering->processes[i], (int32_t)i};
        if (store_process(&copy, error) < 0 || store_profile(&copy, job, error) < 0 ||
            store_loose_events(&copy, with_trace, job, error) < 0 ||
            (with_trace && store_trace(&copy, error) < 0))
            return -1;
    }
    return store_definitions(gathering, error);
}
