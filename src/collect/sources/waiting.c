/* The job's threads, and the cores that stand idle while some of them wait for I/O. */
#include <math.h>

#include "collect/source.h"

struct waiting {
    int64_t last_cpu_ns;
    double waited_s, owed_s, threads;
};

static const char *waiting_open(void *state, struct survey *survey)
{
    struct waiting *waiting = state;

    waiting->threads = NAN;
    return survey_why_no_cores(survey);
}

static void waiting_read(void *state, struct survey *survey, double *values)
{
    struct waiting *waiting = state;
    const struct tree *tree = &survey->tree;
    double cores = survey->cores.usable, room_s = cores * survey->interval_s;
    double busy_s = (double)(survey->job_cpu_ns - waiting->last_cpu_ns) / 1e9;
    double stalled = fmin((double)tree->io_threads, fmax(cores - (double)tree->running_threads, 0));

    /* One instant stands for the whole interval. What the interval's idle time cannot hold goes to
     * the next, or a thread that computes and waits by turns would seem to wait too little. */
    double due_s = stalled * survey->interval_s + waiting->owed_s;
    double paid_s = fmin(due_s, fmax(room_s - busy_s, 0));
    waiting->owed_s = fmin(due_s - paid_s, 2 * room_s);
    waiting->waited_s += paid_s;
    waiting->last_cpu_ns = survey->job_cpu_ns;

    /* The last sample comes after the job's end, yet stands for time in which it ran. */
    if (tree->live_threads > 0)
        waiting->threads = (double)tree->live_threads;
    values[0] = waiting->waited_s;
    values[1] = waiting->threads;
}

const struct source waiting_source = {
    .name = "Thread states",
    .remedy = "Mount a proc file system for this PID namespace on /proc.",
    .channels = {{METRIC_CPU_IOWAIT, SERIES_JOB, SERIES_COUNTER, 1e-4, .core_seconds = true},
                 {METRIC_THREADS, SERIES_JOB, SERIES_TRAILING, .quantum = 1}},
    .channel_count = 2,
    .state_bytes = sizeof(struct waiting),
    .open = waiting_open,
    .read = waiting_read,
};
