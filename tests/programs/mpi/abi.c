/* Holds the probe's table for this MPI against the real mpi.h, and prints what differs. */
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>
#include <stdio.h>

#include "probe/mpi/abi.h"

#ifdef OPEN_MPI
static struct abi abi = ABI_OPEN_MPI;
#else
static struct abi abi = ABI_MPICH;
#endif

static int failures;

#define CHECK(condition) (failures += !(condition) && puts(#condition))
#define HANDLE(value) ((word)(value)&abi.handle_mask)

/* NOLINTBEGIN(misc-redundant-expression): they are equal if the table is right */
static void check_constants(void)
{
    CHECK(dlsym(RTLD_DEFAULT, abi.mark));
    CHECK(abi.handles[ABI_COMM_WORLD] == HANDLE(MPI_COMM_WORLD));
    CHECK(abi.handles[ABI_COMM_SELF] == HANDLE(MPI_COMM_SELF));
    CHECK(abi.handles[ABI_COMM_NULL] == HANDLE(MPI_COMM_NULL));
    CHECK(abi.handles[ABI_DATATYPE_NULL] == HANDLE(MPI_DATATYPE_NULL));
    CHECK(abi.handles[ABI_INFO_NULL] == HANDLE(MPI_INFO_NULL));
    CHECK(abi.handles[ABI_NO_OP] == HANDLE(MPI_NO_OP));
    CHECK(abi.handle_bytes == sizeof(MPI_Comm) && abi.handle_bytes == sizeof(MPI_Request));
    CHECK(abi.handle_bytes == sizeof(MPI_Datatype) && abi.handle_bytes == sizeof(MPI_Group));
    CHECK(abi.handle_bytes == sizeof(MPI_Win) && abi.handle_bytes == sizeof(MPI_Message));
    CHECK(sizeof(MPI_File) == sizeof(word) && sizeof(MPI_Count) == sizeof(int64_t));
    CHECK(abi.in_place == (word)MPI_IN_PLACE);
    CHECK(abi.status_ignore == (word)MPI_STATUS_IGNORE);
    CHECK(abi.status_ignore == (word)MPI_STATUSES_IGNORE);
    CHECK(abi.any_source == MPI_ANY_SOURCE && abi.no_process == MPI_PROC_NULL);
    CHECK(abi.root == MPI_ROOT && abi.cartesian == MPI_CART);
    CHECK(ABI_ANY_TAG == MPI_ANY_TAG && ABI_UNDEFINED == MPI_UNDEFINED && MPI_SUCCESS == 0);
    CHECK((int)ABI_THREAD_MULTIPLE == MPI_THREAD_MULTIPLE && (int)ABI_DIST_GRAPH == MPI_DIST_GRAPH);
    CHECK(abi.status_bytes == sizeof(MPI_Status) && abi.status_bytes <= ABI_LARGEST_STATUS_BYTES);
    CHECK(abi.source_at * sizeof(int) == offsetof(MPI_Status, MPI_SOURCE));
    CHECK(abi.tag_at * sizeof(int) == offsetof(MPI_Status, MPI_TAG));
    CHECK(MPI_MAX_LIBRARY_VERSION_STRING <= ABI_VERSION_BYTES);
}

/* NOLINTEND(misc-redundant-expression) */

static void check_hidden_fields(void)
{
    MPI_Request done, open;
    MPI_Status status = {0};

    for (int cancelled = 0; cancelled < 2; cancelled++) {
        MPI_Status_set_elements_x(&status, MPI_BYTE, 12345678901);
        MPI_Status_set_cancelled(&status, cancelled);
        CHECK(abi_status_bytes(&abi, (int32_t *)&status) == 12345678901);
        CHECK(abi_status_is_cancelled(&abi, (int32_t *)&status) == cancelled);
    }
    MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_SELF, &done);
    MPI_Irecv(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF, &open);
    CHECK((HANDLE(done) & abi.done_mask) == abi.handles[ABI_REQUEST_DONE]);
    CHECK((HANDLE(open) & abi.done_mask) != abi.handles[ABI_REQUEST_DONE]);
    CHECK((HANDLE(MPI_REQUEST_NULL) & abi.done_mask) != abi.handles[ABI_REQUEST_DONE]);
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_SELF);
    MPI_Wait(&done, MPI_STATUS_IGNORE);
    MPI_Wait(&open, MPI_STATUS_IGNORE);
}

int main(void)
{
    for (int i = 0; i < ABI_HANDLES; i++)
        if (abi.symbols[i][0])
            abi.handles[i] = (word)dlsym(RTLD_DEFAULT, abi.symbols[i]);
    MPI_Init(NULL, NULL);
    check_constants();
    check_hidden_fields();
    MPI_Finalize();
    return failures;
}
