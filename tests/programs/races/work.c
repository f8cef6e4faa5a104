/* What the threads do. They never wait for each other, since that would order their accesses. */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fake_mpi.h"
#include "races.h"
#include "sonde.h"

/* Of mpe_log.h, which brings an MPI's types. */
int MPE_Init_log(void);
int MPE_Describe_info_state(int start_id, int end_id, const char *name, const char *colour,
                            const char *format);
int MPE_Log_event(int id, int data, const char *payload);
int MPE_Log_comm_send(void *communicator, int peer, int tag, int bytes);

static int shared_fd, switched_fd, sides[2], shared_communicator, round_number;
static FILE *shared_stream;
static void *mpi_file;
static _Atomic int handed_request;
static char block[BLOCK_BYTES];

static void use_own_files(int worker, int step)
{
    char name[64];
    struct stat status;

    snprintf(name, sizeof(name), "own-%d-%d", worker, round_number * STEPS + step);
    int fd = open(name, O_RDWR | O_CREAT, 0600), copy = dup(fd);
    require(write(fd, block, BLOCK_BYTES) == BLOCK_BYTES && close(fd) == 0);
    require(pread(copy, (char[BLOCK_BYTES]){0}, BLOCK_BYTES, 0) == BLOCK_BYTES && close(copy) == 0);

    FILE *stream = fopen(name, "r");
    require(stream && fileno(stream) >= 0 && getc(stream) == 0 && getc(stream) == 0);
    require(fclose(stream) == 0 && rename(name, "renamed") == 0 && stat("absent", &status) < 0);
}

static void use_shared_files(int worker, int step)
{
    int fd = open("shared", O_RDONLY);

    require(fd >= 0 && lseek(fd, 0, SEEK_END) >= 0 && close(fd) == 0);
    require(write(shared_fd, block, BLOCK_BYTES) == BLOCK_BYTES);
    require(fwrite(block, BLOCK_BYTES - 2, 1, shared_stream) == 1);
    require(putc('.', shared_stream) == '.' && fprintf(shared_stream, "%d", worker) == 1);
    require(step != worker || fflush(shared_stream) == 0);
    require(worker != 0 || dup2(sides[step % 2], switched_fd) == switched_fd);
    require(write(switched_fd, block, BLOCK_BYTES) == BLOCK_BYTES);
}

static void name_states(int step)
{
    char name[32];
    int id = 2 * (round_number * STEPS + step);

    snprintf(name, sizeof(name), "region %d", id);
    sonde_begin(name);
    MPE_Log_event(id + 1000000, 0, NULL);
    MPE_Describe_info_state(id, id + 1, "state", "red", "%d");
    MPE_Log_event(id, 0, NULL);
    MPE_Log_comm_send((void *)(uintptr_t)shared_communicator, 1, 0, 1);
    MPE_Log_event(id + 1, 0, "text");
    sonde_end(name);
}

/* Only the receives and the last send are left in the end. */
static void use_mpi(int step)
{
    int request, other, index, found = 0;

    MPI_Irecv(block, BLOCK_BYTES, MPI_BYTE, MPI_ANY_SOURCE, step, shared_communicator, &request);
    while (!found)
        MPI_Testany(1, &request, &index, &found, MPI_STATUS_IGNORE);
    MPI_Grequest_start(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);

    MPI_Isend(block, BLOCK_BYTES, MPI_BYTE, 1, step, shared_communicator, &request);
    if ((other = atomic_exchange(&handed_request, request))) {
        MPI_Cancel(&other);
        MPI_Wait(&other, MPI_STATUS_IGNORE);
    }
    MPI_File_write_at(mpi_file, 0, block, BLOCK_BYTES, MPI_BYTE, MPI_STATUS_IGNORE);
    MPI_Type_free(&(int){0});
}

static void use_new_communicator(int parent)
{
    int communicator;

    MPI_Comm_split(parent, 0, 0, &communicator);
    MPI_Bcast(block, BLOCK_BYTES, MPI_BYTE, 1, communicator);
    MPI_Comm_free(&communicator);
}

static void fork_a_writer(void)
{
    int status;
    pid_t child = fork();

    if (child == 0)
        _exit(write(shared_fd, block, BLOCK_BYTES) != BLOCK_BYTES);
    require(waitpid(child, &status, 0) == child && status == 0);
}

struct worker {
    pthread_t thread;
    int number, communicator;
};

static void *work(void *context)
{
    const struct worker *worker = context;

    for (int step = 0; step < STEPS; step++) {
        use_own_files(worker->number, step);
        use_shared_files(worker->number, step);
        name_states(step);
        use_mpi(step);
        use_new_communicator(worker->communicator);
    }
    if (worker->number == 1 && round_number % 8 == 0)
        fork_a_writer();
    sonde_begin("left open");
    return NULL;
}

void work_begin(void)
{
    int level;

    MPI_Init_thread(NULL, NULL, MPI_THREAD_MULTIPLE, &level);
    MPE_Init_log();
    MPI_File_open(MPI_COMM_WORLD, "parallel", 0, 0, &mpi_file);
    shared_fd = open("shared", O_WRONLY | O_CREAT, 0600);
    sides[0] = open("side-0", O_WRONLY | O_CREAT, 0600);
    sides[1] = open("side-1", O_WRONLY | O_CREAT, 0600);
    switched_fd = dup(sides[0]);
    require((shared_stream = fopen("stream", "w")));
}

void work_one_round(void)
{
    struct worker workers[WORKERS];

    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &shared_communicator);
    for (int i = 0; i < WORKERS; i++) {
        workers[i].number = i;
        MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &workers[i].communicator);
    }
    for (int i = 0; i < WORKERS; i++)
        require(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0);
    for (int i = 0; i < WORKERS; i++) {
        require(pthread_join(workers[i].thread, NULL) == 0);
        MPI_Comm_free(&workers[i].communicator);
    }
    MPI_Comm_free(&shared_communicator);
    round_number++;
}

void work_end(void)
{
    require(fclose(shared_stream) == 0);
    MPI_Wait(&(int){handed_request}, MPI_STATUS_IGNORE);
    MPI_File_close(&mpi_file);
    MPI_Finalize();
}
