/* What all threads of a process share about MPI. A forked child starts with none of it. */
#pragma once

#include "probe/memory.h"
#include "probe/mpi/map.h"
#include "probe/mpi/shapes.h"
#include "probe/process.h"

enum {
    HANDLE_BUCKETS = 2048
};

struct world {
    struct probe_mpi *shared;
    int32_t epoch;
    bool is_running;  /* between MPI_Init and the end of MPI_Finalize */
    bool is_threaded; /* several threads may be inside MPI at once */
    bool calls_are_paused, states_are_paused, traces_have_ended;
    bool is_locked;
    int32_t rank, size;
    uint32_t last_request;
    uint64_t freed_types;
    word group;
    int32_t defined[PROBE_MPI_DEFINED_KINDS];
    struct map objects, births, files, open_files;
    struct request *free_requests;
    int64_t request_count;
    struct request *requests[HANDLE_BUCKETS];
    struct communicator *communicators[HANDLE_BUCKETS];
    struct communicator *free_communicators[32]; /* by the logarithm of their room */
};

extern HIDDEN struct world world;

/* Makes the process's block, if that is due. False if the probe is not running or has no room. */
bool world_prepare(void);
void world_name_library(const char *name, const char *remark);
void world_report_unknown(const char *name, const char *remark);

/* Copies a row, a communicator or a state into the file. `address` is NULL if there is no room.
 * Needs probe_lock(). */
struct map_entry world_define(const struct probe_mpi_definition *definition, size_t bytes);
/* Adds a zeroed block, which starts with its link to the next, to the front of a list. `first`
 * becomes its second word. NULL if there is no room. */
void *world_add_to(int64_t *list, size_t bytes, int64_t first);
void *world_allocate_private(size_t bytes);

void world_wait_for_lock(void);

/* Guards the tables of handles, under MPI_THREAD_MULTIPLE alone. */
static inline void world_lock(void)
{
    if (UNLIKELY(world.is_threaded) && __atomic_test_and_set(&world.is_locked, __ATOMIC_ACQUIRE))
        world_wait_for_lock();
}

static inline void world_unlock(void)
{
    if (UNLIKELY(world.is_threaded))
        __atomic_clear(&world.is_locked, __ATOMIC_RELEASE);
}

/* For bytes and messages, which the thread that ends an operation counts for the one that began it.
 */
static inline void world_add(int64_t *counter, int64_t amount)
{
    if (UNLIKELY(world.is_threaded))
        ATOMIC_ADD(*counter, amount);
    else
        sole_add(counter, amount);
}

static inline size_t handle_bucket(word handle)
{
    return map_mix(handle) % HANDLE_BUCKETS;
}

/* In launch.c. 0 if the launcher gives nothing to tell its launches by. */
uint64_t launch_key(void);
