/* MPI programs that are hard to measure. The first argument names one of the functions below. */
#include <dlfcn.h>
#include <mpi.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "probe/mpi/state_entries.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE
#define PROBE(name) ((__typeof__(&sonde_probe_##name))dlsym(RTLD_DEFAULT, "sonde_probe_" #name))

static int rank, value, flag;

static void to_self(int tag, long times)
{
    MPI_Request requests[2];
    int out = 0, in;

    for (long i = 0; i < times; i++) {
        MPI_Irecv(&in, 1, MPI_INT, rank, tag, WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_INT, rank, tag, WORLD, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
}

static void many(void)
{
    to_self(0, 400000);
}

static void *thread_cb(void *tag)
{
    static pthread_barrier_t *start;

    if (!tag) {
        start = malloc(sizeof(*start));
        pthread_barrier_init(start, NULL, 2 + 2 * (unsigned)rank);
        return NULL;
    }
    to_self(*(int *)tag, 1);
    pthread_barrier_wait(start);
    to_self(*(int *)tag, 499);
    return NULL;
}

/* Two on rank 0, and four on rank 1. */
static void threads(void)
{
    int tags[] = {1, 2, 3, 4}, count = 2 + 2 * rank;
    pthread_t ids[4];

    thread_cb(NULL);
    for (int i = 0; i < count; i++)
        pthread_create(&ids[i], NULL, thread_cb, &tags[i]);
    for (int i = 0; i < count; i++)
        pthread_join(ids[i], NULL);
}

static void polls(void)
{
    MPI_Request request;

    MPI_Irecv(&value, 1, MPI_INT, rank, 1, WORLD, &request);
    for (int i = 0; i < 1000000; i++) {
        MPI_Test(&request, &flag, IGNORE);
        MPI_Iprobe(rank, 2, WORLD, &flag, IGNORE);
    }
    MPI_Send(&rank, 1, MPI_INT, rank, 1, WORLD);
    MPI_Wait(&request, IGNORE);
}

static void hangs(void)
{
    MPI_Request request;

    MPI_Irecv(&value, 1, MPI_INT, 0, 7, WORLD, &request);
    if (rank == 0)
        MPI_Recv(&value, 1, MPI_INT, 2, 5, WORLD, IGNORE);
    if (rank == 1)
        MPI_Wait(&request, IGNORE);
    while (!flag) {
        MPI_Test(&request, &flag, IGNORE);
        usleep(100);
    }
}

static void aborts(void)
{
    MPI_Barrier(WORLD);
    if (rank == 0 && usleep(200000) == 0)
        MPI_Abort(WORLD, 3);
    MPI_Recv(&value, 1, MPI_INT, 0, 0, WORLD, IGNORE);
}

static void exits(void)
{
    to_self(0, 5);
    _exit(0);
}

static void forks(void)
{
    if (fork() == 0) {
        PROBE(enter)(PROBE(region_named)("child", false), NULL, NULL);
        _exit(0);
    }
    wait(NULL);
    to_self(0, 5);
}

static jmp_buf place;

static void jump_cb(MPI_Comm *communicator, int *code, ...)
{
    (void)communicator;
    (void)code;
    longjmp(place, 1);
}

static int free_cb(MPI_Comm communicator, int key, void *inner, void *context)
{
    (void)communicator;
    (void)key;
    (void)context;
    return MPI_Comm_free(inner);
}

static void callbacks(void)
{
    static MPI_Comm inner, outer;
    MPI_Errhandler handler;
    int key;

    MPI_Comm_dup(WORLD, &inner);
    MPI_Comm_dup(WORLD, &outer);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, free_cb, &key, NULL);
    MPI_Comm_set_attr(outer, key, &inner);
    MPI_Comm_free(&outer);
    MPI_Comm_create_errhandler(jump_cb, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    if (setjmp(place) == 0)
        MPI_Send(&value, 1, MPI_INT, 99, 0, WORLD);
    to_self(0, 5);
}

static void writes(void)
{
    size_t bytes = 32 << 20;
    char *data = calloc(bytes, 1);
    MPI_File file;

    MPI_File_open(WORLD, "large.data", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write(file, data, (int)bytes, MPI_BYTE, IGNORE);
    MPI_File_close(&file);
    free(data);
}

static void states(void)
{
    int32_t state = PROBE(region_with_id)(600, false);

    PROBE(enter)(state, NULL, NULL);
    if (rank == 1)
        usleep(100000);
    MPI_Barrier(WORLD);
    PROBE(mark_message)(rank == 0, NULL, 1 - rank, 9, 64);
    PROBE(mark_message)(true, NULL, MPI_PROC_NULL, 9, 64);
    PROBE(leave)(state, NULL);
    if (rank == 1)
        PROBE(describe)(state, "step", "red", "%d");
}

int main(int argc, char **argv)
{
#define ROW(name)   \
    {               \
#name, name \
    }
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {ROW(many),  ROW(threads), ROW(polls),     ROW(hangs),  ROW(aborts),
                 ROW(exits), ROW(forks),   ROW(callbacks), ROW(writes), ROW(states)};
    bool has_threads = argc > 1 && strcmp(argv[1], "threads") == 0;

    MPI_Init_thread(&argc, &argv, has_threads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &flag);
    MPI_Comm_rank(WORLD, &rank);
    flag = 0;
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++)
        if (argc > 1 && strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    MPI_Finalize();
    return 0;
}
