#include "analysis/io/workers.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/hash.h"

/* Processes outside MPI past this number are left out of the fastest and the slowest. */
enum {
    MAX_PROCESSES = 100000
};

struct worker {
    int64_t key;          /* the rank or, below zero, the process */
    struct io_worker all; /* with what sets it apart in shared files */
    double own_s;         /* in its own records, without MPI-IO */
    double own_mpiio_s;   /* likewise, without POSIX */
    UT_hash_handle hh;
};

static struct worker *find_or_add(struct workers *workers, struct io_process process)
{
    int64_t key = process.rank >= 0 ? process.rank : -1 - (int64_t)process.pid;
    struct worker *worker;

    HASH_FIND(hh, workers->table, &key, sizeof(key), worker);
    if (worker || !(worker = arena_alloc(&workers->arena, 1, sizeof(*worker))))
        return worker;
    worker->key = key;
    worker->all.process = process;
    worker->all.process.node = arena_text(&workers->arena, process.node);
    HASH_ADD(hh, workers->table, key, sizeof(key), worker);
    return HASH_ADDED(worker) ? worker : NULL;
}

static const int first_counter[] = {[IO_POSIX] = POSIX_FASTEST_RANK,
                                    [IO_MPIIO] = MPIIO_FASTEST_RANK,
                                    [IO_STDIO] = STDIO_FASTEST_RANK};
static const int first_timer[] = {[IO_POSIX] = POSIX_F_FASTEST_RANK_TIME,
                                  [IO_MPIIO] = MPIIO_F_FASTEST_RANK_TIME,
                                  [IO_STDIO] = STDIO_F_FASTEST_RANK_TIME};

static double slowest_time_s(const struct workers *workers, const struct io_file *file,
                             const struct io_tally *tally)
{
    return fmax(io_seconds(file, first_timer[file->module] + 1),
                io_tally_time_s(tally) / fmax((double)workers->ranks, 1));
}

/* A merged record only tells its fastest and slowest rank apart. The others share the rest. */
static int add_shared(struct workers *workers, const struct io_file *file,
                      const struct io_tally *tally)
{
    int counter = first_counter[file->module], timer = first_timer[file->module];
    double ranks = fmax((double)workers->ranks, 1), others = fmax(ranks - 2, 1);
    double slowest_s = slowest_time_s(workers, file, tally);

    workers->shared_s += file->module == IO_MPIIO ? 0 : slowest_s;
    workers->shared_mpiio_s += file->module == IO_POSIX ? 0 : slowest_s;
    if (file->module == IO_MPIIO)
        return 0;

    double even_s =
        fmax(io_tally_time_s(tally) - io_seconds(file, timer) - io_seconds(file, timer + 1), 0) /
        others;
    double even_bytes =
        fmax(io_tally_bytes(tally) - io_count(file, counter + 1) - io_count(file, counter + 3), 0) /
        others;
    workers->even_s += even_s;
    workers->even_bytes += even_bytes;
    for (int slowest = ranks < 2; slowest < 2; slowest++) {
        int64_t rank = file->counters[counter + 2 * slowest];
        if (rank < 0 || rank >= workers->ranks)
            continue;
        struct worker *worker = find_or_add(workers, (struct io_process){.rank = (int32_t)rank});
        if (!worker)
            return -1;
        worker->all.time_s += io_seconds(file, timer + slowest) - even_s;
        worker->all.bytes += io_count(file, counter + 2 * slowest + 1) - even_bytes;
    }
    return 0;
}

int workers_add(struct workers *workers, const struct io_file *file, const struct io_tally *tally)
{
    if (file->process.rank == IO_ALL_RANKS)
        return add_shared(workers, file, tally);
    /* An MPI job's launcher and scripts are none of its ranks. */
    if (file->process.rank < 0 &&
        (workers->ranks > 0 || HASH_COUNT(workers->table) >= MAX_PROCESSES))
        return 0;

    struct worker *worker = find_or_add(workers, file->process);
    if (!worker)
        return -1;
    if (file->module != IO_POSIX)
        worker->own_mpiio_s += io_tally_time_s(tally);
    if (file->module != IO_MPIIO) {
        worker->own_s += io_tally_time_s(tally);
        worker->all.time_s += io_tally_time_s(tally);
        worker->all.bytes += io_tally_bytes(tally);
    }
    return 0;
}

static double closeness(const struct workers *workers, const struct worker *worker)
{
    return workers->longest_own_s > 0 ? pow(worker->own_s / workers->longest_own_s, 4) : 0;
}

double workers_weight(const struct workers *workers, const struct io_file *file,
                      const struct io_tally *tally)
{
    int64_t key = file->process.rank;
    const struct worker *worker;

    if (workers->ranks == 0)
        return 1;
    if (key == IO_ALL_RANKS)
        return io_tally_time_s(tally) > 0
                   ? slowest_time_s(workers, file, tally) / io_tally_time_s(tally)
                   : 0;
    HASH_FIND(hh, workers->table, &key, sizeof(key), worker);
    return worker && workers->weighted_own_s > 0
               ? closeness(workers, worker) * workers->longest_own_s / workers->weighted_own_s
               : 0;
}

/* The first rank that has no entry, and so did only its even share. */
static struct io_worker unlisted_rank(const struct workers *workers)
{
    const struct worker *worker;

    for (int64_t key = 0;; key++) {
        HASH_FIND(hh, workers->table, &key, sizeof(key), worker);
        if (!worker)
            return (struct io_worker){{.rank = (int32_t)key}, 0, 0};
    }
}

static void consider(struct io_summary *summary, struct io_survey *survey, struct io_worker worker,
                     bool first)
{
    if (first || worker.time_s < summary->fastest.time_s)
        summary->fastest = worker;
    if (first || worker.time_s > summary->slowest.time_s)
        summary->slowest = worker;
    if (first || worker.bytes > survey->heaviest.bytes)
        survey->heaviest = worker;
}

void workers_finish(struct workers *workers, struct diagnosis *diagnosis, struct io_survey *survey)
{
    struct io_summary *summary = &diagnosis->io;
    struct io_worker *named[] = {&summary->fastest, &summary->slowest, &survey->heaviest};
    double own_s = 0, own_mpiio_s = 0, sum_s = 0, sum_bytes = 0;

    for (const struct worker *worker = workers->table; worker; worker = worker->hh.next) {
        consider(summary, survey, worker->all, worker == workers->table);
        own_s = fmax(own_s, worker->own_s);
        own_mpiio_s = fmax(own_mpiio_s, worker->own_mpiio_s);
        sum_s += worker->all.time_s;
        sum_bytes += worker->all.bytes;
    }
    workers->longest_own_s = own_s;
    for (const struct worker *worker = workers->table; worker; worker = worker->hh.next)
        workers->weighted_own_s += closeness(workers, worker) * worker->own_s;
    if ((int64_t)HASH_COUNT(workers->table) < workers->ranks)
        consider(summary, survey, unlisted_rank(workers), !workers->table);
    for (size_t i = 0; i < ARRAY_LENGTH(named); i++) {
        named[i]->process.node = arena_text(&diagnosis->arena, named[i]->process.node);
        named[i]->time_s = fmax(named[i]->time_s + workers->even_s, 0);
        named[i]->bytes = fmax(named[i]->bytes + workers->even_bytes, 0);
    }
    summary->workers = fmax((double)workers->ranks, HASH_COUNT(workers->table));
    survey->mean_time_s = sum_s / summary->workers + workers->even_s;
    survey->mean_bytes = sum_bytes / summary->workers + workers->even_bytes;
    /* Ranks wait for each other, so each shared file takes as long as its slowest. Processes
     * outside MPI may run in any order, which only their series can tell. */
    survey->slowest_path_s = own_s + workers->shared_s;
    summary->wall_s = workers->ranks > 0 || summary->workers <= 1
                          ? fmax(survey->slowest_path_s, own_mpiio_s + workers->shared_mpiio_s)
                          : NAN;
}

void workers_release(struct workers *workers)
{
    HASH_CLEAR(hh, workers->table);
    arena_release(&workers->arena);
}
