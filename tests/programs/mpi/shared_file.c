/* shared_file [hosts|killed]: every rank writes its block of `shared` through MPI-IO, reads `input`
 * and writes a file of its own. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static char block[1000];
    char own[32];
    MPI_File file;
    int rank;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_File_open(MPI_COMM_WORLD, "shared", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL,
                  &file);
    MPI_File_write_at_all(file, rank * (MPI_Offset)sizeof(block), block, sizeof(block), MPI_BYTE,
                          MPI_STATUS_IGNORE);
    MPI_File_close(&file);

    snprintf(own, sizeof(own), "own.%d", rank);
    int in = open("input", O_RDONLY), out = open(own, O_WRONLY | O_CREAT, 0644);
    /* The log's folder is the one that its name meant at the start. */
    if (read(in, block, 10) != 10 || write(out, block, 10) != 10 || chdir("/") != 0)
        return 1;
    /* See finalize() in ranks.c. */
    MPI_Alltoall(MPI_IN_PLACE, 1, MPI_BYTE, block, 1, MPI_BYTE, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (argc > 1 && strcmp(argv[1], "killed") == 0)
        raise(SIGKILL);
    if (argc > 1)
        usleep(300000);
    return MPI_Finalize();
}
