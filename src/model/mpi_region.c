#include "model/mpi_region.h"

#include <fnmatch.h>

#include "base/array.h"

/* The first pattern that matches counts. */
static const struct {
    const char *pattern;
    enum mpi_role role;
} roles[] = {
    {"MPI_Init?(_thread)", ROLE_INIT},
    {"MPI_Finalize", ROLE_FINALIZE},
    {"MPI_File_*", ROLE_FILE},
    {"MPI_@(Send|Bsend|Ssend|Rsend)", ROLE_SEND},
    {"MPI_@(Recv|Mrecv)", ROLE_RECEIVE},
    {"MPI_Sendrecv?(_replace)", ROLE_SEND_RECEIVE},
    {"MPI_Wait?(all|any|some)", ROLE_WAIT},
    {"MPI_@(Test?(all|any|some)|I?(m)probe|Request_get_status)", ROLE_TEST},
    {"MPI_@(Probe|Mprobe)", ROLE_PROBE},
    {"MPI_Barrier", ROLE_BARRIER},
    {"MPI_@(Allreduce|Alltoall?([vw])|Allgather?(v)|Reduce_scatter?(_block))", ROLE_ALL_TO_ALL},
    {"MPI_@(Bcast|Scatter?(v))", ROLE_ONE_TO_ALL},
    {"MPI_@(Reduce|Gather?(v))", ROLE_ALL_TO_ONE},
    {"MPI_@(Scan|Exscan)", ROLE_SCAN},
    {"MPI_Neighbor_!(*_init)", ROLE_NEIGHBOURS},
    {"MPI_@(Win_*|@(P|Rp)ut|@(G|Rg)et?(_accumulate)|@(A|Ra)ccumulate|Fetch_and_op|Compare_and_"
     "swap)",
     ROLE_ONE_SIDED},
    {"MPI_@(Comm|Intercomm|Cart|Graph|Dist_graph)_*", ROLE_COMMUNICATOR},
    {"MPI_@(Initialized|Info_*|Is_thread_main)", ROLE_OTHER},
    {"MPI_@(I*|Start?(all))", ROLE_START},
    {"MPI_[A-Z]*([a-z0-9_])", ROLE_OTHER},
};

enum mpi_role mpi_role_of(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(roles); i++)
        if (fnmatch(roles[i].pattern, name, FNM_EXTMATCH) == 0)
            return roles[i].role;
    return ROLE_STATE;
}
