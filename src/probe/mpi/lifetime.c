/* The calls that start, steer and end MPI, and those of which only the time is taken. */
#include "probe/mpi/communicators.h"

struct probe_mpi_row *paused_row(struct caller *caller)
{
    const struct map_entry *entry = caller_row(caller, PROBE_MPI_PAUSED, 0);

    return entry ? entry->address : NULL;
}

static int64_t own_io_ticks(void)
{
    const struct probe_busy *busy = probe_self.thread->totals->busy;

    return busy[PROBE_POSIX].ticks + busy[PROBE_STDIO].ticks;
}

void call_start_with_io(struct mpi_call *call)
{
    STORE(call->caller->shared->io_ticks_before, 1 + own_io_ticks());
    call_start(call, PROBE_MPI_NONE, PROBE_MPI_NONE);
}

void call_stop_with_io(struct mpi_call *call)
{
    struct probe_mpi_thread *shared = call->caller->shared;

    /* In this order the recorder may see too little MPI time for a moment, but never too much. */
    if (shared->io_ticks_before && probe_self.thread)
        sole_add(&shared->io_ticks, 1 + own_io_ticks() - shared->io_ticks_before);
    RELEASE(shared->io_ticks_before, 0);
    call_stop(call);
}

/* A symbol alone could be another library's too, and a wrong guess would crash the job. */
static bool version_agrees(void)
{
    char *text = probe_map_private(ABI_VERSION_BYTES);
    bool agrees = false;
    int length;

    if (!text)
        return false;
    if (ASK(Get_library_version, text, &length) == 0)
        for (size_t i = 0; i < sizeof(library.abi.versions) / sizeof(*library.abi.versions); i++)
            agrees |= library.abi.versions[i][0] && words_after_last(text, library.abi.versions[i]);
    probe_unmap(text, ABI_VERSION_BYTES);
    return agrees;
}

static bool learn_world(void)
{
    word all = library.abi.handles[ABI_COMM_WORLD];
    struct probe_mpi *shared = world.shared;
    int thread_level = ABI_THREAD_MULTIPLE;

    ASK(Query_thread, &thread_level);
    world.is_threaded = thread_level == ABI_THREAD_MULTIPLE;
    if (ASK(Comm_rank, all, &world.rank) != 0 || ASK(Comm_size, all, &world.size) != 0 ||
        ASK(Comm_group, all, &world.group) != 0 || !communicators_start())
        return false;
    probe.identity.rank = world.rank;
    STORE(probe_header()->rank, world.rank);
    STORE(shared->rank, world.rank);
    STORE(shared->size, world.size);
    /* Programs that start without a launcher can inherit its variables from a script. */
    if (world.size == 1)
        STORE(shared->world_key,
              hash_with(hash_with(shared->world_key, (uint64_t)probe.identity.pid),
                        (uint64_t)probe.identity.started_ns));
    return true;
}

SHAPE(init)
{
    struct mpi_call call;

    (void)traits;
    if (!world_prepare() || LOAD(world.shared->phase) >= PROBE_MPI_STARTING)
        return FORWARD(init);
    struct probe_mpi *shared = world.shared;
    struct caller *caller = library.is_known && version_agrees() ? caller_get() : NULL;
    if (!caller || !call_open_as(&call, caller, a, site, entry)) {
        world_report_unknown(library.file_name, "");
        return FORWARD(init);
    }
    world_name_library(library.abi.name, "");
    STORE(shared->world_key, launch_key());
    STORE(shared->rank, probe.identity.rank);
    STORE(shared->init_start, probe_ticks());
    RELEASE(shared->phase, PROBE_MPI_STARTING);

    call_start_with_io(&call);
    int result = FORWARD(init);
    call_stop_with_io(&call);
    STORE(shared->init_end, call.end);
    if (result == 0 && world.epoch == probe_epoch() && learn_world()) {
        RELEASE(shared->phase, PROBE_MPI_RUNNING);
        RELEASE(world.is_running, true);
    }
    call_close(&call, result);
    caller->frame = NOT_READY;
    return result;
}

SHAPE(finalize)
{
    struct mpi_call call;

    (void)traits;
    if (!LOAD(world.states_are_paused)) /* MPE's pause holds to the end */
        STORE(world.calls_are_paused, false);
    if (!call_open(&call, a, site, entry))
        return FORWARD(finalize);
    ASK(Group_free, &world.group);
    call_start_with_io(&call);
    STORE(world.shared->finalize_start, call.start);
    RELEASE(world.shared->phase, PROBE_MPI_FINALIZED);
    int result = FORWARD(finalize);
    call_stop_with_io(&call);
    STORE(world.is_running, false);
    call_close(&call, result);
    call.caller->frame = NOT_READY;
    return result;
}

SHAPE(timed)
{
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(timed);
    if (traits & DOES_IO)
        call_start_with_io(&call);
    else
        call_start(&call, PROBE_MPI_NONE, PROBE_MPI_NONE);
    int result = FORWARD(timed);
    call_stop_with_io(&call);
    return call_close(&call, result);
}

/* The standard gives a meaning to levels 0 and 1. Other tools use the rest for their own ends. */
SHAPE(control)
{
    (void)site;
    (void)traits;
    if ((int)a[0] == 0 || (int)a[0] == 1)
        STORE(world.calls_are_paused, (int)a[0] == 0);
    return FORWARD(control);
}

SHAPE(type_free)
{
    (void)site;
    (void)traits;
    ATOMIC_ADD(world.freed_types, 1);
    return FORWARD(type_free);
}
