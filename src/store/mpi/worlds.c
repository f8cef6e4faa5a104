#include <stdlib.h>
#include <sys/param.h>

#include "base/array.h"
#include "store/mpi/gathering.h"

enum {
    /* A process is tried against this many launches that share its key and still lack ranks. */
    MAX_OPEN_LAUNCHES = 8
};

/* Under a key that is used again, a process that starts this long after a launch's last one ended
 * is not one of its ranks, even if the nodes' clocks differ. */
static const int64_t LAUNCH_GAP_NS = 60000000000;

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* A world in the making. */
struct launch {
    uint64_t key;
    int32_t size; /* 0 while all its ranks are still in MPI_Init */
    size_t process_count;
    bool *has_rank;
    size_t rank_room; /* above all its ranks */
    int64_t start_ns, end_ns;
    bool all_ended;
    size_t number; /* in order of key */
};

static int by_key_and_time(const void *left, const void *right)
{
    const struct mpi_identity *a = &(*(struct gathered_process *const *)left)->identity;
    const struct mpi_identity *b = &(*(struct gathered_process *const *)right)->identity;

    return a->world_key != b->world_key ? COMPARE(a->world_key, b->world_key)
                                        : COMPARE(a->start_ns, b->start_ns);
}

static int by_world_and_rank(const void *left, const void *right)
{
    const struct gathered_process *a = *(struct gathered_process *const *)left;
    const struct gathered_process *b = *(struct gathered_process *const *)right;

    if (a->world != b->world)
        return COMPARE((uint32_t)a->world, (uint32_t)b->world);
    return a->world != MPI_NONE ? COMPARE(a->identity.rank, b->identity.rank)
                                : COMPARE(a->identity.start_ns, b->identity.start_ns);
}

static int by_start(const void *left, const void *right)
{
    const struct launch *a = left, *b = right;

    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(a->number, b->number);
}

static bool takes(const struct launch *launch, const struct mpi_identity *process)
{
    if (launch->key != process->world_key ||
        ((size_t)process->rank < launch->rank_room && launch->has_rank[process->rank]))
        return false;
    if (launch->all_ended && process->start_ns - launch->end_ns > LAUNCH_GAP_NS)
        return false;
    if (launch->size)
        return process->size ? process->size == launch->size : process->rank < launch->size;
    return !process->size || launch->rank_room <= (size_t)process->size;
}

static bool join(struct launch *launch, const struct mpi_identity *process)
{
    while (!launch->has_rank || launch->rank_room <= (size_t)process->rank)
        if (!ARRAY_APPEND(launch->has_rank, launch->rank_room))
            return false;
    launch->has_rank[process->rank] = true;
    launch->size = launch->size ? launch->size : process->size;
    launch->end_ns = process->end_ns > launch->end_ns ? process->end_ns : launch->end_ns;
    launch->all_ended &= process->is_last;
    launch->process_count++;
    return true;
}

static size_t extent(int32_t size, size_t rank_room)
{
    return MAX((size_t)size, rank_room);
}

/* Sets each process's world to the number of its launch. */
static bool find_launches(struct gathering *gathering, struct launch **launches, size_t *count)
{
    for (size_t i = 0; i < gathering->process_count; i++) {
        struct gathered_process *process = gathering->processes[i];
        struct mpi_identity *identity = &process->identity;
        size_t number = *count > MAX_OPEN_LAUNCHES ? *count - MAX_OPEN_LAUNCHES : 0;

        process->world = MPI_NONE;
        if (identity->rank == MPI_NONE)
            continue;
        while (number < *count && !takes(&(*launches)[number], identity))
            number++;

        size_t had =
            number < *count ? extent((*launches)[number].size, (*launches)[number].rank_room) : 0;
        size_t needs = extent(identity->size, (size_t)identity->rank + 1);
        if (needs > had && !gathering_claim_members(gathering, needs - had)) {
            identity->rank = MPI_NONE;
            continue;
        }
        if (number == *count) {
            if (!ARRAY_APPEND(*launches, *count))
                return false;
            (*launches)[number] = (struct launch){.key = identity->world_key,
                                                  .start_ns = identity->start_ns,
                                                  .end_ns = identity->end_ns,
                                                  .all_ended = true,
                                                  .number = number};
        }
        if (!join(&(*launches)[number], identity))
            return false;
        process->world = (int32_t)number;
    }
    return true;
}

static void number_worlds(struct gathering *gathering, struct launch *launches, size_t count)
{
    struct index_list worlds = index_list_create(&gathering->arena, count);

    gathering->worlds = arena_alloc(&gathering->arena, count, sizeof(*gathering->worlds));
    if (gathering->arena.failed)
        return;
    gathering->world_count = count;
    qsort(launches, count, sizeof(*launches), by_start);
    for (size_t i = 0; i < count; i++) {
        const struct launch *launch = &launches[i];
        int32_t size = (int32_t)extent(launch->size, launch->rank_room);
        worlds.indices[launch->number] = (int32_t)i;
        gathering->worlds[i] = (struct gathered_world){
            size, launch->process_count, index_list_create(&gathering->arena, (size_t)size)};
    }
    for (size_t i = 0; i < gathering->process_count; i++)
        if (gathering->processes[i]->world != MPI_NONE)
            gathering->processes[i]->world = worlds.indices[gathering->processes[i]->world];
}

void gathering_form_worlds(struct gathering *gathering)
{
    struct gathered_process **processes = gathering->processes;
    struct launch *launches = NULL;
    size_t count = 0;

    if (!gathering->process_count)
        return;
    qsort(processes, gathering->process_count, sizeof(struct gathered_process *), by_key_and_time);
    if (!find_launches(gathering, &launches, &count))
        gathering->arena.failed = true;
    else if (count)
        number_worlds(gathering, launches, count);
    for (size_t i = 0; i < count; i++)
        free(launches[i].has_rank);
    free(launches);

    qsort(processes, gathering->process_count, sizeof(struct gathered_process *),
          by_world_and_rank);
    for (size_t i = 0; !gathering->arena.failed && i < gathering->process_count; i++)
        if (processes[i]->world != MPI_NONE)
            gathering->worlds[processes[i]->world].processes.indices[processes[i]->identity.rank] =
                (int32_t)i;
}
