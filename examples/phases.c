/* A job whose behaviour is known: it goes through the phases named on its command line. */
#include <argp.h>
#include <errno.h>
#include <error.h>
#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/units.h"

enum {
    MIB = 1 << 20
};

struct phase {
    const struct behaviour *behaviour;
    double length_s, period_s;
    double start_s, end_s;
    const char *folder;
    int threads;
};

struct behaviour {
    const char *name;
    void (*work)(const struct phase *phase);
    int threads_per_core; /* 0 for one thread in all */
};

static double now_s(void)
{
    return (double)clock_monotonic_ns() / 1e9;
}

static void compute_until(double end_s)
{
    volatile double x = 1;

    while (now_s() < end_s)
        for (int i = 0; i < 20000; i++)
            x = x * 0.999999 + 1e-6;
}

static char *allocate(size_t bytes)
{
    char *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        error(EXIT_FAILURE, errno, "cannot allocate memory");
    return memset(memory, 1, bytes);
}

/* Writes over the same few megabytes, waiting for the disk each time. */
static void write_until(const char *folder, double end_s)
{
    static const char data[MIB];
    char path[4096];

    snprintf(path, sizeof(path), "%s/checkpoint.%ld", folder, syscall(SYS_gettid));
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL, 0600);
    if (file < 0)
        error(EXIT_FAILURE, errno, "cannot write in %s", folder);
    unlink(path);
    for (off_t block = 0; now_s() < end_s; block++)
        if (pwrite(file, data, MIB, block % 16 * MIB) < 0 || fdatasync(file) < 0)
            error(EXIT_FAILURE, errno, "cannot write in %s", folder);
    close(file);
}

static void compute(const struct phase *phase)
{
    compute_until(phase->end_s);
}

static void idle(const struct phase *phase)
{
    while (now_s() < phase->end_s)
        usleep((useconds_t)(1e6 * fmin(fmax(phase->end_s - now_s(), 0), 0.9)));
}

static void write_files(const struct phase *phase)
{
    write_until(phase->folder, phase->end_s);
}

static void stream_memory(const struct phase *phase)
{
    size_t half_bytes = (size_t)(256 / phase->threads + 1) * MIB;
    char *memory = allocate(2 * half_bytes);

    while (now_s() < phase->end_s)
        memcpy(memory, memory + half_bytes, half_bytes);
    munmap(memory, 2 * half_bytes);
}

/* All threads together lose 40 MiB a second, and never give it back. */
static void leak(const struct phase *phase)
{
    double step_s = phase->threads / 40.0;

    for (int step = 1; now_s() < phase->end_s; step++) {
        allocate(MIB);
        compute_until(fmin(phase->start_s + step * step_s, phase->end_s));
    }
}

static void checkpoint(const struct phase *phase)
{
    for (int cycle = 0; now_s() < phase->end_s; cycle++) {
        double start_s = phase->start_s + cycle * phase->period_s;
        compute_until(fmin(start_s + 0.7 * phase->period_s, phase->end_s));
        write_until(phase->folder, fmin(start_s + phase->period_s, phase->end_s));
    }
}

static void fault_pages(const struct phase *phase)
{
    while (now_s() < phase->end_s)
        munmap(allocate(MIB), MIB);
}

static void compute_on_first_core(const struct phase *phase)
{
    cpu_set_t cores;
    size_t first = 0;

    sched_getaffinity(getpid(), sizeof(cores), &cores);
    while (!CPU_ISSET(first, &cores))
        first++;
    CPU_ZERO(&cores);
    CPU_SET(first, &cores);
    sched_setaffinity(0, sizeof(cores), &cores);
    compute_until(phase->end_s);
}

static const struct behaviour behaviours[] = {
    {"compute", compute, 1},      {"serial", compute, 0},
    {"threads", compute, 4},      {"pinned", compute_on_first_core, 1},
    {"memory", stream_memory, 1}, {"leak", leak, 1},
    {"faults", fault_pages, 1},   {"io", write_files, 1},
    {"periodic", checkpoint, 1},  {"idle", idle, 0},
};

static void *thread_cb(void *argument)
{
    const struct phase *phase = argument;

    phase->behaviour->work(phase);
    return NULL;
}

static void run_phase(struct phase *phase, int cores)
{
    phase->threads =
        phase->behaviour->threads_per_core ? phase->behaviour->threads_per_core * cores : 1;
    phase->start_s = now_s();
    phase->end_s = phase->start_s + phase->length_s;

    pthread_t *threads = calloc((size_t)phase->threads, sizeof(*threads));
    for (int i = 0; i < phase->threads; i++)
        if (!threads || pthread_create(&threads[i], NULL, thread_cb, phase) != 0)
            error(EXIT_FAILURE, 0, "cannot start a thread");
    for (int i = 0; threads && i < phase->threads; i++)
        pthread_join(threads[i], NULL);
    free(threads);
}

struct plan {
    struct phase *phases;
    size_t count;
    const char *folder;
    int cores;
};

static bool parse_phase(char *text, struct phase *phase)
{
    const char *name = strsep(&text, ":"), *length = strsep(&text, ":");

    phase->period_s = 1;
    for (size_t i = 0; i < ARRAY_LENGTH(behaviours); i++)
        if (strcmp(name, behaviours[i].name) == 0)
            phase->behaviour = &behaviours[i];
    return phase->behaviour && length && units_parse_duration(length, &phase->length_s) == 0 &&
           (!text || units_parse_duration(text, &phase->period_s) == 0) && phase->period_s > 0;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct plan *plan = state->input;
    char text[64];

    if (key == 'd') {
        plan->folder = argument;
    } else if (key == 'c') {
        if ((plan->cores = (int)strtol(argument, NULL, 10)) < 1)
            argp_error(state, "'%s' is not a number of cores", argument);
    } else if (key == ARGP_KEY_ARG) {
        struct phase *phase = ARRAY_APPEND(plan->phases, plan->count);
        snprintf(text, sizeof(text), "%s", argument);
        if (!phase || !parse_phase(text, phase))
            argp_error(state, "'%s' is not a phase, such as compute:5s", argument);
    } else if (key == ARGP_KEY_NO_ARGS) {
        argp_error(state, "no phase given");
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

int main(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"cores", 'c', "N", 0, "Work on this many cores, instead of all", 0},
        {"dir", 'd', "DIR", 0, "Write here, instead of in the working directory", 0},
        {0},
    };
    static const struct argp parser = {
        .options = options,
        .parser = parse_option,
        .args_doc = "KIND:TIME...",
        .doc = "Goes through phases of known behaviour, for trying Sonde out.\v"
               "Kinds:\n"
               "  compute    arithmetic on every core\n"
               "  serial     arithmetic on one core\n"
               "  threads    arithmetic in four threads for each core\n"
               "  pinned     a thread for each core, all bound to the first\n"
               "  memory     copying through 512 MiB of memory\n"
               "  leak       arithmetic that loses 40 MiB a second\n"
               "  faults     allocating and freeing memory\n"
               "  io         writing and waiting for the disk\n"
               "  periodic   70% arithmetic and 30% writing; periodic:TIME:PERIOD\n"
               "  idle       sleeping\n\n"
               "Example:\n  sonde run -- sonde-phases idle:2s compute:5s periodic:10s:1s",
    };
    cpu_set_t cores;

    sched_getaffinity(0, sizeof(cores), &cores);
    struct plan plan = {.folder = ".", .cores = CPU_COUNT(&cores)};
    argp_err_exit_status = 2;
    argp_parse(&parser, argc, argv, 0, NULL, &plan);
    for (size_t i = 0; i < plan.count; i++) {
        plan.phases[i].folder = plan.folder;
        run_phase(&plan.phases[i], plan.cores);
    }
    free(plan.phases);
    return EXIT_SUCCESS;
}
