#include "fake_mpi.h"

#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"
/* NOLINTBEGIN(misc-unused-parameters,bugprone-macro-parentheses) */

enum {
    HANDLES = 256,
    FIRST_HANDLE = 0x2c000001,
    POLLS = 40,
};

static struct {
    atomic_bool is_taken;
    int32_t status[5]; /* bytes, cancelled, source, tag */
} handles[HANDLES];

#define CALL(name, parameters)                                       \
    int PMPI_##name parameters;                                      \
    int MPI_##name parameters __attribute__((alias("PMPI_" #name))); \
    int PMPI_##name parameters

#define SETS(name, parameters, statement) \
    CALL(name, parameters)                \
    {                                     \
        statement;                        \
        return 0;                         \
    }

static int take_handle(int bytes, int tag)
{
    int at = 0;

    while (atomic_exchange(&handles[at].is_taken, true))
        at = (at + 1) % HANDLES;
    memcpy(handles[at].status, (int32_t[5]){bytes, 0, 1, tag}, sizeof(handles[at].status));
    return FIRST_HANDLE + at;
}

/* Lets another thread have the handle before this one is back in the probe. */
static void free_handle(int *handle, void *status)
{
    if (status != MPI_STATUS_IGNORE)
        memcpy(status, handles[*handle - FIRST_HANDLE].status, sizeof(handles->status));
    handles[*handle - FIRST_HANDLE].is_taken = false;
    *handle = FIRST_HANDLE - 1;
    sched_yield();
}

int MPIR_Dup_fn;

/* clang-format off */
SETS(Get_version, (int *major, int *minor), *major = *minor = 4)
SETS(Get_library_version, (char *text, int *length), memcpy(text, "MPICH", *length = 6))
SETS(Init_thread, (int *argc, char ***argv, int wanted, int *given), *given = wanted)
SETS(Query_thread, (int *level), *level = MPI_THREAD_MULTIPLE)
SETS(Finalize, (void), )
SETS(Comm_rank, (int communicator, int *rank), *rank = 0)
SETS(Comm_size, (int communicator, int *size), *size = 2)
SETS(Comm_test_inter, (int communicator, int *flag), *flag = 0)
SETS(Comm_group, (int communicator, int *group), *group = 1)
SETS(Group_translate_ranks, (int group, int count, int *ranks, int other, int *out),
     memcpy(out, ranks, (size_t)count * sizeof(*out)))
SETS(Type_size_x, (int type, int64_t *bytes), *bytes = 1)
SETS(Comm_remote_size, (void), )
SETS(Comm_remote_group, (void), )
SETS(Group_free, (void), )
SETS(Topo_test, (void), )
SETS(Cartdim_get, (void), )
SETS(Graph_neighbors_count, (void), )
SETS(Dist_graph_neighbors_count, (void), )

SETS(Isend, (void *data, int count, int type, int peer, int tag, int communicator, int *request),
     *request = take_handle(0, 0))
SETS(Irecv, (void *data, int count, int type, int peer, int tag, int communicator, int *request),
     *request = take_handle(count, tag))
SETS(Grequest_start, (int *request), *request = take_handle(0, 0))
SETS(Cancel, (int *request), handles[*request - FIRST_HANDLE].status[1] = 1)
SETS(Wait, (int *request, void *status), free_handle(request, status))
SETS(Bcast, (void *data, int count, int type, int root, int communicator), )
SETS(Comm_split, (int parent, int colour, int key, int *communicator),
     *communicator = take_handle(0, 0))
SETS(Comm_free, (int *communicator), free_handle(communicator, MPI_STATUS_IGNORE))
SETS(Type_free, (int *type), )
SETS(File_open, (int communicator, const char *name, int mode, int hints, void **file),
     *file = file)
SETS(File_write_at, (void *file, int64_t offset, void *data, int count, int type, void *status), )
SETS(File_close, (void **file), *file = NULL)
/* clang-format on */

CALL(Testany, (int count, int *requests, int *index, int *flag, void *status))
{
    static _Thread_local int polls;

    *index = 0;
    if ((*flag = ++polls % POLLS == 0))
        free_handle(requests, status);
    return 0;
}

/* NOLINTEND(misc-unused-parameters,bugprone-macro-parentheses) */
