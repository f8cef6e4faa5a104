/* As a library: an MPI that the probe does not know, or with TOOL a profiler in front of a real
 * one. With PROGRAM: a program for the first. */
#include <stdio.h>

int MPI_Init(int *argc, char ***argv), PMPI_Init(int *argc, char ***argv);
int MPI_Barrier(long communicator), PMPI_Barrier(long communicator);
int PMPI_Get_version(void);

#if defined(PROGRAM)
int main(void)
{
    int first = MPI_Init(NULL, NULL);

    return printf("%d %d\n", first, MPI_Barrier(41)) < 0;
}
#elif defined(TOOL)
int MPI_Barrier(long communicator)
{
    fputs("tool\n", stdout);
    return PMPI_Barrier(communicator);
}
#else
int MPI_Init(int *argc, char ***argv) __attribute__((alias("PMPI_Init")));
int MPI_Barrier(long communicator) __attribute__((alias("PMPI_Barrier")));

int PMPI_Get_version(void)
{
    return 0;
}

int PMPI_Init(int *argc, char ***argv)
{
    return argc || argv ? 1 : 7;
}

int PMPI_Barrier(long communicator)
{
    return (int)communicator + 1;
}
#endif
