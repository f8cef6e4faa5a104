#include "analysis/io/paths.h"

#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

/* About 70 MB. Further files count for their directory, and then for the root. */
enum {
    MAX_PATHS = 250000,
    MAX_DIRECTORIES = 10000
};

/* A request costs about as much as moving this many more bytes would: on a local disk's cache it
 * is less, and on a parallel file system far more. */
static const double REQUEST_BYTES = 64 * 1024;
/* Requests up to 100 KiB are small. The next class holds those of exactly 1 MiB, which are not. */
enum {
    SMALL_CLASSES = 4,
    SMALL_FILE_REQUESTS = 26 /* what 100 KiB take through a buffer of 4 KiB, and the end */
};
static const double SMALL_BYTES = 100 * 1024, LARGE_BYTES = 1024 * 1024;

struct path *paths_find(const struct paths *paths, const char *name)
{
    struct path *path;

    HASH_FIND_STR(paths->table, name, path);
    return path;
}

static struct path *insert(struct paths *paths, const char *name)
{
    size_t length = strlen(name);
    struct path *path = arena_alloc(&paths->arena, 1, sizeof(*path) + length + 1);

    if (!path)
        return NULL;
    memcpy(path->name, name, length);
    path->is_one_file = true;
    path->direct.files = 1;
    HASH_ADD_KEYPTR(hh, paths->table, path->name, length, path);
    return HASH_ADDED(path) ? path : NULL;
}

static struct path *find_or_add(struct paths *paths, const char *name)
{
    struct path *path = paths_find(paths, name);

    if (path || HASH_COUNT(paths->table) < MAX_PATHS)
        return path ? path : insert(paths, name);

    struct buffer folded = {0};
    const char *slash = strrchr(name, '/');
    buffer_printf(&folded, "%.*s/*", slash ? (int)(slash - name) : 0, name);
    if ((path = paths_find(paths, buffer_text(&folded))) ||
        (HASH_COUNT(paths->table) >= MAX_PATHS + MAX_DIRECTORIES &&
         (path = paths_find(paths, "/*"))))
        path->direct.files++;
    else
        path = insert(paths, HASH_COUNT(paths->table) < MAX_PATHS + MAX_DIRECTORIES
                                 ? buffer_text(&folded)
                                 : "/*");
    if (path)
        path->is_one_file = false;
    buffer_release(&folded);
    return path;
}

static void charge(struct paths *paths, struct path *path, enum symptom symptom, double time_s,
                   double calls, double bytes)
{
    struct symptom_total *total = &paths->survey->symptoms[symptom];

    path->symptom_s[symptom] += time_s;
    total->time_s += time_s;
    total->calls += calls;
    total->bytes += bytes;
}

/* One direction of one record. */
struct transfer {
    double requests, small, backwards, bytes, time_s;
    double opens;
};

/* Each open moves little, and in few requests. */
static bool is_of_small_file(struct transfer transfer)
{
    return transfer.bytes <= transfer.opens * SMALL_BYTES &&
           transfer.requests <= transfer.opens * SMALL_FILE_REQUESTS;
}

static void judge_transfer(struct paths *paths, struct path *path, struct transfer transfer)
{
    if (transfer.requests < 1)
        return;
    if (is_of_small_file(transfer)) {
        charge(paths, path, SYMPTOM_SMALL_FILES, transfer.time_s, transfer.opens, transfer.bytes);
        return;
    }
    double request_s = transfer.time_s / (transfer.requests + transfer.bytes / REQUEST_BYTES);
    double mean_bytes = transfer.bytes / transfer.requests;

    charge(paths, path, SYMPTOM_SMALL, transfer.small * request_s, transfer.small,
           transfer.small * fmin(mean_bytes, SMALL_BYTES));
    /* Half of all random requests go backwards. For large ones, the order hardly matters. */
    double random = fmin(2 * transfer.backwards, transfer.requests);
    if (mean_bytes < LARGE_BYTES && random >= fmax(transfer.requests / 2, 100))
        charge(paths, path, SYMPTOM_RANDOM, transfer.time_s * random / transfer.requests, random,
               random * mean_bytes);
}

static void add_posix(struct paths *paths, struct path *path, const struct io_file *file,
                      const struct io_tally *tally, double sync_s)
{
    struct io_summary *summary = paths->summary;

    for (int write = 0; write < 2; write++) {
        int first_size = write ? POSIX_SIZE_WRITE_0_100 : POSIX_SIZE_READ_0_100;
        double sequential = io_count(file, POSIX_SEQ_READS + write);
        struct transfer transfer = {
            .requests = write ? tally->writes : tally->reads,
            .bytes = write ? tally->written_bytes : tally->read_bytes,
            .time_s = write ? tally->write_s - sync_s : tally->read_s,
            .opens = tally->opens,
        };
        for (int class = 0; class < IO_SIZE_CLASSES; class ++) {
            summary->sizes[write][class] += io_count(file, first_size + class);
            transfer.small += class < SMALL_CLASSES ? io_count(file, first_size + class) : 0;
        }
        summary->sequential[write] += sequential;
        summary->consecutive[write] += io_count(file, POSIX_CONSEC_READS + write);
        /* The first request after each open follows nothing. */
        if (path->is_one_file && !text_starts_with(path->name, "/dev/"))
            transfer.backwards = fmax(transfer.requests - sequential - tally->opens, 0);
        judge_transfer(paths, path, transfer);
    }
    path->has_posix = true;
    path->extent_bytes = fmax(path->extent_bytes, io_count(file, POSIX_MAX_BYTE_READ) + 1);
}

/* A stream gathers small calls into large requests, unless the program flushes it. */
static void add_stdio(struct paths *paths, struct path *path, const struct io_file *file,
                      const struct io_tally *tally)
{
    double flushes = fmin(io_count(file, STDIO_FLUSHES), tally->writes);
    struct transfer whole = {.requests = fmax(flushes, 1),
                             .bytes = io_tally_bytes(tally),
                             .time_s = tally->read_s + tally->write_s,
                             .opens = tally->opens};

    if (whole.bytes > 0 && is_of_small_file(whole))
        judge_transfer(paths, path, whole);
    else if (tally->written_bytes <= flushes * SMALL_BYTES)
        judge_transfer(
            paths, path,
            (struct transfer){flushes, flushes, 0, tally->written_bytes, tally->write_s, 0});
    path->extent_bytes = fmax(path->extent_bytes, io_count(file, STDIO_MAX_BYTE_READ) + 1);
}

/* Darshan counts a sync's time as writing. With a sync for every few writes, it is most of that. */
static double sync_time_s(const struct io_file *file, const struct io_tally *tally)
{
    if (file->has_own)
        return fmin(tally->sync_s, tally->write_s);
    return tally->syncs >= 100 && tally->writes <= 4 * tally->syncs &&
                   tally->written_bytes < tally->syncs * LARGE_BYTES
               ? 0.9 * tally->write_s
               : 0;
}

int paths_add(struct paths *paths, const struct io_file *file, const struct io_tally *tally,
              double weight)
{
    struct path *path = find_or_add(paths, file->path);

    if (!path)
        return -1;
    path->shared |=
        file->process.rank == IO_ALL_RANKS || (path->has_rank && path->rank != file->process.rank);
    path->rank = file->process.rank;
    path->has_rank = true;
    if (file->module == IO_MPIIO) {
        if (!path->mpiio && !(path->mpiio = arena_alloc(&paths->arena, 1, sizeof(*path->mpiio))))
            return -1;
        io_tally_add(path->mpiio, tally);
        path->mpiio->files = 1;
        path->collective_calls +=
            io_count(file, MPIIO_COLL_READS) + io_count(file, MPIIO_COLL_WRITES) +
            io_count(file, MPIIO_SPLIT_READS) + io_count(file, MPIIO_SPLIT_WRITES);
        return 0;
    }

    struct io_tally waited = *tally;
    waited.read_s *= weight;
    waited.write_s *= weight;
    waited.meta_s *= weight;
    waited.sync_s *= weight;
    path->waited_read_s += waited.read_s;
    path->waited_write_s += waited.write_s;
    paths->survey->waited_s += io_tally_time_s(&waited);

    double sync_s = sync_time_s(file, &waited);
    if (file->has_own && file->own_counters[SONDE_FOLDED_FILES] > 0) {
        path->direct.files += (double)file->own_counters[SONDE_FOLDED_FILES] - path->is_one_file;
        path->is_one_file = false;
    }
    io_tally_add(&path->direct, tally);
    charge(paths, path, SYMPTOM_METADATA, waited.meta_s, tally->meta_calls, 0);
    charge(paths, path, SYMPTOM_SYNC, sync_s, tally->syncs,
           tally->syncs > 0 ? tally->written_bytes : 0);
    if (file->module == IO_POSIX)
        add_posix(paths, path, file, &waited, sync_s);
    else
        add_stdio(paths, path, file, &waited);
    return 0;
}

const struct io_tally *path_tally(const struct path *path)
{
    return path->mpiio && !path->has_posix ? path->mpiio : &path->direct;
}

static void judge_path(struct paths *paths, struct path *path)
{
    const struct io_tally *tally = path_tally(path), *mpiio = path->mpiio;
    double new_bytes = fmax(path->extent_bytes, tally->written_bytes);

    if (!path->is_one_file || path->name[0] == '<' || text_starts_with(path->name, "/dev/"))
        return;
    if (tally == &path->direct && path->extent_bytes > 1 && tally->read_bytes >= 3 * new_bytes)
        charge(paths, path, SYMPTOM_REREAD,
               path->waited_read_s * (1 - new_bytes / tally->read_bytes), tally->reads,
               tally->read_bytes - new_bytes);
    /* Files of single ranks spread over the targets by themselves. */
    double data_s = path->waited_read_s + path->waited_write_s;
    if (path->stripes == 1 && path->shared && io_tally_bytes(tally) >= 1e9)
        charge(paths, path, SYMPTOM_NARROW, 0.9 * data_s, 1, io_tally_bytes(tally));
    if (mpiio && path->shared && path->collective_calls == 0 &&
        io_tally_bytes(mpiio) < (mpiio->reads + mpiio->writes) * LARGE_BYTES)
        charge(paths, path, SYMPTOM_INDEPENDENT, 0.75 * data_s, mpiio->reads + mpiio->writes,
               io_tally_bytes(mpiio));
}

void paths_finish(struct paths *paths, struct arena *arena)
{
    struct symptom_total *totals = paths->survey->symptoms;

    for (struct path *path = paths->table; path; path = path->hh.next)
        judge_path(paths, path);
    for (const struct path *path = paths->table; path; path = path->hh.next)
        for (enum symptom symptom = 0; symptom < SYMPTOM_COUNT; symptom++)
            if (path->symptom_s[symptom] > totals[symptom].time_s * 2 / 3)
                totals[symptom].sole_path = arena_text(arena, path->name);
}

void paths_release(struct paths *paths)
{
    HASH_CLEAR(hh, paths->table);
    arena_release(&paths->arena);
}
