/* Runs a command under the probe, and writes all that the reader gives of its MPI data, as lines of
 * JSON. Texts are not escaped.
 *
 *     watch PROBE FOLDER OUTPUT MODE COMMAND...
 *
 * MODE is "trace", "plain", "stop" (the traces are ended at once) or "tight" (traced, with 1 MiB
 * and no draining until the end). SIGUSR1 writes the profiles so far. */
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "record/probe_mpi_reader.h"

enum {
    MOST_PROCESSES = 256,
    MOST_EVENTS = 20000, /* that are written, of a process */
};

static struct process {
    char name[256];
    struct probe_reader *reader;
    struct probe_mpi_reader *mpi;
    int64_t events, traced_calls;
} processes[MOST_PROCESSES];

static size_t process_count;
static FILE *out;
static struct anchor origin;
static struct probe_timeline timeline;
static volatile sig_atomic_t is_asked;

__attribute__((format(printf, 3, 4))) static int say(const struct process *process,
                                                     const char *what, const char *format, ...)
{
    va_list values;

    va_start(values, format);
    fprintf(out, "[%td, \"%s\", {", process - processes, what);
    vfprintf(out, format, values);
    fputs("}]\n", out);
    va_end(values);
    return 0;
}

#define NUMBER(name) "\"" name "\": %" PRId64 ", "
#define INT(name) "\"" name "\": %d, "
#define TEXT(name) "\"" name "\": \"%s\", "
#define END "\"\": 0"

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static int calls_cb(void *process, const struct mpi_calls *calls, struct error *error)
{
    (void)error;
    return say(process, "rows",
               INT("region") INT("site") NUMBER("count") NUMBER("bytes") NUMBER("ns")
                   NUMBER("nested_ns") END,
               calls->region, calls->site, calls->count, calls->bytes, calls->time_ns,
               calls->nested_ns);
}

static int pair_cb(void *process, const struct mpi_pair *pair, struct error *error)
{
    (void)error;
    return say(process, "pairs", INT("to") NUMBER("messages") NUMBER("bytes") END, pair->to,
               pair->messages, pair->bytes);
}

static int sizes_cb(void *process, const struct mpi_sizes *sizes, struct error *error)
{
    (void)error;
    for (int i = 0; i < MPI_SIZE_CLASSES; i++)
        if (sizes->counts[i])
            say(process, "sizes", INT("collective") INT("size_class") NUMBER("count") END,
                sizes->collective, i, sizes->counts[i]);
    return 0;
}

static int pending_cb(void *process, const struct mpi_pending *pending, struct error *error)
{
    (void)error;
    return say(process, "pending",
               INT("region") INT("site") INT("peer") INT("tag") NUMBER("since_ns") END,
               pending->region, pending->site, pending->peer, pending->tag, pending->since_ns);
}

static void thread_cb(void *process, const struct probe_mpi_thread_totals *totals)
{
    say(process, "threads", "\"mpi_s\": %.9f, " NUMBER("lost_calls") END, totals->mpi_s,
        totals->lost_calls);
}

static int file_cb(void *process, const struct io_file *file, struct error *error)
{
    const struct counter_names *names = &io_module_names[file->module];

    (void)error;
    for (size_t i = 0; i < names->counter_count && strstr(file->path, ".data"); i++)
        if (file->counters[i])
            say(process, "counters", TEXT("path") INT("rank") TEXT("name") NUMBER("value") END,
                file->path, file->process.rank, names->counters[i], file->counters[i]);
    return 0;
}

static int block_cb(void *context, int32_t thread, const struct trace_block *block,
                    struct error *error)
{
    struct process *process = context;

    (void)error;
    for (const struct trace_event *event = block->events; event < block->events + block->count;
         event++) {
        process->traced_calls += event->kind == TRACE_CALL ? event->count : 0;
        if (process->events++ >= MOST_EVENTS)
            continue;
#define COMMON INT("thread") INT("kind") NUMBER("start_ns") NUMBER("end_ns")
        if (event->kind <= TRACE_INSTANT)
            say(process, "events",
                COMMON INT("region") INT("site") NUMBER("count") "\"payload\": \"%.32s\"", thread,
                event->kind, event->start_ns, event->end_ns, event->region, event->site,
                event->count, event->payload < 0 ? "" : block->payloads[event->payload]);
        else
            say(process, "events",
                COMMON INT("peer") INT("communicator") INT("tag") NUMBER("request") NUMBER("bytes")
                    END,
                thread, event->kind, event->start_ns, event->end_ns, event->peer,
                event->communicator, event->tag, (int64_t)event->request, event->bytes);
    }
    return 0;
}

static void say_definitions(const struct process *process)
{
    const struct probe_mpi_definitions *all = probe_mpi_definitions(process->mpi);

    for (const struct probe_mpi_region *at = all->regions; at < all->regions + all->region_count;
         at++)
        say(process, "regions", TEXT("name") TEXT("colour") TEXT("format") NUMBER("id") END,
            or_empty(at->region.name), or_empty(at->region.colour), or_empty(at->region.format),
            at->id);
    for (size_t i = 0; i < all->site_count; i++)
        say(process, "sites", TEXT("object") NUMBER("offset") END, all->sites[i].object,
            (int64_t)all->sites[i].offset);
    for (const struct probe_mpi_communicator *at = all->communicators;
         at < all->communicators + all->communicator_count; at++)
        say(process, "communicators",
            NUMBER("key") INT("size") INT("rank") INT("remote_size") INT("side") END,
            (int64_t)at->key, at->size, at->rank, at->remote_size, at->side);
}

static void say_profile(struct process *process)
{
    struct mpi_visitor visitor = {calls_cb, pair_cb, sizes_cb, NULL, pending_cb, process};
    struct io_visitor files = {.file = file_cb, .context = process};
    struct probe_mpi_identity self = probe_mpi_identity(process->mpi, &timeline);
    struct error error;

    say(process, "identity",
        INT("pid") INT("phase") NUMBER("key") INT("rank") INT("size") TEXT("library")
            NUMBER("start_ns") NUMBER("finalize_ns") NUMBER("traced_calls") NUMBER("uncounted")
                INT("damaged") "\"io_s\": %.9f",
        probe_reader_identity(process->reader).pid, self.phase, (int64_t)self.world_key, self.rank,
        self.size, self.library, self.start_ns, self.finalize_ns, process->traced_calls,
        probe_mpi_uncounted_calls(process->mpi), probe_reader_losses(process->reader).unmeasured,
        probe_reader_totals(process->reader, &timeline).io_s);
    probe_mpi_each_thread(process->mpi, &timeline, thread_cb, process);
    probe_mpi_visit(process->mpi, &timeline, &visitor, &error);
    probe_reader_files(process->reader, &timeline, &files, &error);
    say_definitions(process);
}

static void find_processes(DIR *folder)
{
    struct error error;

    rewinddir(folder);
    for (struct dirent *entry; (entry = readdir(folder)) && process_count < MOST_PROCESSES;) {
        struct process *process = processes;
        while (process->reader && strcmp(process->name, entry->d_name) != 0)
            process++;
        if (!process->reader &&
            (process->reader = probe_reader_open(dirfd(folder), entry->d_name, &error))) {
            memcpy(process->name, entry->d_name, strlen(entry->d_name) + 1);
            process_count++;
        }
    }
}

static void look(DIR *folder, bool drains, bool says)
{
    struct anchor now = anchor_now();
    double age_s = (double)(now.monotonic_ns - origin.monotonic_ns) / 1e9;
    struct error error;

    timeline = (struct probe_timeline){now, age_s, (double)(now.cycles - origin.cycles) / age_s};
    find_processes(folder);
    for (struct process *process = processes; process < processes + process_count; process++) {
        if (!(process->mpi = probe_reader_mpi(process->reader)))
            continue;
        if (drains)
            probe_mpi_drain(process->mpi, &timeline, false, block_cb, process, &error);
        if (says)
            say_profile(process);
    }
    if (says)
        fputs("null\n", out);
    fflush(out);
}

static void ask_cb(int number)
{
    is_asked = number;
}

int main(int argc, char **argv)
{
    DIR *folder = argc > 5 ? opendir(argv[2]) : NULL;
    bool is_tight = folder && strcmp(argv[4], "tight") == 0;
    struct error error;
    int status = 0;

    if (!folder || !(out = fopen(argv[3], "we")) ||
        probe_folder_prepare(dirfd(folder), is_tight ? 1 << 20 : PROBE_DEFAULT_CAP_BYTES, &error))
        return 125;
    if (strcmp(argv[4], "stop") == 0)
        probe_folder_stop_mpi_traces(dirfd(folder));
    signal(SIGUSR1, ask_cb);
    origin = anchor_now();
    pid_t child = fork();
    if (child == 0) {
        char *list;
        const char *others = getenv("WATCH_PRELOAD");
        if (asprintf(&list, "%s:%s", others ? others : "", argv[1]) > 0)
            setenv("LD_PRELOAD", list, true);
        setenv(PROBE_FOLDER_VARIABLE, argv[2], true);
        if (is_tight || strcmp(argv[4], "trace") == 0)
            setenv(PROBE_TRACE_VARIABLE, "1", true);
        execvp(argv[5], &argv[5]);
        _exit(127);
    }
    while (waitpid(child, &status, WNOHANG) == 0) {
        usleep(20000);
        look(folder, !is_tight, __atomic_exchange_n(&is_asked, 0, __ATOMIC_RELAXED));
    }
    look(folder, true, true);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
