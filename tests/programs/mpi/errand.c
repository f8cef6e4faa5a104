/* errand wait|hang|flood COUNT
 *   wait   rank 0 receives COUNT messages, each of which the last rank sends late. Both print the
 *          wall-clock time at which they enter each call, as "receive T" and "send T".
 *   hang   after COUNT rounds of the flood, each rank prints "hung PID" and receives from the next.
 *   flood  each rank makes COUNT rounds of MPI_Irecv, MPI_Isend and MPI_Waitall with itself. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    TAG = 42,
    LATENESS_US = 150000
};

static int rank, size;

static void announce(const char *what)
{
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    printf("%s %lld.%09ld\n", what, (long long)now.tv_sec, now.tv_nsec);
    fflush(stdout);
}

static void send_late(void)
{
    int value = 0;

    if (rank == 0) {
        announce("receive");
        MPI_Recv(&value, 1, MPI_INT, size - 1, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* WAIT */
    } else if (rank == size - 1) {
        usleep(LATENESS_US);
        announce("send");
        MPI_Ssend(&value, 1, MPI_INT, 0, TAG, MPI_COMM_WORLD);
    }
}

static void talk_to_self(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    double in, out = 1;

    MPI_Irecv(&in, 1, MPI_DOUBLE, rank, TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(&out, 1, MPI_DOUBLE, rank, TAG, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, statuses);
}

static void hang(void)
{
    int value, next = (rank + 1) % size;

    printf("hung %d\n", (int)getpid());
    fflush(stdout);
    MPI_Recv(&value, 1, MPI_INT, next, TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE); /* HANG */
}

/* See finalize() in ranks.c. */
static void finalize(void)
{
    int *tokens = calloc(2 * (size_t)size, sizeof(*tokens));

    MPI_Alltoall(tokens, 1, MPI_INT, tokens + size, 1, MPI_INT, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    if (size > 1)
        usleep(300000);
    MPI_Finalize();
    free(tokens);
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    void (*round)(void) = strcmp(argv[1], "wait") == 0 ? send_late : talk_to_self;

    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Barrier(MPI_COMM_WORLD);
    for (long left = strtol(argv[2], NULL, 10); left > 0; left--)
        round();
    if (strcmp(argv[1], "hang") == 0)
        hang();
    finalize();
    return 0;
}
