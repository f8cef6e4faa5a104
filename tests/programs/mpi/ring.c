/* The same calls as ring.F90. It is also built as a library, for a program that loads it. */
#include <mpi.h>
#include <stdio.h>

int main(void)
{
    int rank, size, sums[4], out[3], in[3];
    MPI_Request requests[2];

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    sums[0] = sums[1] = sums[2] = sums[3] = out[0] = out[1] = out[2] = rank + 1;
    for (int i = 0; i < 2; i++) {
        MPI_Irecv(in, 3, MPI_INT, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 3, MPI_INT, (rank + 1) % size, 1, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Allreduce(MPI_IN_PLACE, sums, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Sendrecv(in, 2, MPI_INT, rank, 2, out, 2, MPI_INT, rank, 2, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("%d %d %d\n", rank, sums[3], out[1]);
    MPI_Finalize();
    return 0;
}
