/* Prints the nanoseconds that a call takes beyond a bare one: see mpi.py. Measured and bare batches
 * take turns, and the bare ones go through addresses that no tool redirects.
 *
 *     mpi_calls messages|polls|collectives BATCHES ROUNDS_IN_EACH */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define BARE(name) bare_##name
#define MEASURED(name) MPI_##name
#define FIND(name) bare_##name = (__typeof__(&MPI_##name))dlsym(RTLD_DEFAULT, "PMPI_" #name)

#define LOOPS(CALL, suffix)                                                   \
    static void messages_##suffix(const int *rounds)                          \
    {                                                                         \
        MPI_Request requests[2];                                              \
        for (int i = 0, in; i < *rounds; i++) {                               \
            CALL(Irecv)(&in, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[0]); \
            CALL(Isend)(&i, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, &requests[1]);  \
            CALL(Waitall)(2, requests, MPI_STATUSES_IGNORE);                  \
        }                                                                     \
    }                                                                         \
    static void polls_##suffix(const int *rounds)                             \
    {                                                                         \
        for (int i = 0, flag; i < 3 * *rounds; i++)                           \
            CALL(Iprobe)(0, 0, MPI_COMM_WORLD, &flag, MPI_STATUS_IGNORE);     \
    }                                                                         \
    static void collectives_##suffix(const int *rounds)                       \
    {                                                                         \
        for (int i = 0, sum; i < 3 * *rounds; i++)                            \
            CALL(Allreduce)(&i, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);   \
    }

static __typeof__(MPI_Irecv) *bare_Irecv;
static __typeof__(MPI_Isend) *bare_Isend;
static __typeof__(MPI_Waitall) *bare_Waitall;
static __typeof__(MPI_Iprobe) *bare_Iprobe;
static __typeof__(MPI_Allreduce) *bare_Allreduce;

LOOPS(BARE, bare)
LOOPS(MEASURED, measured)

/* From mpi_calls.f90, where that is linked in. */
void messages_in_fortran(const int *rounds) __attribute__((weak));

static double time_ns(void (*loop)(const int *), int rounds)
{
    struct timespec start, end;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    loop(&rounds);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &end);
    return (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int batches = atoi(argv[2]), rounds = atoi(argv[3]);
    double *added_ns = calloc((size_t)batches, sizeof(*added_ns));
    void (*bare)(const int *) = messages_bare;
    void (*measured)(const int *) = messages_in_fortran ? messages_in_fortran : messages_measured;

    if (argv[1][0] != 'm') {
        bare = argv[1][0] == 'p' ? polls_bare : collectives_bare;
        measured = argv[1][0] == 'p' ? polls_measured : collectives_measured;
    }
    MPI_Init(&argc, &argv);
    FIND(Irecv);
    FIND(Isend);
    FIND(Waitall);
    FIND(Iprobe);
    FIND(Allreduce);
    for (int i = 0; i < batches; i++) {
        added_ns[i] = -time_ns(bare, rounds);
        added_ns[i] += time_ns(measured, rounds);
    }
    qsort(added_ns, (size_t)batches, sizeof(*added_ns), rising);
    printf("added %f\n", added_ns[batches / 2] / (3.0 * rounds));
    free(added_ns);
    return MPI_Finalize();
}
