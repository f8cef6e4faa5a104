#include "formats/darshan/gather.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "formats/darshan/ranks.h"
#include "formats/darshan/sharing.h"

enum {
    HEAT_BINS = 200,
    MAX_HELD_SEGMENTS = 1 << 20, /* 40 MB; past that, a file and rank get several records */
};

static const double first_bin_s = 0.1;

struct path {
    uint64_t id;
    int64_t rank; /* of its only process, or -1; IO_NO_RANK until one is known */
    struct buffer components, targets;
    UT_hash_handle hh;
};

struct lane_key {
    uint64_t id, module;
    int64_t rank;
};

/* What becomes one record of a trace or of the heat map. */
struct lane {
    struct lane_key key;
    const char *node;
    struct buffer items[2]; /* segments or bins, by IO_READ and IO_WRITE */
    UT_hash_handle hh;
};

struct gathering {
    const struct job *job;
    struct darshan_builder *builder;
    struct darshan_ranks ranks;
    struct darshan_sharing sharing;
    struct path *paths;
    struct lane *lanes;
    bool *mount_is_used;
    size_t held_segments;
    int64_t untraced_calls; /* of POSIX */
    double bin_s;
    size_t bin_count;
    struct arena arena;
};

static struct path *find_path(struct gathering *gathering, const char *name)
{
    const struct job_io *io = &gathering->job->io;
    uint64_t id = darshan_record_id(name);
    struct path *path;

    HASH_FIND(hh, gathering->paths, &id, sizeof(id), path);
    if (path || !(path = arena_alloc(&gathering->arena, 1, sizeof(*path))))
        return path;
    *path = (struct path){.id = id, .rank = IO_NO_RANK};
    HASH_ADD(hh, gathering->paths, id, sizeof(id), path);
    darshan_builder_name(gathering->builder, id, name);
    const struct io_mount *mount = io_mount_of(io, name);
    if (mount)
        gathering->mount_is_used[mount - io->mounts] = true;
    return HASH_ADDED(path) ? path : NULL;
}

static struct lane *find_lane(struct gathering *gathering, enum darshan_module module,
                              const char *name, const struct io_process *process,
                              struct error *error)
{
    const struct path *path = find_path(gathering, name);
    struct lane_key key = {.id = path ? path->id : 0, .module = module};
    struct lane *lane;

    if (darshan_ranks_find(&gathering->ranks, process, &key.rank, error) < 0)
        return NULL;
    HASH_FIND(hh, gathering->lanes, &key, sizeof(key), lane);
    if (!lane && (lane = arena_alloc(&gathering->arena, 1, sizeof(*lane)))) {
        lane->key = key;
        lane->node = arena_text(&gathering->arena, process->node ? process->node : "");
        HASH_ADD(hh, gathering->lanes, key, sizeof(key), lane);
    }
    if (path && lane && HASH_ADDED(lane))
        return lane;
    error_format(error, "out of memory");
    return NULL;
}

static int gather_file_cb(void *context, const struct io_file *file, struct error *error)
{
    struct gathering *gathering = context;
    struct io_counts counts = io_counts_of(file->counters, file->timers);
    struct path *path = find_path(gathering, file->path);
    int64_t rank;

    if (!path)
        return error_no_memory(error);
    if (darshan_ranks_find(&gathering->ranks, &file->process, &rank, error) < 0)
        return -1;
    path->rank = path->rank == IO_NO_RANK || path->rank == rank ? rank : IO_ALL_RANKS;
    if (file->module == IO_POSIX)
        gathering->untraced_calls += file->counters[POSIX_READS] + file->counters[POSIX_WRITES];
    return darshan_sharing_add(&gathering->sharing, file->module, path->id, rank, &counts, error);
}

static int earliest_first_cb(const void *left, const void *right)
{
    const struct darshan_segment *a = left, *b = right;

    if (a->start_s != b->start_s)
        return a->start_s > b->start_s ? 1 : -1;
    return (a->thread > b->thread) - (a->thread < b->thread);
}

static void write_trace(struct darshan_builder *builder, struct lane *lane)
{
    enum darshan_module module = (enum darshan_module)lane->key.module;
    struct darshan_record record = {.id = lane->key.id, .rank = lane->key.rank};
    struct buffer *order[] = {&lane->items[IO_WRITE], &lane->items[IO_READ]};

    record.trace.write_count = (int64_t)(order[0]->length / sizeof(struct darshan_segment));
    record.trace.read_count = (int64_t)(order[1]->length / sizeof(struct darshan_segment));
    if (!record.trace.write_count && !record.trace.read_count)
        return;
    snprintf(record.trace.host, DARSHAN_HOST_BYTES, "%s", lane->node);
    darshan_builder_record(builder, module, &record);
    for (size_t i = 0; i < ARRAY_LENGTH(order); i++) {
        struct darshan_segment *segments = (void *)order[i]->data;
        size_t count = order[i]->length / sizeof(*segments);
        if (count)
            qsort(segments, count, sizeof(*segments), earliest_first_cb);
        for (size_t j = 0; j < count; j++)
            darshan_builder_segment(builder, module, &segments[j]);
        buffer_release(order[i]);
    }
}

static void write_traces(struct gathering *gathering)
{
    for (struct lane *lane = gathering->lanes; lane; lane = lane->hh.next)
        if (lane->key.module != DARSHAN_HEATMAP)
            write_trace(gathering->builder, lane);
    gathering->held_segments = 0;
}

static int gather_operation_cb(void *context, const struct io_operation *operation,
                               struct error *error)
{
    struct gathering *gathering = context;
    /* The thread is not written, so its place serves to keep calls of one time in their order. */
    struct darshan_segment segment = {operation->offset, operation->bytes, operation->start_s,
                                      operation->end_s, (int64_t)gathering->held_segments};
    bool is_posix = operation->module == IO_POSIX;

    if (operation->module == IO_STDIO ||
        (operation->call != IO_READ && operation->call != IO_WRITE))
        return 0;
    struct lane *lane = find_lane(gathering, is_posix ? DARSHAN_DXT_POSIX : DARSHAN_DXT_MPIIO,
                                  operation->path, &operation->process, error);
    if (!lane)
        return -1;
    buffer_append(&lane->items[operation->call], &segment, sizeof(segment));
    if (lane->items[operation->call].failed)
        return error_no_memory(error);
    gathering->untraced_calls -= is_posix;
    if (++gathering->held_segments == MAX_HELD_SEGMENTS)
        write_traces(gathering);
    return 0;
}

/* Shares whole bytes among the bins that a span overlaps, and loses none. */
static void spread_bytes(const struct gathering *gathering, int64_t *bins, double start_s,
                         double width_s, int64_t bytes)
{
    size_t last = gathering->bin_count - 1;
    size_t bin = (size_t)fmin(fmax(start_s / gathering->bin_s + 1e-9, 0), (double)last);

    for (int64_t given = 0, due; given < bytes; given = due, bin++) {
        double share = ((double)(bin + 1) * gathering->bin_s - start_s) / width_s;
        due = bin < last && share < 1 - 1e-9 ? (int64_t)(share * (double)bytes) : bytes;
        bins[bin] = io_sum(bins[bin], due - given);
    }
}

static int gather_heat_cb(void *context, const struct io_heat *heat, struct error *error)
{
    struct gathering *gathering = context;
    const int64_t *bytes[] = {[IO_READ] = heat->read_bytes, [IO_WRITE] = heat->written_bytes};
    struct lane *lane = find_lane(gathering, DARSHAN_HEATMAP, darshan_heat_names[heat->module],
                                  &heat->process, error);

    if (!lane)
        return -1;
    for (size_t call = IO_READ; call <= IO_WRITE; call++) {
        struct buffer *bins = &lane->items[call];
        if (!bins->length)
            buffer_repeat(bins, '\0', gathering->bin_count * sizeof(int64_t));
        if (bins->failed)
            return error_no_memory(error);
        for (size_t i = 0; i < heat->bin_count; i++)
            spread_bytes(gathering, (void *)bins->data, heat->start_s + (double)i * heat->bin_s,
                         heat->bin_s, bytes[call][i]);
    }
    return 0;
}

static int gather_stripes_cb(void *context, const struct io_stripes *stripes, struct error *error)
{
    struct path *path = find_path(context, stripes->path);
    struct darshan_component added = {
        .stripe_bytes = stripes->stripe_bytes,
        .stripe_count = (int64_t)stripes->target_count,
        .pattern = -1,
        .flags = -1,
        .first_byte = stripes->first_byte,
        .end_byte = stripes->end_byte,
        .mirror = -1,
    };

    if (!path)
        return error_no_memory(error);
    const struct darshan_component *known = (void *)path->components.data;
    for (size_t i = 0; i < path->components.length / sizeof(added); i++)
        if (known[i].first_byte == added.first_byte)
            return 0;
    buffer_append(&path->components, &added, sizeof(added));
    if (stripes->target_count)
        buffer_append(&path->targets, stripes->targets, stripes->target_count * sizeof(int64_t));
    return path->components.failed || path->targets.failed ? error_no_memory(error) : 0;
}

static void write_heat_and_stripes(const struct gathering *gathering)
{
    for (const struct lane *lane = gathering->lanes; lane; lane = lane->hh.next) {
        struct darshan_record record = {
            .id = lane->key.id,
            .rank = lane->key.rank,
            .heat = {gathering->bin_s, gathering->bin_count, (void *)lane->items[IO_WRITE].data,
                     (void *)lane->items[IO_READ].data},
        };
        if (lane->key.module == DARSHAN_HEATMAP)
            darshan_builder_record(gathering->builder, DARSHAN_HEATMAP, &record);
    }
    for (const struct path *path = gathering->paths; path; path = path->hh.next) {
        struct darshan_record record = {
            .id = path->id,
            .rank = MAX(path->rank, IO_ALL_RANKS),
            .stripes = {path->components.length / sizeof(struct darshan_component),
                        path->targets.length / sizeof(int64_t), (void *)path->components.data,
                        (void *)path->targets.data},
        };
        if (path->components.length)
            darshan_builder_record(gathering->builder, DARSHAN_LUSTRE, &record);
    }
}

/* A log has room for only a few mounts. */
static int list_mounts(const struct gathering *gathering, struct darshan_log *head)
{
    const struct job_io *io = &gathering->job->io;

    for (size_t i = 0; i < io->mount_count; i++) {
        if (!gathering->mount_is_used[i])
            continue;
        struct io_mount *mount = ARRAY_APPEND(head->mounts, head->mount_count);
        if (!mount)
            return -1;
        *mount = io->mounts[i];
        mount->type = mount->type ? mount->type : "UNKNOWN";
    }
    return 0;
}

static void write_all(struct gathering *gathering, bool reduce)
{
    const struct job_io *io = &gathering->job->io;
    const struct darshan_ranks *ranks = &gathering->ranks;
    int64_t sharers = ranks->mpi_count ? ranks->mpi_count : ranks->count > 1 ? ranks->count : 0;

    darshan_sharing_write(&gathering->sharing, reduce ? sharers : 0, gathering->builder);
    write_traces(gathering);
    write_heat_and_stripes(gathering);
    if (io->truncated)
        darshan_builder_partial(gathering->builder, io->traced && gathering->untraced_calls > 0
                                                        ? DARSHAN_DXT_POSIX
                                                        : DARSHAN_POSIX);
}

static void release(struct gathering *gathering)
{
    for (struct lane *lane = gathering->lanes; lane; lane = lane->hh.next) {
        buffer_release(&lane->items[IO_READ]);
        buffer_release(&lane->items[IO_WRITE]);
    }
    for (struct path *path = gathering->paths; path; path = path->hh.next) {
        buffer_release(&path->components);
        buffer_release(&path->targets);
    }
    HASH_CLEAR(hh, gathering->lanes);
    HASH_CLEAR(hh, gathering->paths);
    darshan_ranks_release(&gathering->ranks);
    darshan_sharing_release(&gathering->sharing);
    arena_release(&gathering->arena);
}

int darshan_gather(const struct job *job, bool reduce, struct darshan_builder *builder,
                   struct darshan_log *head, struct error *error)
{
    struct gathering gathering = {.job = job, .builder = builder, .bin_s = first_bin_s};
    struct io_visitor visitor = {gather_file_cb, gather_operation_cb, gather_heat_cb,
                                 gather_stripes_cb, &gathering};
    double duration_s = fmax(job->duration_s, first_bin_s);

    while (duration_s > gathering.bin_s * HEAT_BINS)
        gathering.bin_s *= 2;
    gathering.bin_count = (size_t)ceil(duration_s / gathering.bin_s);
    gathering.mount_is_used = arena_alloc(&gathering.arena, job->io.mount_count + 1, sizeof(bool));
    int status = gathering.mount_is_used ? darshan_ranks_assign(&gathering.ranks, job, error)
                                         : error_no_memory(error);
    if (status == 0 && (status = io_visit(job, &visitor, error)) == 0) {
        write_all(&gathering, reduce);
        head->job.ranks = MAX(gathering.ranks.count, 1);
        if (list_mounts(&gathering, head) < 0 || gathering.arena.failed)
            status = error_no_memory(error);
    }
    release(&gathering);
    return status;
}
