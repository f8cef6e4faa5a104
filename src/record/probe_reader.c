#include "record/probe_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "record/probe_mpi_view.h"

/* A call in progress for this long is worth asking the kernel what it waits for. */
static const double LONG_CALL_S = 0.005;

/* How far one thread's trace has been drained. */
struct cursor {
    int64_t thread, chunk; /* links */
    int64_t index, drained_chunks;
    struct probe_operation last;
};

struct probe_reader {
    struct probe_view view;
    int folder_fd;
    bool is_gone;
    struct probe_totals totals;
    struct probe_mpi_reader *mpi;
    struct cursor *cursors; /* oldest thread first */
    size_t cursor_count;
    char name[];
};

static bool file_starts_with(const char *path, const char *start)
{
    char text[32] = "";
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return false;
    bool was_read = read(fd, text, sizeof(text) - 1) > 0;
    close(fd);
    return was_read && strncmp(text, start, strlen(start)) == 0;
}

/* The kernel takes an x86's counter for its own clock only if it is steady and the same on all
 * cores. Arm's always is. */
static enum probe_clock best_clock(void)
{
#if defined(__aarch64__)
    return PROBE_CYCLES;
#else
    return anchor_now().cycles &&
                   file_starts_with(
                       "/sys/devices/system/clocksource/clocksource0/current_clocksource", "tsc\n")
               ? PROBE_CYCLES
               : PROBE_MONOTONIC_NS;
#endif
}

int probe_folder_prepare(int folder_fd, int64_t cap_bytes, struct error *error)
{
    struct probe_budget budget = {.cap_bytes = cap_bytes, .clock = best_clock()};
    int fd = openat(folder_fd, PROBE_BUDGET_NAME, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

    if (fd < 0)
        return error_errno(error, "cannot make the probe's budget");
    int status = fchmod(fd, 0600) == 0 && write(fd, &budget, sizeof(budget)) == sizeof(budget)
                     ? 0
                     : error_errno(error, "cannot write the probe's budget");
    close(fd);
    return status;
}

static void add_to_budget(int folder_fd, size_t field_offset, int64_t amount)
{
    int fd = openat(folder_fd, PROBE_BUDGET_NAME, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    size_t bytes = sizeof(struct probe_budget);
    int64_t *fields = MAP_FAILED;

    if (fd < 0)
        return;
    if (lseek(fd, 0, SEEK_END) >= (off_t)bytes)
        fields = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (fields == MAP_FAILED)
        return;
    __atomic_fetch_add(&fields[field_offset / sizeof(*fields)], amount, __ATOMIC_RELAXED);
    munmap(fields, bytes);
}

void probe_folder_stop_mpi_traces(int folder_fd)
{
    add_to_budget(folder_fd, offsetof(struct probe_budget, mpi_traces_end), 1);
}

int32_t probe_pid_in_name(const char *name)
{
    char *end;
    long pid = strtol(name, &end, 10);

    if (pid <= 0 || pid > INT32_MAX || *end != '-')
        return 0;
    return strcmp(end + 1 + strspn(end + 1, "0123456789"), PROBE_FILE_SUFFIX) == 0 ? (int32_t)pid
                                                                                   : 0;
}

struct probe_reader *probe_reader_open(int folder_fd, const char *name, struct error *error)
{
    size_t length = strlen(name);

    if (!probe_pid_in_name(name)) {
        error_format(error, "%s is not a probe's file", name);
        return NULL;
    }
    int fd = openat(folder_fd, name, O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    struct probe_reader *reader = fd >= 0 ? calloc(1, sizeof(*reader) + length + 1) : NULL;
    if (!reader) {
        error_format_errno(error, "cannot open %s", name);
        if (fd >= 0)
            close(fd);
        return NULL;
    }
    reader->view.fd = fd;
    reader->view.identity =
        (struct probe_identity){.pid = probe_pid_in_name(name), .rank = IO_NO_RANK};
    reader->folder_fd = folder_fd;
    memcpy(reader->name, name, length + 1);
    return reader;
}

void probe_reader_close(struct probe_reader *reader)
{
    if (!reader)
        return;
    probe_mpi_close(reader->mpi);
    probe_view_unmap(&reader->view);
    close(reader->view.fd);
    free(reader->cursors);
    free(reader);
}

void probe_reader_remove(struct probe_reader *reader)
{
    struct stat status;

    if (reader && unlinkat(reader->folder_fd, reader->name, 0) == 0 &&
        fstat(reader->view.fd, &status) == 0)
        add_to_budget(reader->folder_fd, offsetof(struct probe_budget, used_bytes),
                      -status.st_size);
    probe_reader_close(reader);
}

/* The process's lock lasts as long as its mapping, so it also tells of exec, and holds across pid
 * namespaces. Before the file is ready there may be no lock yet. */
bool probe_reader_is_gone(struct probe_reader *reader)
{
    struct probe_view *view = &reader->view;

    if (!view->is_ready)
        probe_view_refresh(view);
    if (!reader->is_gone)
        reader->is_gone = view->is_ready ? flock(view->fd, LOCK_EX | LOCK_NB) == 0
                                         : kill(view->identity.pid, 0) < 0 && errno == ESRCH;
    return reader->is_gone;
}

struct probe_identity probe_reader_identity(struct probe_reader *reader)
{
    probe_view_refresh(&reader->view);
    return reader->view.identity;
}

const struct probe_exit *probe_reader_exit(struct probe_reader *reader)
{
    const struct probe_header *header = probe_view_refresh(&reader->view);

    return header ? &header->exit : NULL;
}

static struct probe_thread *first_thread(struct probe_view *view)
{
    return probe_view_first(view, offsetof(struct probe_header, threads),
                            sizeof(struct probe_thread));
}

static struct probe_thread *next_thread(struct probe_view *view, const struct probe_thread *thread)
{
    return probe_view_next(view, thread, PROBE_LOAD(thread->next), sizeof(*thread));
}

/* The probe cannot know that a name is a pipe until the open returns. */
static bool is_opening_pipe(int32_t pid, int64_t tid)
{
    char path[96];

    snprintf(path, sizeof(path), "/proc/%d/task/%lld/wchan", pid, (long long)tid);
    return file_starts_with(path, "wait_for_partner") || file_starts_with(path, "fifo_open") ||
           file_starts_with(path, "pipe_wait");
}

static double busy_s(struct probe_reader *reader, const struct probe_scale *scale,
                     const struct probe_thread *thread, enum probe_layer layer)
{
    int64_t ticks = probe_view_count(&reader->view, PROBE_LOAD(thread->busy[layer].ticks));
    int64_t since = PROBE_LOAD(thread->busy[layer].since);
    double ongoing_s = 0;

    if (since != 0 && !probe_reader_is_gone(reader))
        ongoing_s = fmax(scale->origin_s - probe_moment_s(scale, since), 0);
    if (ongoing_s > LONG_CALL_S &&
        is_opening_pipe(reader->view.identity.pid, PROBE_LOAD(thread->tid)))
        ongoing_s = 0;
    return (double)ticks * scale->s_per_tick + ongoing_s;
}

static void raise_to(int64_t *total, int64_t now)
{
    *total = now > *total ? now : *total;
}

struct probe_totals probe_reader_totals(struct probe_reader *reader,
                                        const struct probe_timeline *timeline)
{
    struct probe_view *view = &reader->view;
    const struct probe_thread *thread = first_thread(view);
    struct probe_scale scale = probe_view_scale(view, timeline);
    struct probe_totals now = {0}, *totals = &reader->totals;

    for (; thread; thread = next_thread(view, thread)) {
        double stdio_s = busy_s(reader, &scale, thread, PROBE_STDIO);
        now.read_bytes =
            probe_view_sum(view, now.read_bytes, PROBE_LOAD(thread->bytes[PROBE_READ]));
        now.written_bytes =
            probe_view_sum(view, now.written_bytes, PROBE_LOAD(thread->bytes[PROBE_WRITE]));
        now.meta_calls = probe_view_sum(view, now.meta_calls, PROBE_LOAD(thread->meta_calls));
        double io_s = stdio_s + busy_s(reader, &scale, thread, PROBE_POSIX);
        now.io_s += io_s;
        totals->busiest_thread_s = fmax(totals->busiest_thread_s, io_s);
        now.stdio_s += stdio_s;
    }
    raise_to(&totals->read_bytes, now.read_bytes);
    raise_to(&totals->written_bytes, now.written_bytes);
    raise_to(&totals->meta_calls, now.meta_calls);
    totals->io_s = fmax(totals->io_s, now.io_s);
    totals->stdio_s = fmax(totals->stdio_s, now.stdio_s);
    return *totals;
}

void probe_reader_each_thread(struct probe_reader *reader, const struct probe_timeline *timeline,
                              void (*thread_cb)(void *context, pid_t thread, double io_s),
                              void *context)
{
    const struct probe_thread *thread = first_thread(&reader->view);
    struct probe_scale scale = probe_view_scale(&reader->view, timeline);

    for (; thread; thread = next_thread(&reader->view, thread))
        thread_cb(context, (pid_t)PROBE_LOAD(thread->tid),
                  busy_s(reader, &scale, thread, PROBE_POSIX) +
                      busy_s(reader, &scale, thread, PROBE_STDIO));
}

struct probe_losses probe_reader_losses(struct probe_reader *reader)
{
    struct probe_view *view = &reader->view;
    const struct probe_header *header = probe_view_refresh(view);
    struct probe_losses losses = {0};

    if (header)
        losses.uncounted_calls = probe_view_count(view, PROBE_LOAD(header->uncounted_calls));
    for (const struct probe_thread *thread = first_thread(view); thread;
         thread = next_thread(view, thread))
        losses.dropped_operations =
            probe_view_sum(view, losses.dropped_operations, PROBE_LOAD(thread->dropped_operations));
    /* Until its process has gone, an empty file may just be new. */
    losses.unmeasured = view->is_damaged || (reader->is_gone && !view->is_ready);
    return losses;
}

int probe_reader_files(struct probe_reader *reader, const struct probe_timeline *timeline,
                       const struct io_visitor *visitor, struct error *error)
{
    if (!visitor->file)
        return 0;
    return probe_view_files(&reader->view, timeline, visitor, error) < 0
               ? -1
               : probe_view_mpi_files(&reader->view, timeline, visitor, error);
}

struct probe_mpi_reader *probe_reader_mpi(struct probe_reader *reader)
{
    if (!reader->mpi)
        reader->mpi = probe_mpi_open(reader, &reader->view);
    return reader->mpi;
}

/* One pass over the traces. */
struct draining {
    struct probe_view *view;
    struct probe_scale scale;
    const struct io_visitor *visitor;
    int64_t bytes_left; /* so that neither a loop nor a fast writer can keep the recorder here */
    int64_t named_link;
    char name[PROBE_NAME_BYTES];
};

static enum io_call call_of(unsigned kind)
{
    switch (kind) {
    case PROBE_POSIX_TRANSFER + PROBE_READ:
    case PROBE_STDIO_TRANSFER + PROBE_READ:
        return IO_READ;
    case PROBE_POSIX_TRANSFER + PROBE_WRITE:
    case PROBE_STDIO_TRANSFER + PROBE_WRITE:
        return IO_WRITE;
    case PROBE_OPEN:
    case PROBE_FOPEN:
        return IO_OPEN;
    case PROBE_CLOSE:
    case PROBE_FCLOSE:
        return IO_CLOSE;
    case PROBE_SEEK:
    case PROBE_FSEEK:
        return IO_SEEK;
    case PROBE_STAT:
        return IO_STAT;
    case PROBE_FSYNC:
    case PROBE_FDSYNC:
    case PROBE_FFLUSH:
        return IO_SYNC;
    case PROBE_MMAP:
        return IO_MMAP;
    default:
        return IO_OTHER;
    }
}

static int64_t file_link_of(const struct probe_operation *traced)
{
    return (int64_t)(uint32_t)traced->what * 8;
}

/* Turns `traced` from the call before into the one at `words`. Gives the words that it took, or 0
 * if it is cut off. */
static int64_t decode(const uint64_t *words, int64_t word_count, struct probe_operation *traced)
{
    uint64_t word = PROBE_LOAD(*words);

    if (word & PROBE_REPEAT) {
        uint64_t start = (uint64_t)traced->end + ((word & ~PROBE_REPEAT) >> 32);
        traced->offset = (int64_t)((uint64_t)traced->offset + (uint64_t)traced->bytes);
        traced->start = (int64_t)start;
        traced->end = (int64_t)(start + (uint32_t)word);
        return 1;
    }
    if (word_count < PROBE_OPERATION_WORDS)
        return 0;
    memcpy(traced, words, sizeof(*traced));
    return PROBE_OPERATION_WORDS;
}

static int pass_on(struct draining *pass, struct probe_operation traced, struct error *error)
{
    struct probe_view *view = pass->view;
    unsigned kind = (unsigned)(traced.what >> 32) % (1U << PROBE_KIND_BITS);
    int64_t link = file_link_of(&traced);

    if (link != pass->named_link)
        pass->named_link = probe_view_name(view, link, pass->name) ? link : -1;
    if (link != pass->named_link || kind >= PROBE_KINDS || traced.offset < -1 ||
        traced.bytes < -1) {
        view->is_damaged = true;
        return 0;
    }
    bool is_stdio = kind >= PROBE_STDIO_TRANSFER || (kind >= PROBE_FOPEN && kind < PROBE_EVENTS);
    double start_s = probe_moment_s(&pass->scale, traced.start);
    double end_s = probe_moment_s(&pass->scale, traced.end);
    struct io_operation operation = {.module = is_stdio ? IO_STDIO : IO_POSIX,
                                     .call = call_of(kind),
                                     .path = pass->name,
                                     .process = {view->identity.rank, view->identity.pid, NULL},
                                     .thread = (int64_t)(traced.what >> (32 + PROBE_KIND_BITS)),
                                     .offset = traced.offset,
                                     .bytes = traced.bytes,
                                     .start_s = start_s,
                                     .end_s = end_s > start_s ? end_s : start_s};
    return pass->visitor->operation(pass->visitor->context, &operation, error);
}

/* Gives 1 if the cursor has moved on to another chunk. */
static int drain_chunk(struct draining *pass, struct cursor *cursor, struct error *error)
{
    struct probe_view *view = pass->view;
    const struct probe_chunk *chunk = probe_view_block(view, cursor->chunk, sizeof(*chunk));

    if (!chunk)
        return 0;
    /* In this order, since the count is final once there is a next chunk. */
    int64_t next = PROBE_LOAD(chunk->next),
            count = probe_view_count(view, PROBE_LOAD(chunk->word_count));
    int64_t bytes = (int64_t)sizeof(*chunk) + count * (int64_t)sizeof(*chunk->words);
    if (!probe_view_block(view, cursor->chunk, bytes))
        return 0;
    pass->bytes_left -= bytes;
    while (cursor->index < count) {
        struct probe_operation traced = cursor->last;
        int64_t words = decode(&chunk->words[cursor->index], count - cursor->index, &traced);
        view->is_damaged |= words == 0;
        /* Its file can be in a part that only the next pass will map. */
        if (words == 0 || (!probe_view_block(view, file_link_of(&traced), 1) && !view->is_damaged))
            return 0;
        if (pass_on(pass, traced, error) < 0)
            return -1;
        cursor->last = traced;
        cursor->index += words;
    }
    if (next == 0)
        return 0;
    *cursor = (struct cursor){cursor->thread, next, 0, cursor->drained_chunks + 1, cursor->last};
    return 1;
}

static int drain_thread(struct draining *pass, struct cursor *cursor, struct error *error)
{
    struct probe_thread *thread = probe_view_block(pass->view, cursor->thread, sizeof(*thread));
    int status = thread ? 1 : 0;

    if (thread && cursor->chunk == 0)
        cursor->chunk = PROBE_LOAD(thread->first_chunk);
    while (status > 0 && pass->bytes_left > 0) {
        status = drain_chunk(pass, cursor, error);
        __atomic_store_n(&thread->drained_chunks, cursor->drained_chunks, __ATOMIC_RELEASE);
    }
    return status < 0 ? -1 : 0;
}

static int by_thread(const void *left, const void *right)
{
    const struct cursor *a = left, *b = right;

    return (a->thread > b->thread) - (a->thread < b->thread);
}

static int add_new_threads(struct probe_reader *reader, struct error *error)
{
    struct probe_view *view = &reader->view;
    size_t known = reader->cursor_count;
    int64_t newest = known ? reader->cursors[known - 1].thread : 0;

    for (const struct probe_thread *thread = first_thread(view);
         thread && (const char *)thread - view->bytes > newest;
         thread = next_thread(view, thread)) {
        struct cursor *cursor = ARRAY_APPEND(reader->cursors, reader->cursor_count);
        if (!cursor) {
            reader->cursor_count = known;
            return error_no_memory(error);
        }
        cursor->thread = (const char *)thread - view->bytes;
    }
    if (reader->cursor_count > known)
        qsort(reader->cursors, reader->cursor_count, sizeof(*reader->cursors), by_thread);
    return 0;
}

int probe_reader_drain(struct probe_reader *reader, const struct probe_timeline *timeline,
                       const struct io_visitor *visitor, struct error *error)
{
    if (!visitor->operation)
        return 0;
    if (add_new_threads(reader, error) < 0)
        return -1;
    struct draining pass = {.view = &reader->view,
                            .scale = probe_view_scale(&reader->view, timeline),
                            .visitor = visitor,
                            .bytes_left = reader->view.size,
                            .named_link = -1};
    for (size_t i = 0; i < reader->cursor_count; i++)
        if (drain_thread(&pass, &reader->cursors[i], error) < 0)
            return -1;
    return 0;
}
