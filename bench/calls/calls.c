/* calls KIND THREADS COUNT FOLDER: each thread makes COUNT one-byte calls on FOLDER/calls.N.
 * In turn it makes as many straight to libc, past whatever is preloaded, so that both meet the same
 * state of the machine. Prints the nanoseconds of CPU time that a call gained, on average.
 * calls start COUNT PROGRAM [NAME=VALUE...]: prints the nanoseconds of the quickest run of
 * "PROGRAM /etc/passwd" in that environment. */
#include <dlfcn.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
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
    BATCH = 1000,
    MOST_THREADS = 16,
};

enum kind {
    WRITE,
    PWRITE,
    READ,
    FWRITE,
    KINDS
};

/* A function, with a descriptor or a stream for it. */
struct way {
    void *function;
    FILE *stream;
    int fd;
};

struct worker {
    pthread_t thread;
    struct way wrapped, direct;
    long count;
    double added_ns;
    enum kind kind;
};

static pthread_barrier_t together;

static double now_ns(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static long one_call(enum kind kind, const struct way *way, long index)
{
    static __thread char byte[8];

    if (kind == FWRITE)
        return (long)((__typeof__(&fwrite))way->function)(byte, 1, 1, way->stream);
    if (kind == PWRITE)
        return ((__typeof__(&pwrite))way->function)(way->fd, byte, 1, index);
    return ((__typeof__(&read))way->function)(way->fd, byte, 1);
}

static double batch_ns(enum kind kind, const struct way *way, long first)
{
    pthread_barrier_wait(&together);
    double start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
    for (long i = first; i < first + BATCH; i++)
        if (one_call(kind, way, i) != 1)
            abort();
    return now_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns;
}

static void *work(void *context)
{
    struct worker *worker = context;

    for (long done = 0; done < worker->count; done += BATCH) {
        worker->added_ns -= batch_ns(worker->kind, &worker->direct, done);
        worker->added_ns += batch_ns(worker->kind, &worker->wrapped, done);
    }
    return NULL;
}

static struct way open_way(void *library, const char *name, const char *path)
{
    return (struct way){dlsym(library, name), fopen(path, "w"), open(path, O_RDWR)};
}

static double time_calls(const char *name, long threads, long count, const char *folder)
{
    static const char *const names[KINDS] = {"write", "pwrite", "read", "fwrite"};
    struct worker workers[MOST_THREADS];
    enum kind kind = 0;
    double added_ns = 0;
    char path[4096];

    while (kind < KINDS && strcmp(name, names[kind]) != 0)
        kind++;
    if (kind == KINDS || threads < 1 || threads > MOST_THREADS || count % BATCH != 0)
        return NAN;
    pthread_barrier_init(&together, NULL, (unsigned)threads);
    for (long i = 0; i < threads; i++) {
        workers[i] = (struct worker){.kind = kind, .count = count};
        snprintf(path, sizeof(path), "%s/calls.%ld", folder, i);
        workers[i].wrapped = open_way(RTLD_DEFAULT, name, path);
        workers[i].direct = open_way(dlopen(LIBC_SO, RTLD_NOW), name, "/dev/zero");
        pthread_create(&workers[i].thread, NULL, work, &workers[i]);
    }
    for (long i = 0; i < threads; i++) {
        pthread_join(workers[i].thread, NULL);
        added_ns += workers[i].added_ns;
    }
    return added_ns / (double)(threads * count);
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
