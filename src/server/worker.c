#include "server/worker.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"
#include "centre/expiry.h"
#include "centre/tasks.h"

enum {
    TICK_US = 100000,
    /* After this long at one kind of task, the others get their turn. */
    TURN_S = 20,
    PAUSE_AFTER_FAILURE_S = 5,
};

static const double task_intervals_s[TASK_KIND_COUNT] = {
    [TASK_JOB] = 0.3, [TASK_RUNNING] = 60, [TASK_LOADS] = 300, [TASK_SERIES] = 60};

struct worker {
    struct centre *centre;
    struct counters *counters;
    double keep_s, turn_ends_s, last_complaint_s;
    pthread_t thread;
    atomic_bool is_stopping;
};

static double now_s(void)
{
    return (double)clock_monotonic_ns() / 1e9;
}

static bool goes_on_cb(void *context, size_t done, size_t all)
{
    const struct worker *worker = context;

    (void)done, (void)all;
    return !worker->is_stopping && now_s() < worker->turn_ends_s;
}

static void complain_cb(void *context, const struct error *error)
{
    const struct worker *worker = context;

    worker->counters->store_failures++;
    error_print(error);
}

/* Gives the time until the next turn. */
static double take_turn(struct worker *worker, size_t kind)
{
    const struct task_run run = {goes_on_cb, complain_cb, worker};
    double start_s = now_s();
    struct error error;

    worker->turn_ends_s = start_s + TURN_S;
    double unix_s = centre_now_s();
    int status = tasks_run(worker->centre, kind < TASK_KIND_COUNT ? (enum task_kind)kind : TASK_JOB,
                           &run, &error);
    if (status == 0 && kind == TASK_KIND_COUNT)
        status = expiry_run(worker->centre, unix_s - worker->keep_s, unix_s, &error);
    if (status < 0) {
        if (worker->last_complaint_s == 0 || now_s() - worker->last_complaint_s >= 60) {
            worker->last_complaint_s = now_s();
            complain_cb(worker, &error);
        }
        return PAUSE_AFTER_FAILURE_S;
    }
    if (kind == TASK_KIND_COUNT)
        return fmin(fmax(worker->keep_s / 10, 1), 600);
    /* A small site's lists are kept fresh, at no more than a hundredth of a core for each kind. */
    double spent_s = now_s() - start_s;
    return spent_s >= TURN_S ? 0 : fmin(task_intervals_s[kind], fmax(2, 100 * spent_s));
}

static void *worker_main(void *context)
{
    struct worker *worker = context;
    double due_s[TASK_KIND_COUNT + 1] = {0}; /* the last is of expiry */

    while (!worker->is_stopping) {
        for (size_t kind = 0; kind < ARRAY_LENGTH(due_s) && !worker->is_stopping; kind++) {
            if (now_s() >= due_s[kind]) {
                double pause_s = take_turn(worker, kind);
                due_s[kind] = now_s() + pause_s;
            }
        }
        usleep(TICK_US);
    }
    return NULL;
}

struct worker *worker_start(const struct service_options *options, struct counters *counters,
                            struct error *error)
{
    struct worker *worker = calloc(1, sizeof(*worker));

    if (!worker) {
        (void)error_no_memory(error);
        return NULL;
    }
    worker->counters = counters;
    worker->keep_s = options->keep_s;
    if ((worker->centre = centre_open(options->db, DB_CREATE, options->rules, error))) {
        int code = pthread_create(&worker->thread, NULL, worker_main, worker);
        if (code == 0)
            return worker;
        error_format(error, "cannot start a thread: %s", strerror(code));
    }
    centre_close(worker->centre);
    free(worker);
    return NULL;
}

void worker_stop(struct worker *worker)
{
    if (!worker)
        return;
    worker->is_stopping = true;
    pthread_join(worker->thread, NULL);
    centre_close(worker->centre);
    free(worker);
}
