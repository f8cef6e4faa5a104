/* Loads whose use of CPU and memory is known: workload KIND COUNT AMOUNT. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    HOLD_US = 700000
};

static long count, amount;

static void *burn(void *unused)
{
    struct timespec used;

    do {
        for (volatile int i = 0; i < 20000; i++)
            continue;
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    } while (used.tv_sec * 1000 + used.tv_nsec / 1000000 < amount);
    return unused;
}

static void wait_for_all(void)
{
    while (wait(NULL) > 0)
        continue;
}

/* Like a parallel make: two at a time, each under a driver. Prints the kernel's account. */
static void make(void)
{
    struct rusage own, children;

    for (long i = 0; i < count; i++) {
        if (i >= 2)
            wait(NULL);
        if (fork() == 0) {
            if (fork() == 0)
                burn(NULL);
            wait(NULL);
            _exit(0);
        }
    }
    wait_for_all();
    getrusage(RUSAGE_SELF, &own);
    getrusage(RUSAGE_CHILDREN, &children);
    struct timeval times[] = {own.ru_utime, own.ru_stime, children.ru_utime, children.ru_stime};
    double total_s = 0;
    for (int i = 0; i < 4; i++)
        total_s += (double)times[i].tv_sec + (double)times[i].tv_usec / 1e6;
    printf("%f\n", total_s);
}

/* Double forks. The pipe closes when the last of them has ended. */
static void orphans(void)
{
    int ends[2];
    char byte;

    if (pipe(ends) < 0)
        exit(1);
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            if (fork() == 0)
                burn(NULL);
            _exit(0);
        }
    }
    close(ends[1]);
    wait_for_all();
    if (read(ends[0], &byte, 1) != 0)
        exit(1);
}

static void unwaited(void)
{
    signal(SIGCHLD, SIG_IGN);
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            burn(NULL);
            _exit(0);
        }
        wait_for_all();
    }
    usleep(HOLD_US);
}

/* The leader ends first. */
static void threads(void)
{
    pthread_t thread;

    for (long i = 0; i < count; i++)
        pthread_create(&thread, NULL, burn, NULL);
    pthread_exit(NULL);
}

static void read_in_workers(int flags, int file)
{
    size_t bytes = (size_t)amount * 1000000;
    volatile char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, flags, file, 0);

    if (memory == MAP_FAILED)
        exit(1);
    for (size_t at = 0; file < 0 && at < bytes; at += 4096)
        memory[at] = 1;
    for (long i = 0; i < count; i++) {
        if (fork() == 0) {
            for (size_t at = 0; at < bytes; at += 4096)
                (void)memory[at];
            usleep(HOLD_US);
            _exit(0);
        }
    }
    wait_for_all();
}

static void shared(void)
{
    read_in_workers(MAP_SHARED | MAP_ANONYMOUS, -1);
}

static void forked(void)
{
    read_in_workers(MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

/* Maps standard input. */
static void mapped(void)
{
    read_in_workers(MAP_PRIVATE, STDIN_FILENO);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } kinds[] = {{"make", make},       {"orphans", orphans}, {"unwaited", unwaited},
                 {"threads", threads}, {"shared", shared},   {"forked", forked},
                 {"mapped", mapped}};

    for (size_t i = 0; argc == 4 && i < sizeof(kinds) / sizeof(*kinds); i++) {
        if (strcmp(argv[1], kinds[i].name) == 0) {
            count = strtol(argv[2], NULL, 10);
            amount = strtol(argv[3], NULL, 10); /* ms of CPU for each, or MB in all */
            kinds[i].run();
            return 0;
        }
    }
    fputs("usage: workload KIND COUNT AMOUNT\n", stderr);
    return 2;
}
