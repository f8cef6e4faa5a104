#include "probe/mpi/caller.h"

#include "probe/mpi/states.h"
#include "probe/mpi/trace.h"

enum {
    MOST_SITES = 1 << 16 /* of a thread; code that is made at run time could have any number */
};

static void count_lost_call(void)
{
    ATOMIC_ADD(world.shared->uncounted_calls, 1);
}

static struct caller *add_caller(void)
{
    struct probe_mpi_thread *shared = world_add_to(&world.shared->threads, sizeof(*shared), 0);
    struct caller *caller = shared ? world_allocate_private(sizeof(*caller)) : NULL;

    if (!caller || !map_make_room(&caller->rows))
        return NULL;
    caller->shared = shared;
    caller->frame = NOT_READY;
    return caller;
}

struct caller *caller_get(void)
{
    struct thread *thread = world_prepare() ? probe_thread() : NULL;

    if (thread && !thread->caller)
        thread->caller = add_caller();
    if (thread && thread->caller) {
        STORE(thread->caller->shared->tid, (int32_t)thread->tid);
        return thread->caller;
    }
    if (ACQUIRE(world.epoch) == probe_epoch() && world.shared)
        count_lost_call();
    return NULL;
}

struct caller *caller_prepare(word frame)
{
    if (!world_prepare())
        return NULL;
    if (!ACQUIRE(world.is_running)) {
        /* Another tool has taken MPI_Init, or the program uses sessions. */
        if (LOAD(world.shared->phase) == PROBE_MPI_OUTSIDE)
            world_report_unknown(library.file_name, " (MPI_Init was not seen)");
        return NULL;
    }
    struct caller *caller = caller_get();
    if (!caller || frame < caller->frame) /* from inside another call */
        return NULL;
    caller_abandon_call(caller);
    if (!caller->pairs)
        caller->pairs = world_allocate_private((size_t)world.size * sizeof(*caller->pairs));
    if (caller->pairs)
        return caller;
    count_lost_call();
    return NULL;
}

void caller_abandon_call(struct caller *caller)
{
    struct probe_busy *busy = &caller->shared->busy;

    if (busy->since)
        probe_busy_end(busy, probe_ticks() - busy->since);
    STORE(caller->shared->io_ticks_before, 0);
    caller->frame = NOT_READY;
}

void caller_retire(struct caller *caller)
{
    caller_abandon_call(caller);
    trace_end_polls(caller);
    states_leave_all(caller);
    trace_publish(caller);
}

const struct map_entry *caller_add_row(struct caller *caller, unsigned region, word site)
{
    struct probe_mpi_row row = {.definition.kind = PROBE_MPI_ROW, .region = (int32_t)region};

    if (caller->rows.count >= MOST_SITES)
        site = 0;
    struct map_entry *entry = map_get(&caller->rows, row_key(region, site));
    if (entry && !entry->address) {
        if (site)
            site_locate(site, &row);
        struct probe_lock lock = probe_lock();
        struct map_entry defined = world_define(&row.definition, sizeof(row));
        probe_unlock(lock);
        entry->address = defined.address;
        entry->number = defined.number;
    }
    if (entry && entry->address)
        return entry;
    count_lost_call();
    trace_end(caller);
    return NULL;
}

int64_t caller_ask_type(struct cached_type *cached, word type)
{
    uint64_t freed_types = ACQUIRE(world.freed_types);
    int64_t bytes = 0;

    if (!handle_is_usable(type, ABI_DATATYPE_NULL) || ASK(Type_size_x, type, &bytes) != 0 ||
        bytes < 0)
        return 0;
    *cached = (struct cached_type){type, freed_types, bytes};
    return bytes;
}

struct probe_mpi_pair *caller_add_pair(struct caller *caller, int32_t peer)
{
    caller->pairs[peer] = world_add_to(&world.shared->pairs, sizeof(struct probe_mpi_pair), peer);
    if (!caller->pairs[peer])
        count_lost_call();
    return caller->pairs[peer];
}
