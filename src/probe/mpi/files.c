/* MPI-IO, counted as Darshan counts it: by the bytes asked for, in one record for each name. */
#include <fcntl.h>

#include "probe/io/descriptors.h"
#include "probe/mpi/communicators.h"
#include "probe/tallies.h"

/* In world.files, an entry's number is 1 + the direction of the file's last transfer. In
 * world.open_files it is the key of the entry in world.files. */

/* A name can start with the kind of file system, as in "lustre:/scratch/out". */
static const char *without_prefix(const char *name)
{
    size_t letters = 0;

    while ((name[letters] >= 'a' && name[letters] <= 'z') ||
           (name[letters] >= '0' && name[letters] <= '9'))
        letters++;
    return letters > 1 && name[letters] == ':' ? name + letters + 1 : name;
}

static bool has_hints(word info)
{
    return as_handle(info) != library.abi.handles[ABI_INFO_NULL];
}

/* These two need world_lock(). */
static struct probe_mpi_file *note_open(word handle, const struct file *named)
{
    struct map_entry *file = named ? map_get(&world.files, (uint64_t)named->link) : NULL;
    struct map_entry *opened = map_get(&world.open_files, handle);

    if (file && !file->address)
        file->address =
            world_add_to(&world.shared->files, sizeof(struct probe_mpi_file), named->link);
    if (opened)
        opened->number = file && file->address ? named->link : 0;
    if (opened && opened->number)
        return file->address;
    probe_count_lost_call();
    return NULL;
}

static struct map_entry *file_of(word handle)
{
    int64_t key = world.open_files.entries ? map_place(&world.open_files, handle)->number : 0;

    return key ? map_place(&world.files, (uint64_t)key) : NULL;
}

/* MPICH's file handles are pointers too. Communicator, name, mode, hints, and the new handle. */
SHAPE(file_open)
{
    struct mpi_call call;

    (void)traits;
    if (!call_open(&call, a, site, entry))
        return FORWARD(file_open);
    call_start_with_io(&call);
    int result = FORWARD(file_open);
    call_stop_with_io(&call);
    struct thread *thread = probe_thread();
    if (result != 0 || !thread)
        return call_close(&call, result);

    bool is_alone = communicator_of(&call, a[0])->size == 1;
    const struct file *named =
        descriptor_resolve(thread, AT_FDCWD, without_prefix(as_pointer(a[1])), NAME_ITSELF, -1);
    world_lock();
    struct probe_mpi_file *file = note_open(*(const word *)as_pointer(a[4]), named);
    if (file) {
        sole_add(is_alone ? &file->independent_opens : &file->collective_opens, 1);
        STORE(file->mode, (int32_t)a[2]);
        sole_add(&file->hints, has_hints(a[3]));
        sole_add(&file->meta_ticks, call.end - call.start);
        tally_span(&file->opens, call.start, call.end);
    }
    world_unlock();
    return call_close(&call, result);
}

SHAPE(file_other)
{
    enum file_kind kind = traits & TRAIT_KIND;
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(file_other);
    world_lock();
    struct map_entry *found =
        a[0] ? file_of(kind == CLOSE ? *(word *)as_pointer(a[0]) : a[0]) : NULL;
    struct probe_mpi_file *file = found ? found->address : NULL;
    world_unlock();
    call_start_with_io(&call);
    int result = FORWARD(file_other);
    call_stop_with_io(&call);
    if (result != 0 || !file)
        return call_close(&call, result);

    world_lock();
    sole_add(kind == SYNC ? &file->flows[PROBE_WRITE].ticks : &file->meta_ticks,
             call.end - call.start);
    sole_add(&file->syncs, kind == SYNC);
    sole_add(&file->views, kind == VIEW);
    sole_add(&file->hints, (kind == VIEW && has_hints(a[5])) || (kind == HINT && has_hints(a[1])));
    if (kind == CLOSE)
        tally_span(&file->closes, call.start, call.end);
    world_unlock();
    return call_close(&call, result);
}

static void count_transfer(struct map_entry *found, const struct mpi_call *call, unsigned traits,
                           int64_t bytes)
{
    enum probe_direction direction = traits & WRITES ? PROBE_WRITE : PROBE_READ;
    struct probe_mpi_file *file = found->address;
    struct probe_mpi_flow *flow = &file->flows[direction];
    int64_t ticks = call->end - call->start;

    sole_add(&flow->ticks, ticks);
    tally_span(&flow->span, call->start, call->end);
    if (traits & ENDS_SPLIT)
        return;
    sole_add(&flow->calls[traits & TRAIT_KIND], 1);
    sole_add(&flow->bytes, bytes);
    if (ticks > flow->longest_ticks) {
        STORE(flow->longest_ticks, ticks);
        STORE(flow->longest_bytes, bytes);
    }
    sole_add(&flow->size_classes[tally_size_class(bytes)], 1);
    if (bytes > 0)
        tally_value(file->sizes, sizeof(file->sizes) / sizeof(*file->sizes), bytes);
    sole_add(&file->switches, found->number != 0 && found->number != 1 + direction);
    found->number = 1 + direction;
}

/* File, perhaps an offset, buffer, count, type. */
SHAPE(file_transfer)
{
    const word *amount = traits & AT_OFFSET ? &a[3] : &a[2];
    struct mpi_call call;

    if (!call_open(&call, a, site, entry))
        return FORWARD(file_transfer);
    int64_t bytes =
        traits & ENDS_SPLIT ? 0 : caller_bytes(call.caller, as_count(amount[0], entry), amount[1]);
    call_start_with_io(&call);
    int result = FORWARD(file_transfer);
    call_stop_with_io(&call);
    if (result != 0)
        return call_close(&call, result);

    if (!call.is_paused)
        sole_add(&call.row->bytes, bytes);
    world_lock();
    struct map_entry *found = file_of(a[0]);
    if (found)
        count_transfer(found, &call, traits, bytes);
    world_unlock();
    return call_close(&call, result);
}
