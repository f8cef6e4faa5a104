/* An MPI job whose work is known. Each rank, in this order:
 *   prints "rank=R size=N host=H LD_PRELOAD=V", and " NAME=V" for --print NAME;
 *   writes --bytes N to rank-R.dat in the working directory;
 *   computes on --threads N, until each has had --cpu-seconds S and --seconds S have passed;
 *   sleeps for --sleep S;
 *   ends badly, if --abort R (status 3), --hang R or --kill R (SIGKILL) names it. */
#include <fcntl.h>
#include <getopt.h>
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum {
    MAX_THREADS = 256,
    BLOCK_BYTES = 65536,
    ABORT_STATUS = 3
};

struct plan {
    double wall_s, cpu_s, sleep_s;
    long threads, bytes;
    long abort_rank, hang_rank, kill_rank;
    const char *variable;
};

static void fail(const char *what)
{
    perror(what);
    MPI_Abort(MPI_COMM_WORLD, 1);
}

static int read_plan(int argc, char **argv, struct plan *plan)
{
    static const struct option options[] = {
        {"seconds", required_argument, NULL, 's'}, {"cpu-seconds", required_argument, NULL, 'c'},
        {"sleep", required_argument, NULL, 'z'},   {"threads", required_argument, NULL, 't'},
        {"bytes", required_argument, NULL, 'b'},   {"print", required_argument, NULL, 'p'},
        {"abort", required_argument, NULL, 'a'},   {"hang", required_argument, NULL, 'h'},
        {"kill", required_argument, NULL, 'k'},    {0}};
    *plan = (struct plan){.threads = 1, .abort_rank = -1, .hang_rank = -1, .kill_rank = -1};
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
        switch (option) {
        case 's':
            plan->wall_s = strtod(optarg, NULL);
            break;
        case 'c':
            plan->cpu_s = strtod(optarg, NULL);
            break;
        case 'z':
            plan->sleep_s = strtod(optarg, NULL);
            break;
        case 't':
            plan->threads = strtol(optarg, NULL, 10);
            break;
        case 'b':
            plan->bytes = strtol(optarg, NULL, 10);
            break;
        case 'p':
            plan->variable = optarg;
            break;
        case 'a':
            plan->abort_rank = strtol(optarg, NULL, 10);
            break;
        case 'h':
            plan->hang_rank = strtol(optarg, NULL, 10);
            break;
        case 'k':
            plan->kill_rank = strtol(optarg, NULL, 10);
            break;
        default:
            return -1;
        }
    }
    return optind == argc && plan->threads >= 1 && plan->threads <= MAX_THREADS ? 0 : -1;
}

static const char *value_of(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

/* One call prints the whole line, because a launcher may mix the pieces of several ranks. */
static void introduce(int rank, int size, const char *variable)
{
    char host[256] = "";
    char line[8192];
    gethostname(host, sizeof host - 1);
    snprintf(line, sizeof line, "rank=%d size=%d host=%s LD_PRELOAD=%s%s%s%s%s\n", rank, size, host,
             value_of("LD_PRELOAD"), variable ? " " : "", variable ? variable : "",
             variable ? "=" : "", variable ? value_of(variable) : "");
    fputs(line, stdout);
    fflush(stdout);
}

static void write_file(int rank, long bytes)
{
    static const char block[BLOCK_BYTES];
    char name[32];
    snprintf(name, sizeof name, "rank-%d.dat", rank);
    int file = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (file < 0)
        fail(name);
    while (bytes > 0) {
        ssize_t written = write(file, block, (size_t)(bytes < BLOCK_BYTES ? bytes : BLOCK_BYTES));
        if (written < 0)
            fail(name);
        bytes -= written;
    }
    close(file);
}

static double clock_s(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *compute(void *argument)
{
    const struct plan *plan = argument;
    double wall_end_s = clock_s(CLOCK_MONOTONIC) + plan->wall_s;
    double cpu_end_s = clock_s(CLOCK_THREAD_CPUTIME_ID) + plan->cpu_s;
    while (clock_s(CLOCK_MONOTONIC) < wall_end_s || clock_s(CLOCK_THREAD_CPUTIME_ID) < cpu_end_s)
        for (volatile int i = 0; i < 100000; i++)
            continue;
    return NULL;
}

static void compute_on_threads(struct plan *plan)
{
    pthread_t threads[MAX_THREADS];
    long started = 0;
    while (started < plan->threads - 1)
        if (pthread_create(&threads[started++], NULL, compute, plan) != 0)
            fail("pthread_create");
    compute(plan);
    while (started > 0)
        pthread_join(threads[--started], NULL);
}

static void rest(double duration_s)
{
    time_t whole_s = (time_t)duration_s;
    struct timespec left = {whole_s, (long)((duration_s - (double)whole_s) * 1e9)};
    while (nanosleep(&left, &left) != 0)
        continue;
}

/* In MPI_Finalize, MPICH 4.0 over TCP waits for an answer from each rank that it has sent to, and
 * then stops answering, so a late rank can wait for ever. If all have sent to all, each waits for
 * the last. The pause keeps a rank from answering early, while it is still in this exchange. */
static void finalize(int rank, int size)
{
    for (int step = 1; step < size; step++) {
        int token = rank;
        MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + step) % size, 0,
                             (rank + size - step) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    rest(0.3);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    struct plan plan;
    int rank, size, thread_level;
    if (read_plan(argc, argv, &plan) < 0) {
        fputs("ranks: bad arguments; see the head of ranks.c\n", stderr);
        return 2;
    }
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    introduce(rank, size, plan.variable);
    if (plan.bytes > 0)
        write_file(rank, plan.bytes);
    MPI_Barrier(MPI_COMM_WORLD);

    compute_on_threads(&plan);
    rest(plan.sleep_s);
    if (rank == plan.abort_rank)
        MPI_Abort(MPI_COMM_WORLD, ABORT_STATUS);
    if (rank == plan.kill_rank)
        raise(SIGKILL);
    while (rank == plan.hang_rank)
        pause();

    finalize(rank, size);
    return 0;
}
