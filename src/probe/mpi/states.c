#include "probe/mpi/states.h"

#include <string.h>

#include "probe/mpi/communicators.h"

#pragma GCC visibility push(default)
#include "probe/mpi/state_entries.h"
#pragma GCC visibility pop

enum {
    MOST_REGIONS = 60000, /* a row's key has 16 bits for its region */
    REGIONS_PER_PAGE = 100,
    PAYLOAD_WORDS = PROBE_MPI_PAYLOAD_BYTES / sizeof(uint64_t),
};

/* These outlive a fork. A region goes into a process's file when that first needs it. */
struct region {
    struct probe_mpi_state state;
    int32_t epoch, number; /* in the file */
};

static struct {
    struct map by_key;
    struct region *pages[MOST_REGIONS / REGIONS_PER_PAGE];
    int32_t count;
} regions;

static struct region *region_at(int32_t index)
{
    return index >= 0 && index < ACQUIRE(regions.count)
               ? &regions.pages[index / REGIONS_PER_PAGE][index % REGIONS_PER_PAGE]
               : NULL;
}

static void set_text(char *out, size_t size, const char *text)
{
    if (text && *text)
        words_put_some(out, text, size - 1);
}

static int32_t add_region(int64_t id, const char *name, bool is_instant)
{
    if (regions.count == MOST_REGIONS)
        return SONDE_PROBE_NO_REGION;
    struct region **page = &regions.pages[regions.count / REGIONS_PER_PAGE];
    if (!*page && !(*page = probe_map_private(REGIONS_PER_PAGE * sizeof(**page))))
        return SONDE_PROBE_NO_REGION;
    struct probe_mpi_state *state = &(*page)[regions.count % REGIONS_PER_PAGE].state;
    state->definition.kind = PROBE_MPI_STATE;
    state->id = id;
    state->is_instant = is_instant;
    set_text(state->name, sizeof(state->name), name);
    return __atomic_fetch_add(&regions.count, 1, __ATOMIC_RELEASE);
}

static int32_t find_region(uint64_t key, int64_t id, const char *name, bool is_instant)
{
    if (!probe_is_running())
        return SONDE_PROBE_NO_REGION;
    struct probe_lock lock = probe_lock();
    struct map_entry *entry = regions.count < MOST_REGIONS ? map_get(&regions.by_key, key)
                                                           : map_place(&regions.by_key, key);
    if (entry && entry->key && !entry->number)
        entry->number = 1 + add_region(id, name, is_instant);
    int32_t index = entry ? (int32_t)entry->number - 1 : SONDE_PROBE_NO_REGION;
    probe_unlock(lock);
    return index;
}

int32_t sonde_probe_region_named(const char *name, bool is_instant)
{
    return name && *name
               ? find_region(hash_with_text(is_instant, name), INT64_MIN, name, is_instant)
               : SONDE_PROBE_NO_REGION;
}

int32_t sonde_probe_region_with_id(int64_t id, bool is_instant)
{
    return find_region(hash_with(is_instant ? 3 : 2, (uint64_t)id), id, NULL, is_instant);
}

/* Needs the lock. */
static void define(struct region *region)
{
    struct map_entry defined = {0};

    if (region->epoch != world.epoch &&
        world.defined[PROBE_MPI_STATE] < UINT16_MAX - 2 * PROBE_MPI_FIRST_STATE)
        defined = world_define(&region->state.definition, sizeof(region->state));
    if (!defined.address)
        return;
    region->number = PROBE_MPI_FIRST_STATE + (int32_t)defined.number;
    RELEASE(region->epoch, world.epoch);
}

/* Its number in the file, or -1. */
static int32_t file_number_of(struct region *region)
{
    if (UNLIKELY(ACQUIRE(region->epoch) != world.epoch)) {
        struct probe_lock lock = probe_lock();
        define(region);
        probe_unlock(lock);
    }
    return ACQUIRE(region->epoch) == world.epoch ? region->number : -1;
}

void sonde_probe_describe(int32_t index, const char *name, const char *colour, const char *format)
{
    struct region *region = region_at(index);

    if (!region || !world_prepare())
        return;
    struct probe_lock lock = probe_lock();
    struct probe_mpi_state *state = &region->state, before = *state;
    set_text(state->name, sizeof(state->name), name);
    set_text(state->colour, sizeof(state->colour), colour);
    set_text(state->format, sizeof(state->format), format);
    if (region->epoch != world.epoch) {
        define(region);
    } else if (!words_equal(before.name, state->name) ||
               !words_equal(before.colour, state->colour) ||
               !words_equal(before.format, state->format)) {
        struct probe_mpi_state description = *state;
        description.definition.kind = PROBE_MPI_DESCRIPTION;
        description.region = region->number;
        world_define(&description.definition, sizeof(description));
    }
    probe_unlock(lock);
}

/* NULL where there is nothing to do. */
static struct caller *idle_caller(void)
{
    struct caller *caller = probe_self.epoch == probe_epoch() ? probe_self.thread->caller : NULL;

    caller = caller ? caller : caller_get();
    return caller && caller->frame <= NOT_READY ? caller : NULL;
}

static const struct map_entry *row_of(struct caller *caller, int32_t index, const void *site)
{
    struct region *region = region_at(index);
    int32_t number = region ? file_number_of(region) : -1;

    if (number >= 0)
        return caller_row(caller, (unsigned)number, (word)site);
    ATOMIC_ADD(world.shared->uncounted_calls, 1);
    return NULL;
}

static void trace_mark(struct caller *caller, int32_t row, enum probe_mpi_mark mark, int64_t now,
                       const void *payload)
{
    trace_end_polls(caller);
    if (!trace_has_room(caller, 2 + PAYLOAD_WORDS)) {
        sole_add(&caller->shared->lost_calls, mark != MARK_LEAVE);
        return;
    }
    uint64_t *at = caller->trace.at;
    at[0] = record_head(RECORD_MARK, row, payload ? mark | MARK_WITH_PAYLOAD : mark);
    at[1] = (uint64_t)now;
    if (payload)
        memcpy(&at[2], payload, PROBE_MPI_PAYLOAD_BYTES);
    caller->trace.at = at + 2 + (payload ? PAYLOAD_WORDS : 0);
    trace_publish(caller);
}

void sonde_probe_enter(int32_t index, const void *payload, const void *site)
{
    struct caller *caller = idle_caller();

    if (!caller)
        return;
    int64_t level = caller->depth++;
    if (level >= PROBE_MPI_STATE_DEPTH) {
        ATOMIC_ADD(world.shared->uncounted_calls, 1);
        return;
    }
    const struct map_entry *row =
        LOAD(world.states_are_paused) ? NULL : row_of(caller, index, site);
    int32_t number = row ? (int32_t)row->number : PROBE_MPI_NONE;
    int64_t now = probe_ticks();
    caller->states[level] = (struct entered_state){row ? row->address : NULL, index, number};
    struct probe_mpi_open_state *open = &caller->shared->states[level];
    STORE(open->row, number);
    STORE(open->start, now);
    STORE(open->call_ticks_before, caller->shared->busy.ticks);
    STORE(open->inner_ticks, 0);
    RELEASE(caller->shared->depth, caller->depth);
    if (row)
        trace_mark(caller, number, MARK_ENTER, now, payload);
}

static void leave_innermost(struct caller *caller, const void *payload)
{
    int64_t level = --caller->depth, now = probe_ticks();

    if (level >= PROBE_MPI_STATE_DEPTH)
        return;
    struct probe_mpi_thread *shared = caller->shared;
    struct probe_mpi_open_state open = shared->states[level];
    struct probe_mpi_row *row = caller->states[level].row;
    int64_t ticks = now > open.start ? now - open.start : 0;
    int64_t call_ticks = shared->busy.ticks - open.call_ticks_before;
    RELEASE(shared->depth, level);
    if (level > 0)
        sole_add(&shared->states[level - 1].inner_ticks,
                 row ? ticks - call_ticks : open.inner_ticks);
    if (!row)
        return;
    sole_add(&row->count, 1);
    sole_add(&row->ticks, ticks);
    sole_add(&row->nested_ticks, call_ticks + open.inner_ticks);
    trace_mark(caller, caller->states[level].row_number, MARK_LEAVE, now, payload);
}

void states_leave_all(struct caller *caller)
{
    while (caller->depth > 0)
        leave_innermost(caller, NULL);
}

static int64_t level_of(const struct caller *caller, int32_t index)
{
    int64_t level = caller->depth < PROBE_MPI_STATE_DEPTH ? caller->depth : PROBE_MPI_STATE_DEPTH;

    while (--level >= 0 && caller->states[level].region != index)
        continue;
    return level;
}

int sonde_probe_leave(int32_t index, const void *payload)
{
    struct caller *caller = idle_caller();

    if (!caller)
        return 0;
    /* Those that are too deep to be followed are taken to nest properly. */
    int64_t level =
        caller->depth > PROBE_MPI_STATE_DEPTH ? caller->depth - 1 : level_of(caller, index);
    if (level < 0)
        return -1;
    int unclosed = (int)(caller->depth - 1 - level);
    while (caller->depth > level)
        leave_innermost(caller, caller->depth == level + 1 ? payload : NULL);
    return unclosed;
}

bool sonde_probe_is_inside(int32_t index)
{
    const struct caller *caller = idle_caller();

    return caller && level_of(caller, index) >= 0;
}

/* Gives the row that it was counted in, or NULL. */
static struct probe_mpi_row *add_instant(struct caller *caller, int32_t index, int64_t now,
                                         const void *payload, const void *site)
{
    const struct map_entry *entry =
        !LOAD(world.states_are_paused) ? row_of(caller, index, site) : NULL;

    if (!entry)
        return NULL;
    struct probe_mpi_row *row = entry->address;
    sole_add(&row->count, 1);
    trace_mark(caller, (int32_t)entry->number, MARK_INSTANT, now, payload);
    return row;
}

void sonde_probe_instant(int32_t index, const void *payload, const void *site)
{
    struct caller *caller = idle_caller();

    if (caller)
        add_instant(caller, index, probe_ticks(), payload, site);
}

/* A thread's notes have a name's hash for a key, which is odd, or one of these, which are even. */
static uint64_t loose_key(int32_t index)
{
    return 2 * (uint64_t)index + 2;
}

void sonde_probe_loose_event(int32_t index, int32_t opener, const void *payload, const void *site)
{
    struct caller *caller = idle_caller();

    if (!caller)
        return;
    int64_t now = probe_ticks();
    struct probe_mpi_row *row = add_instant(caller, index, now, payload, site);
    struct map_entry *own = row ? map_get(&caller->notes, loose_key(index)) : NULL;
    if (!own)
        return;
    int64_t call_ticks = caller->shared->busy.ticks;
    *own = (struct map_entry){own->key, as_pointer((word)call_ticks), now};
    struct map_entry *start = opener < 0 ? NULL : map_place(&caller->notes, loose_key(opener));
    if (!start || !start->number || start->number > now)
        return;
    sole_add(&row->ticks, now - start->number);
    sole_add(&row->nested_ticks, call_ticks - (int64_t)(word)start->address);
    start->number = 0;
}

static int32_t remembered_region(const char *name)
{
    struct caller *caller = name ? idle_caller() : NULL;
    struct map_entry *note = caller ? map_get(&caller->notes, hash_with_text(0, name)) : NULL;

    if (note && !note->number)
        note->number = 1 + sonde_probe_region_named(name, false);
    return note ? (int32_t)note->number - 1 : SONDE_PROBE_NO_REGION;
}

void sonde_probe_begin(const char *name)
{
    if (name && *name)
        sonde_probe_enter(remembered_region(name), NULL, __builtin_return_address(0));
}

void sonde_probe_end(const char *name)
{
    if (name && *name)
        sonde_probe_leave(remembered_region(name), NULL);
}

void sonde_probe_mark_message(bool is_send, const void *handle, int rank, int tag, int64_t bytes)
{
    struct caller *caller = idle_caller();

    if (!caller || !ACQUIRE(world.is_running) || LOAD(world.states_are_paused) ||
        rank == library.abi.no_process)
        return;
    struct communicator *communicator = communicator_cached(
        caller, handle ? handle_at((word)handle, 0) : library.abi.handles[ABI_COMM_WORLD], false);
    struct message message = {communicator_for_marks(communicator),
                              communicator_peer(communicator, rank < 0 ? INT32_MIN : rank), tag,
                              bytes > 0 ? bytes : 0};
    trace_end_polls(caller);
    if (!trace_has_room(caller, TRACE_CALL_WORDS))
        return;
    *caller->trace.at++ = record_head(RECORD_MOMENT, 0, 0);
    *caller->trace.at++ = (uint64_t)probe_ticks();
    trace_message(caller, is_send ? RECORD_SEND : RECORD_RECEIVE, message, 0);
    trace_publish(caller);
}

void sonde_probe_pause(bool is_paused)
{
    if (!world_prepare())
        return;
    STORE(world.calls_are_paused, is_paused);
    STORE(world.states_are_paused, is_paused);
}

void sonde_probe_pause_states(bool is_paused)
{
    if (world_prepare())
        STORE(world.states_are_paused, is_paused);
}
