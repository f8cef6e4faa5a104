/* calls KIND THREADS COUNT FOLDER: each thread makes COUNT one-byte calls on FOLDER/calls.N.
 * Prints the nanoseconds of CPU time that a call took on average in the slowest thread.
 * calls start COUNT PROGRAM [NAME=VALUE...]: prints the nanoseconds of the quickest run of
 * "PROGRAM /etc/passwd" in that environment. */
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MOST_THREADS = 16
};

enum kind {
    WRITE,
    PWRITE,
    READ,
    FWRITE,
    KINDS
};

struct worker {
    pthread_t thread;
    long count;
    FILE *stream;
    enum kind kind;
    int fd;
    double call_ns;
};

static pthread_barrier_t together;

static double now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static long one_call(const struct worker *worker, long index)
{
    static __thread char byte[8];
    volatile size_t one = 1; /* or the compiler calls fputc() */

    switch (worker->kind) {
    case WRITE:
        return write(worker->fd, byte, 1);
    case PWRITE:
        return pwrite(worker->fd, byte, 1, index);
    case READ:
        return read(worker->fd, byte, 1);
    default:
        return (long)fwrite(byte, 1, one, worker->stream);
    }
}

static void *work(void *context)
{
    struct worker *worker = context;

    pthread_barrier_wait(&together);
    double start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    for (long i = 0; i < worker->count; i++)
        if (one_call(worker, i) != 1)
            abort();
    worker->call_ns = (now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / (double)worker->count;
    return NULL;
}

static double time_calls(const char *name, long threads, long count, const char *folder)
{
    static const char *const names[KINDS] = {"write", "pwrite", "read", "fwrite"};
    struct worker workers[MOST_THREADS];
    enum kind kind = 0;
    double slowest_ns = 0;
    char path[4096];

    while (kind < KINDS && strcmp(name, names[kind]) != 0)
        kind++;
    if (kind == KINDS || threads < 1 || threads > MOST_THREADS)
        return NAN;
    pthread_barrier_init(&together, NULL, (unsigned)threads);
    for (long i = 0; i < threads; i++) {
        workers[i] = (struct worker){.kind = kind, .count = count};
        snprintf(path, sizeof(path), "%s/calls.%ld", folder, i);
        if (kind == FWRITE)
            workers[i].stream = fopen(path, "w");
        else
            workers[i].fd = open(path, O_RDWR);
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    for (long i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        slowest_ns = fmax(slowest_ns, workers[i].call_ns);
    }
    return slowest_ns;
}

static double time_starts(long count, char *program, char **environment)
{
    char *arguments[] = {program, "/etc/passwd", NULL};
    posix_spawn_file_actions_t quiet;
    double quickest_ns = INFINITY;

    posix_spawn_file_actions_init(&quiet);
    posix_spawn_file_actions_addopen(&quiet, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    for (long i = 0; i < count; i++) {
        double start_ns = now_ns(CLOCK_MONOTONIC);
        pid_t child;
        int status;
        if (posix_spawn(&child, program, &quiet, NULL, arguments, environment) != 0 ||
            waitpid(child, &status, 0) < 0 || status != 0)
            return NAN;
        quickest_ns = fmin(quickest_ns, now_ns(CLOCK_MONOTONIC) - start_ns);
    }
    return quickest_ns;
}

int main(int argc, char **argv)
{
    double ns = NAN;

    if (argc >= 4 && strcmp(argv[1], "start") == 0)
        ns = time_starts(atol(argv[2]), argv[3], argv + 4);
    else if (argc == 5)
        ns = time_calls(argv[1], atol(argv[2]), atol(argv[3]), argv[4]);
    printf("%.2f\n", ns);
    return isnan(ns);
}
