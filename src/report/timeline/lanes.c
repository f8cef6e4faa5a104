#include "report/timeline/lanes.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum {
    /* Their description takes about 3 MB of the page. */
    MOST_LANES = 131072
};

/* The first part of a key. A node's key is its name, which has no NUL, and so equals no other. */
enum key_type {
    KEY_RANK,
    KEY_PID,
    KEY_LANE,
};

struct key {
    int64_t parts[4];
};

/* An index into one of the sheet's arrays, as they were before sorting. */
struct lane_name {
    int32_t index;
    UT_hash_handle hh;
    char key[];
};

static int32_t look_up(const struct lanes *lanes, const void *key, size_t bytes)
{
    struct lane_name *name;

    HASH_FIND(hh, lanes->names, key, bytes, name);
    return name ? name->index : MPI_NONE;
}

/* The first index that a key is given stays. */
static void enrol(struct lanes *lanes, const void *key, size_t bytes, size_t index)
{
    if (look_up(lanes, key, bytes) != MPI_NONE)
        return;

    struct lane_name *name = arena_alloc(&lanes->arena, 1, sizeof(*name) + bytes);
    if (!name)
        return;
    name->index = (int32_t)index;
    memcpy(name->key, key, bytes);
    HASH_ADD_KEYPTR(hh, lanes->names, name->key, bytes, name);
    lanes->arena.failed |= !HASH_ADDED(name);
}

static int32_t find_node(const struct lanes *lanes, const char *name)
{
    return name && *name ? look_up(lanes, name, strlen(name)) : MPI_NONE;
}

static int32_t add_node(struct lanes *lanes, const char *name)
{
    struct sheet *sheet = lanes->sheet;

    if (name && *name && find_node(lanes, name) == MPI_NONE) {
        const char **node = ARRAY_APPEND(sheet->nodes, sheet->node_count);
        lanes->arena.failed |= !node;
        if (node) {
            *node = arena_text(&sheet->arena, name);
            enrol(lanes, name, strlen(name), sheet->node_count - 1);
        }
    }
    return find_node(lanes, name);
}

static int32_t add_process(struct lanes *lanes, struct sheet_process process)
{
    struct sheet *sheet = lanes->sheet;
    size_t index = sheet->process_count;
    struct key rank = {{KEY_RANK, process.rank}}, pid = {{KEY_PID, process.pid, process.node}};

    if (!ARRAY_APPEND(sheet->processes, sheet->process_count)) {
        lanes->arena.failed = true;
        return MPI_NONE;
    }
    sheet->processes[index] = process;
    if (process.rank >= 0)
        enrol(lanes, &rank, sizeof(rank), index);
    if (process.pid || process.rank < 0)
        enrol(lanes, &pid, sizeof(pid), index);
    return (int32_t)index;
}

/* By its pid where that is known, since each launch of a job has the same ranks again. */
static int32_t find_process(const struct lanes *lanes, const struct io_process *process)
{
    struct key rank = {{KEY_RANK, process->rank}};
    struct key pid = {{KEY_PID, process->pid, find_node(lanes, process->node)}};
    int32_t found =
        process->pid || process->rank < 0 ? look_up(lanes, &pid, sizeof(pid)) : MPI_NONE;

    return found == MPI_NONE && process->rank >= 0 ? look_up(lanes, &rank, sizeof(rank)) : found;
}

static struct lane lane_of(int32_t process, const struct io_operation *operation)
{
    return (struct lane){process, operation->module == IO_MPIIO ? LANE_MPI_IO : LANE_FILES,
                         operation->thread};
}

static struct key key_of(struct lane lane)
{
    return (struct key){{KEY_LANE, lane.process, lane.type, lane.thread}};
}

static void add_lane(struct lanes *lanes, struct lane lane)
{
    struct sheet *sheet = lanes->sheet;
    struct key key = key_of(lane);

    if (sheet->lane_count == MOST_LANES || look_up(lanes, &key, sizeof(key)) != MPI_NONE)
        return;
    if (!ARRAY_APPEND(sheet->lanes, sheet->lane_count)) {
        lanes->arena.failed = true;
        return;
    }
    sheet->lanes[sheet->lane_count - 1] = lane;
    enrol(lanes, &key, sizeof(key), sheet->lane_count - 1);
}

static uint32_t placed_lane(const struct lanes *lanes, struct lane lane)
{
    struct key key = key_of(lane);
    int32_t found = look_up(lanes, &key, sizeof(key));

    return found == MPI_NONE ? NO_LANE : lanes->lane_places[found];
}

static int operation_cb(void *context, const struct io_operation *operation, struct error *error)
{
    struct lanes *lanes = context;
    const struct io_process *who = &operation->process;

    if (lanes->sheet->lane_count == MOST_LANES)
        return 0;

    int32_t process = find_process(lanes, who);
    if (process == MPI_NONE) {
        struct sheet_process added = {.world = who->rank >= 0 ? 0 : MPI_NONE,
                                      .rank = who->rank >= 0 ? who->rank : MPI_NONE,
                                      .pid = who->pid,
                                      .node = add_node(lanes, who->node)};
        process = add_process(lanes, added);
    }
    add_lane(lanes, lane_of(process, operation));
    return lanes->arena.failed ? error_no_memory(error) : 0;
}

/* What is sorted by, and where it stood before. */
struct place {
    int64_t keys[4];
    size_t index;
};

static int compare_places(const void *left, const void *right)
{
    const struct place *first = left, *second = right;

    for (size_t i = 0; i < ARRAY_LENGTH(first->keys); i++)
        if (first->keys[i] != second->keys[i])
            return first->keys[i] < second->keys[i] ? -1 : 1;
    return (first->index > second->index) - (first->index < second->index);
}

/* Launch by launch, with the nodes in order of their lowest rank. Processes outside MPI follow. */
static void sort_processes(struct lanes *lanes, struct place *places)
{
    struct sheet *sheet = lanes->sheet;
    size_t count = sheet->process_count;
    struct sheet_process *before = arena_alloc(&lanes->arena, count + 1, sizeof(*before));
    uint32_t *lowest = arena_alloc(&lanes->arena, sheet->node_count + 1, sizeof(*lowest));

    if (!before || !lowest)
        return;
    memset(lowest, 0xff, (sheet->node_count + 1) * sizeof(*lowest));
    for (size_t i = 0; i < count; i++) {
        before[i] = sheet->processes[i];
        if ((uint32_t)before[i].rank < lowest[before[i].node + 1])
            lowest[before[i].node + 1] = (uint32_t)before[i].rank;
    }
    for (size_t i = 0; i < count; i++) {
        const struct sheet_process *it = &before[i];
        places[i] = (struct place){{(uint32_t)it->world, lowest[it->node + 1], it->node,
                                    it->rank < 0 ? it->pid : it->rank},
                                   i};
    }
    qsort(places, count, sizeof(*places), compare_places);
    for (size_t i = 0; i < count; i++) {
        sheet->processes[i] = before[places[i].index];
        sheet->process_places[places[i].index] = (int32_t)i;
    }
}

static void sort_lanes(struct lanes *lanes, struct place *places)
{
    struct sheet *sheet = lanes->sheet;

    for (size_t i = 0; i < sheet->lane_count; i++) {
        const struct lane *it = &sheet->lanes[i];
        places[i] = (struct place){{sheet->process_places[it->process], it->type, it->thread}, i};
    }
    qsort(places, sheet->lane_count, sizeof(*places), compare_places);
    for (size_t i = 0; i < sheet->lane_count; i++) {
        const int64_t *keys = places[i].keys;
        sheet->lanes[i] = (struct lane){(int32_t)keys[0], (enum lane_type)keys[1], keys[2]};
        lanes->lane_places[places[i].index] = (uint32_t)i;
    }
}

static struct lane lane_of_thread(const struct trace_thread *thread)
{
    return (struct lane){thread->process, LANE_CALLS, thread->number};
}

int lanes_find(struct lanes *lanes, struct sheet *sheet, struct error *error)
{
    const struct job_mpi *mpi = &sheet->job->mpi;
    struct arena *arena = &lanes->arena;

    *lanes = (struct lanes){.sheet = sheet};
    for (size_t i = 0; i < mpi->process_count; i++) {
        const struct mpi_process *it = &mpi->processes[i];
        int32_t node = add_node(lanes, it->node ? it->node->name : NULL);
        add_process(lanes, (struct sheet_process){it->world, it->rank, it->pid, node});
    }
    for (size_t i = 0; i < mpi->thread_count; i++)
        add_lane(lanes, lane_of_thread(&mpi->threads[i]));
    if (io_visit(sheet->job, &(struct io_visitor){.operation = operation_cb, .context = lanes},
                 error) < 0)
        return -1;

    struct place *places =
        arena_alloc(arena, sheet->process_count + sheet->lane_count + 1, sizeof(*places));
    sheet->process_places = arena_alloc(&sheet->arena, sheet->process_count + 1, sizeof(int32_t));
    lanes->lane_places = arena_alloc(arena, sheet->lane_count + 1, sizeof(uint32_t));
    lanes->of_thread = arena_alloc(arena, mpi->thread_count + 1, sizeof(uint32_t));
    if (!arena->failed && !sheet->arena.failed)
        sort_processes(lanes, places);
    if (arena->failed || sheet->arena.failed)
        return error_no_memory(error);
    sort_lanes(lanes, places);
    for (size_t i = 0; i < mpi->thread_count; i++)
        lanes->of_thread[i] = placed_lane(lanes, lane_of_thread(&mpi->threads[i]));
    return 0;
}

uint32_t lanes_of_operation(struct lanes *lanes, const struct io_operation *operation)
{
    return placed_lane(lanes, lane_of(find_process(lanes, &operation->process), operation));
}

uint32_t lanes_of_calls(const struct lanes *lanes, int32_t process, int32_t thread)
{
    return placed_lane(lanes, (struct lane){process, LANE_CALLS, thread});
}

void lanes_release(struct lanes *lanes)
{
    HASH_CLEAR(hh, lanes->names);
    arena_release(&lanes->arena);
}
