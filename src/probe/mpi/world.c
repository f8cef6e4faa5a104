#include "probe/mpi/world.h"

#include <string.h>

enum {
    LARGEST_SMALL_BYTES = 32 << 10
};

struct world world;

static void add_block(void)
{
    struct probe_block block = probe_allocate_shared(sizeof(struct probe_mpi), PROBE_FOR_COUNTERS);

    if (world.epoch != 0)
        memset(&world, 0, sizeof(world));
    if (!block.address)
        return;
    world.shared = block.address;
    world.shared->rank = world.rank = PROBE_MPI_NONE;
    RELEASE(probe_header()->mpi, block.link);
    RELEASE(world.epoch, probe_epoch());
}

bool world_prepare(void)
{
    if (!probe_is_running())
        return false;
    if (ACQUIRE(world.epoch) != probe_epoch()) {
        struct probe_lock lock = probe_lock();
        if (world.epoch != probe_epoch())
            add_block();
        probe_unlock(lock);
    }
    return ACQUIRE(world.epoch) == probe_epoch();
}

void world_name_library(const char *name, const char *remark)
{
    char text[sizeof(world.shared->library)] = "", *last = text + sizeof(text) - 1;
    char *end = words_put_some(text, name, (size_t)(last - text));

    words_put_some(end, remark, (size_t)(last - end));
    for (size_t i = 0; i < sizeof(text); i++)
        STORE(world.shared->library[i], text[i]);
}

void world_report_unknown(const char *name, const char *remark)
{
    world_name_library(name, remark);
    RELEASE(world.shared->phase, PROBE_MPI_UNKNOWN);
}

struct map_entry world_define(const struct probe_mpi_definition *definition, size_t bytes)
{
    struct map_entry defined = {.number = world.defined[definition->kind]};
    bool is_for_trace = definition->kind == PROBE_MPI_COMMUNICATOR;
    struct probe_block block = {0};

    if (defined.number < RECORD_NUMBERS - 1 && world.epoch == probe_epoch())
        block = probe_allocate_shared(bytes, is_for_trace ? PROBE_FOR_TRACE : PROBE_FOR_COUNTERS);
    if ((defined.address = block.address)) {
        struct probe_mpi_definition *copy = memcpy(block.address, definition, bytes);
        copy->next = world.shared->definitions;
        RELEASE(world.shared->definitions, block.link);
        world.defined[definition->kind]++;
    }
    return defined;
}

void *world_add_to(int64_t *list, size_t bytes, int64_t first)
{
    struct probe_lock lock = probe_lock();
    struct probe_block block = probe_allocate_shared(bytes, PROBE_FOR_COUNTERS);
    int64_t *words = block.address;

    if (words) {
        words[0] = *list;
        words[1] = first;
        RELEASE(*list, block.link);
    }
    probe_unlock(lock);
    return words;
}

void *world_allocate_private(size_t bytes)
{
    if (bytes > LARGEST_SMALL_BYTES)
        return probe_map_private(bytes);
    struct probe_lock lock = probe_lock();
    void *address = probe_allocate_private(bytes);
    probe_unlock(lock);
    return address;
}

/* It is held for nanoseconds, unless its holder has lost its core. */
void world_wait_for_lock(void)
{
    for (int tries = 1; __atomic_test_and_set(&world.is_locked, __ATOMIC_ACQUIRE); tries++)
        if (tries % 64 == 0)
            KERNEL(sched_yield);
}
