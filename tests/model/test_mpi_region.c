#include "base/array.h"
#include "model/mpi_region.h"
#include "unit.h"

static void test_roles_follow_from_names(void **state)
{
    static const struct mpi_region regions[] = {
        {.name = "MPI_Init_thread", .role = ROLE_INIT},
        {.name = "MPI_Initialized", .role = ROLE_OTHER},
        {.name = "MPI_Ssend", .role = ROLE_SEND},
        {.name = "MPI_Send_init", .role = ROLE_OTHER},
        {.name = "MPI_Isend", .role = ROLE_START},
        {.name = "MPI_Iallreduce", .role = ROLE_START},
        {.name = "MPI_Improbe", .role = ROLE_TEST},
        {.name = "MPI_Test_cancelled", .role = ROLE_OTHER},
        {.name = "MPI_Alltoallw", .role = ROLE_ALL_TO_ALL},
        {.name = "MPI_Reduce_local", .role = ROLE_OTHER},
        {.name = "MPI_Neighbor_alltoall", .role = ROLE_NEIGHBOURS},
        {.name = "MPI_Rget_accumulate", .role = ROLE_ONE_SIDED},
        {.name = "MPI_Get_count", .role = ROLE_OTHER},
        {.name = "MPI_Intercomm_merge", .role = ROLE_COMMUNICATOR},
        {.name = "MPI_File_write_all", .role = ROLE_FILE},
        {.name = "MPI phase", .role = ROLE_STATE},
        {.name = "Compute", .role = ROLE_STATE},
    };

    (void)state;
    for (size_t i = 0; i < ARRAY_LENGTH(regions); i++)
        if (mpi_role_of(regions[i].name) != regions[i].role)
            fail_msg("%s has role %d", regions[i].name, mpi_role_of(regions[i].name));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_roles_follow_from_names)};

    return cmocka_run_group_tests(tests, NULL, NULL);
}
