/* The commands of a script that give a job MPI calls and file records. */
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "fuzz/fuzz.h"
#include "fuzz/job_script.h"

enum {
    MOST_THREADS = 80, /* more than share a tile of the timeline */
    BLOCK_EVENTS = 50,
    BINS = 4,
};

static const int64_t latest_ns = (INT64_C(1) << 60) - 1;

struct strand {
    struct trace_event *events;
    size_t count;
    int64_t now_ns;
};

struct row {
    char letter; /* of its command */
    union {
        struct mpi_calls calls;
        struct mpi_pair pair;
        struct mpi_sizes sizes;
        struct mpi_heat heat;
        struct mpi_pending pending;
        struct io_file file;
        struct io_operation operation;
        struct io_heat io_heat;
        struct io_stripes stripes;
    };
};

struct calls {
    struct strand strands[MOST_THREADS];
    size_t strand; /* that takes the next events */
    char payload[TRACE_PAYLOAD_BYTES];
    struct row *rows;
    size_t row_count;
    struct io_file file; /* as far as it is filled in */
};

#define GIVE(visitor, what, row) \
    ((visitor)->what ? (visitor)->what((visitor)->context, row, error) : 0)

static int visit_profile(void *source, const struct mpi_visitor *visitor, struct error *error)
{
    const struct calls *calls = source;

    for (size_t i = 0; i < calls->row_count; i++) {
        const struct row *row = &calls->rows[i];
        require((row->letter == 'c'   ? GIVE(visitor, calls, &row->calls)
                 : row->letter == 'p' ? GIVE(visitor, pair, &row->pair)
                 : row->letter == 'z' ? GIVE(visitor, sizes, &row->sizes)
                 : row->letter == 'h' ? GIVE(visitor, heat, &row->heat)
                 : row->letter == 'b' ? GIVE(visitor, pending, &row->pending)
                                      : 0) == 0);
    }
    return 0;
}

static int visit_files(void *source, const struct io_visitor *visitor, struct error *error)
{
    const struct calls *calls = source;

    for (size_t i = 0; i < calls->row_count; i++) {
        const struct row *row = &calls->rows[i];
        require((row->letter == 'f'   ? GIVE(visitor, file, &row->file)
                 : row->letter == 'o' ? GIVE(visitor, operation, &row->operation)
                 : row->letter == 'i' ? GIVE(visitor, heat, &row->io_heat)
                 : row->letter == 'l' ? GIVE(visitor, stripes, &row->stripes)
                                      : 0) == 0);
    }
    return 0;
}

static int read_block(void *source, const struct trace_thread *thread, size_t index,
                      struct trace_block *block, struct error *error)
{
    const struct calls *calls = source;
    const struct strand *strand = &calls->strands[thread->source_key];

    (void)error;
    block->count = MIN(strand->count - index * BLOCK_EVENTS, BLOCK_EVENTS);
    memcpy(block->events, strand->events + index * BLOCK_EVENTS,
           block->count * sizeof(*block->events));
    block->payload_count = 1;
    memcpy(block->payloads[0], calls->payload, sizeof(calls->payload));
    return 0;
}

static void destroy_calls(void *source)
{
    struct calls *calls = source;

    for (size_t i = 0; i < MOST_THREADS; i++)
        free(calls->strands[i].events);
    free(calls->rows);
    free(calls);
}

static void append_region(struct job_mpi *mpi, const char *name, const char *format)
{
    /* Readers shorten longer names. */
    enum mpi_role role = strlen(name) <= 1024 ? mpi_role_of(name) : ROLE_STATE;

    *ARRAY_APPEND(mpi->regions, mpi->region_count) =
        (struct mpi_region){name, role, format, format};
}

void script_start_calls(struct script *script)
{
    struct job *job = script->job;

    script->calls = calloc(1, sizeof(*script->calls));
    require(script->calls && job_adopt(job, script->calls, destroy_calls) == 0);
    job->mpi.source = job->io.source = script->calls;
    job->mpi.read_block = read_block;
    append_region(&job->mpi, "step", NULL);
}

static int64_t take_time_ns(struct script *script)
{
    int64_t time_ns = script_count(script);

    return MIN(time_ns, latest_ns);
}

static void add_region(struct script *script)
{
    const char *name = script_text(script), *format = script_text(script);

    append_region(&script->job->mpi, name, *format ? format : NULL);
}

static void add_site(struct script *script)
{
    struct job_mpi *mpi = &script->job->mpi;
    unsigned line = script_byte(script);
    const char *text = script_text(script);

    *ARRAY_APPEND(mpi->sites, mpi->site_count) = (struct mpi_site){
        text, line, line & 1 ? text : NULL, line & 2 ? text : NULL, (int32_t)line - 3};
}

/* The next rank, or the first of a new launch, or a process outside MPI; on the latest node. */
static void add_process(struct script *script)
{
    struct job *job = script->job;
    struct job_mpi *mpi = &job->mpi;
    unsigned flags = script_byte(script);
    struct mpi_process last = {.rank = -1};

    if (mpi->process_count == MOST_THREADS / 2)
        return;
    if (mpi->process_count)
        last = mpi->processes[mpi->process_count - 1];
    bool outside = flags & 1 || last.world == MPI_NONE, launches = flags & 2;
    struct mpi_process process = {
        .world = outside ? MPI_NONE : last.world + launches,
        .rank = outside    ? MPI_NONE
                : launches ? 0
                           : last.rank + 1,
        .pid = (int32_t)mpi->process_count + 1,
        .node = job->node_count && !(flags & 4) ? job->nodes[job->node_count - 1] : NULL,
        .start_ns = flags & 8 ? take_time_ns(script) : MPI_NO_TIME,
        .finalized = flags & 16,
    };
    process.end_ns = flags & 8 ? take_time_ns(script) : MPI_NO_TIME;
    for (int32_t number = 0; number < (int32_t)(flags >> 6) % 3; number++) {
        struct trace_thread thread = {(int32_t)mpi->process_count, number, .lost_calls = flags & 32,
                                      .source_key = mpi->thread_count};
        *ARRAY_APPEND(mpi->threads, mpi->thread_count) = thread;
    }
    *ARRAY_APPEND(mpi->processes, mpi->process_count) = process;
}

static void add_communicator(struct script *script)
{
    struct job_mpi *mpi = &script->job->mpi;
    size_t count = (size_t)script_index(script, 1, 17);
    int32_t *members = arena_alloc(&script->job->arena, count, sizeof(*members));

    for (size_t i = 0; i < count; i++)
        members[i] = script_index(script, MPI_NONE, mpi->process_count);
    *ARRAY_APPEND(mpi->communicators, mpi->communicator_count) =
        (struct mpi_communicator){members, count, (size_t)script_index(script, 0, count)};
}

static void choose_thread(struct script *script)
{
    script->calls->strand = (size_t)script_index(script, 0, MAX(script->job->mpi.thread_count, 1));
}

static void append_event(struct script *script, struct trace_event event)
{
    struct strand *strand = &script->calls->strands[script->calls->strand];

    if (!script->job->mpi.thread_count)
        return;
    struct trace_thread *thread = &script->job->mpi.threads[script->calls->strand];
    *ARRAY_APPEND(strand->events, strand->count) = event;
    thread->block_count = howmany(strand->count, BLOCK_EVENTS);
    thread->event_count++;
}

static int64_t pass_time_ns(struct script *script)
{
    int64_t *now_ns = &script->calls->strands[script->calls->strand].now_ns;

    *now_ns += take_time_ns(script);
    return *now_ns = MIN(*now_ns, latest_ns);
}

static void add_event(struct script *script)
{
    const struct job_mpi *mpi = &script->job->mpi;
    unsigned flags = script_byte(script);
    struct trace_event event = {.kind = (enum trace_kind)(flags % TRACE_SEND)};

    event.region = script_index(script, 0, mpi->region_count);
    event.site = script_index(script, MPI_NONE, mpi->site_count);
    event.payload = flags & 4 ? 0 : MPI_NONE;
    event.count = flags & 8 ? script_count(script) | 1 : 1;
    event.start_ns = pass_time_ns(script);
    event.end_ns = event.kind == TRACE_CALL ? pass_time_ns(script) : event.start_ns;
    append_event(script, event);
}

static void add_detail(struct script *script)
{
    const struct job_mpi *mpi = &script->job->mpi;
    const struct strand *strand = &script->calls->strands[script->calls->strand];
    struct trace_event event = {
        .kind = (enum trace_kind)script_index(script, TRACE_SEND, TRACE_KIND_COUNT)};

    event.start_ns = strand->count ? strand->events[strand->count - 1].start_ns : 0;
    event.end_ns = strand->now_ns;
    event.peer = script_index(script, MPI_ANY, mpi->process_count);
    event.communicator = script_index(script, MPI_NONE, mpi->communicator_count);
    event.tag = script_index(script, 0, 256) - 2;
    event.request = script_byte(script);
    event.bytes = script_count(script);
    append_event(script, event);
}

static void set_payload(struct script *script)
{
    for (size_t i = 0; i < TRACE_PAYLOAD_BYTES; i++)
        script->calls->payload[i] = (char)script_byte(script);
}

static const int64_t *take_bins(struct script *script)
{
    int64_t *bins = arena_alloc(&script->job->arena, BINS, sizeof(*bins));

    for (size_t i = 0; i < BINS; i++)
        bins[i] = script_count(script);
    return bins;
}

static void add_profile_row(struct script *script)
{
    struct job_mpi *mpi = &script->job->mpi;
    struct row row = {.letter = (char)script->at[-1]};

    if (!mpi->process_count)
        return;
    int32_t process = script_index(script, 0, mpi->process_count);
    int32_t peer = script_index(script, MPI_ANY, mpi->process_count);
    int32_t region = script_index(script, 0, mpi->region_count);
    int32_t site = script_index(script, MPI_NONE, mpi->site_count);
    const int64_t *counts = take_bins(script);
    int64_t time_ns = MIN(counts[0], latest_ns);
    if (row.letter == 'c') {
        row.calls =
            (struct mpi_calls){process, region, site, counts[1], counts[2], counts[0], counts[3]};
    } else if (row.letter == 'p') {
        row.pair = (struct mpi_pair){process, MAX(peer, 0), counts[0], counts[1]};
    } else if (row.letter == 'z') {
        row.sizes = (struct mpi_sizes){.process = process, .collective = peer < 0};
        row.sizes.counts[mpi_size_class(counts[0])] = counts[1];
    } else if (row.letter == 'h') {
        row.heat = (struct mpi_heat){process, time_ns, MAX(MIN(counts[1], latest_ns / BINS), 1),
                                     BINS, take_bins(script)};
    } else {
        row.pending = (struct mpi_pending){
            process, counts[1] > 0, region, site, peer, (int32_t)(counts[2] % 3) - 1, time_ns};
    }
    *ARRAY_APPEND(script->calls->rows, script->calls->row_count) = row;
    mpi->visit = visit_profile;
}

/* Of the next file records. The higher indices are Sonde's own. */
static void set_counter(struct script *script)
{
    struct io_file *file = &script->calls->file;
    int32_t index = script_index(script, 0, POSIX_COUNTER_COUNT + SONDE_COUNTER_COUNT);
    double number = script_number(script);
    int64_t count = fabs(number) < 0x1p63 ? (int64_t)number : number > 0 ? INT64_MAX : INT64_MIN;

    file->has_own |= index >= POSIX_COUNTER_COUNT;
    *(index < POSIX_COUNTER_COUNT ? &file->counters[index]
                                  : &file->own_counters[index - POSIX_COUNTER_COUNT]) = count;
}

static void set_timer(struct script *script)
{
    struct io_file *file = &script->calls->file;
    int32_t index = script_index(script, 0, POSIX_TIMER_COUNT + SONDE_TIMER_COUNT);
    double *timer = index < POSIX_TIMER_COUNT ? &file->timers[index]
                                              : &file->own_timers[index - POSIX_TIMER_COUNT];

    *timer = script_number(script);
}

static void add_file_row(struct script *script)
{
    struct job *job = script->job;
    struct row row = {.letter = (char)script->at[-1]};
    enum io_module module = (enum io_module)script_index(script, 0, IO_MODULE_COUNT);
    int32_t rank = script_index(script, IO_NO_RANK, 200);
    struct io_process process = {rank, rank + 1 + (int32_t)script_byte(script),
                                 job->node_count ? job->nodes[job->node_count - 1]->name : NULL};
    const char *path = script_text(script);

    if (row.letter == 'f') {
        row.file = script->calls->file;
        row.file.module = module;
        row.file.path = path;
        row.file.process = process;
    } else if (row.letter == 'o') {
        enum io_call call = (enum io_call)script_index(script, 0, IO_CALL_COUNT);
        row.operation = (struct io_operation){module, call, path, process, .thread = rank % 2};
        row.operation.offset = row.operation.bytes = script_count(script) - 1;
        row.operation.start_s = script->time_s += script_number(script);
        row.operation.end_s = script->time_s + script_number(script);
        job->io.traced = true;
    } else if (row.letter == 'i') {
        row.io_heat = (struct io_heat){module, process, script_number(script), .bin_count = BINS};
        row.io_heat.bin_s = script_number(script);
        row.io_heat.read_bytes = take_bins(script);
        row.io_heat.written_bytes = take_bins(script);
    } else {
        row.stripes = (struct io_stripes){path, 1 << 20, 0, -1, module + 1U, take_bins(script)};
    }
    *ARRAY_APPEND(script->calls->rows, script->calls->row_count) = row;
    job->io.visit = visit_files;
}

/* How many ranks did I/O, and the one file system. */
static void describe_io(struct script *script)
{
    struct job_io *io = &script->job->io;

    io->ranks = script_count(script) % (1 << 24);
    io->mounts = arena_alloc(&script->job->arena, io->mount_count = 1, sizeof(*io->mounts));
    io->mounts->path = script_text(script);
    io->mounts->type = script_text(script);
}

/* An area with a row of each kind, and four servers. */
static void describe_area(struct script *script)
{
    struct job_io *io = &script->job->io;
    struct arena *arena = &script->job->arena;
    struct io_area *area = io->areas = arena_alloc(arena, io->area_count = 1, sizeof(*area));

    area->name = script_text(script);
    area->meta_s = area->cache_hits = script_number(script);
    area->data_s = area->cache_misses = script_number(script);
    area->rows = arena_alloc(arena, area->row_count = 3, sizeof(*area->rows));
    for (struct io_area_row *row = area->rows; row < area->rows + area->row_count; row++) {
        row->kind = (unsigned)(row - area->rows);
        row->name = script_text(script);
        row->below_bytes = script_number(script);
        row->count = script_number(script);
        row->bytes = script_number(script);
        row->time_s = script_number(script);
    }
    io->servers = arena_alloc(arena, io->server_count = 4, sizeof(*io->servers));
    for (size_t i = 0; i < io->server_count; i++)
        io->servers[i] = (struct io_server){area->name, 0, script_number(script)};
}

const struct script_command call_commands[] = {
    {'r', add_region},      {'s', add_site},
    {'n', add_process},     {'g', add_communicator},
    {'t', choose_thread},   {'e', add_event},
    {'d', add_detail},      {'y', set_payload},
    {'c', add_profile_row}, {'p', add_profile_row},
    {'z', add_profile_row}, {'h', add_profile_row},
    {'b', add_profile_row}, {'k', set_counter},
    {'w', set_timer},       {'f', add_file_row},
    {'o', add_file_row},    {'i', add_file_row},
    {'l', add_file_row},    {'m', describe_io},
    {'a', describe_area},   {0},
};
