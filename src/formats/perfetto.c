/* Writes the JSON trace events that Perfetto and Chrome's viewer open. They may come in any order,
 * so each is written as it is found. A "process" is a row of tracks: a rank, a process that only
 * used files, or a node with its metrics. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/json.h"
#include "base/output.h"
#include "formats/format.h"
#include "formats/tracing/outline.h"
#include "trace/replay.h"
#include "trace/table.h"

enum {
    TIME_DIGITS = 15,
    NAME_BYTES = 512,
};

struct track {
    int64_t pid, tid;
};

struct writer {
    const struct job *job;
    struct json json;
    struct table rows;        /* by node, pid and rank */
    struct table file_tracks; /* by row, interface and thread */
    int64_t row_count, track_count, flow_count;
};

static void start_event(struct writer *writer, const char *phase, const char *name,
                        struct track track)
{
    json_open_object(&writer->json, NULL);
    json_text(&writer->json, "ph", phase);
    json_text(&writer->json, "name", name);
    json_integer(&writer->json, "pid", track.pid);
    json_integer(&writer->json, "tid", track.tid);
}

static void put_time(struct writer *writer, const char *key, double time_ns)
{
    json_rounded(&writer->json, key, time_ns > 0 ? time_ns / 1e3 : 0, TIME_DIGITS);
}

/* Closes the event's "args", and the event. */
static int end_event(struct writer *writer, struct error *error)
{
    json_close_object(&writer->json);
    json_close_object(&writer->json);
    fputc_unlocked('\n', writer->json.out);
    return ferror_unlocked(writer->json.out) ? error_errno(error, "cannot write the trace") : 0;
}

static int put_name(struct writer *writer, const char *kind, struct track track, const char *name,
                    struct error *error)
{
    start_event(writer, "M", kind, track);
    json_open_object(&writer->json, "args");
    json_text(&writer->json, "name", name);
    return end_event(writer, error);
}

/* Gives the row's pid, or -1. */
static int64_t add_row(struct writer *writer, const char *name, struct error *error)
{
    struct track track = {.pid = ++writer->row_count};

    if (put_name(writer, "process_name", track, name, error) < 0)
        return -1;
    start_event(writer, "M", "process_sort_index", track);
    json_open_object(&writer->json, "args");
    json_integer(&writer->json, "sort_index", track.pid);
    return end_event(writer, error) < 0 ? -1 : track.pid;
}

static int64_t add_process_row(struct writer *writer, int32_t world, int32_t rank, int32_t pid,
                               const char *node, struct error *error)
{
    char name[NAME_BYTES], launch[32] = "";

    if (world > 0)
        snprintf(launch, sizeof(launch), " of launch %d", world + 1);
    snprintf(name, sizeof(name), "%s %d%s%s%s", rank >= 0 ? "Rank" : "Process",
             rank >= 0 ? rank : pid, launch, node && *node ? " on " : "", node ? node : "");
    return add_row(writer, name, error);
}

/* A process is known by its node and pid, or by its rank where it has no pid. */
static struct table_slot *row_slot(struct writer *writer, const struct node *node, int32_t pid,
                                   int32_t rank)
{
    return table_add(&writer->rows,
                     pid ? (struct table_key){node ? (int32_t)node->index : MPI_NONE, pid, 0}
                         : (struct table_key){MPI_NONE, 0, rank});
}

/* Threads have the first ids, and no two tracks share one. */
static struct track thread_track(const struct writer *writer, int32_t thread)
{
    return (struct track){writer->job->mpi.threads[thread].process + 1, thread + 1};
}

static int put_processes(struct writer *writer, struct error *error)
{
    const struct job_mpi *mpi = &writer->job->mpi;
    char name[32];

    for (size_t i = 0; i < mpi->process_count; i++) {
        const struct mpi_process *process = &mpi->processes[i];
        struct table_slot *slot = row_slot(writer, process->node, process->pid, process->rank);
        if (!slot)
            return error_no_memory(error);
        slot->number = i + 1;
        if (add_process_row(writer, process->world, process->rank, process->pid,
                            process->node ? process->node->name : NULL, error) < 0)
            return -1;
    }
    for (int32_t i = 0; (size_t)i < mpi->thread_count; i++) {
        snprintf(name, sizeof(name), "Thread %d", mpi->threads[i].number);
        if (put_name(writer, "thread_name", thread_track(writer, i), name, error) < 0)
            return -1;
    }
    writer->track_count = (int64_t)mpi->thread_count;
    return 0;
}

static void put_site(struct writer *writer, const struct mpi_site *site)
{
    if (site->function)
        json_text(&writer->json, "function", site->function);
    if (site->file) {
        json_text(&writer->json, "file", site->file);
        json_integer(&writer->json, "line", site->line);
    }
}

static int put_span_cb(void *context, const struct trace_span *span, struct error *error)
{
    struct writer *writer = context;
    const struct job_mpi *mpi = &writer->job->mpi;
    const struct mpi_region *region = &mpi->regions[span->region];
    bool is_instant = region->role == ROLE_INSTANT;
    struct json *json = &writer->json;

    start_event(writer, is_instant ? "i" : "X", region->name, thread_track(writer, span->thread));
    json_text(json, "cat", mpi_region_is_call(region) ? "mpi" : "state");
    put_time(writer, "ts", (double)span->start_ns);
    if (is_instant)
        json_text(json, "s", "t");
    else
        put_time(writer, "dur", (double)(span->end_ns - span->start_ns));
    json_open_object(json, "args");
    if (span->count > 1)
        json_integer(json, "calls", span->count);
    if (span->bytes > 0)
        json_integer(json, "bytes", span->bytes);
    if (span->wait_ns > 0) {
        json_text(json, "wait", wait_kind_phrase(span->wait_kind));
        json_number(json, "wait_s", (double)span->wait_ns / 1e9);
    }
    if (span->wait_ns > 0 && span->culprit != MPI_NONE)
        json_integer(json, "waited_for_rank", mpi->processes[span->culprit].rank);
    if (span->site >= 0)
        put_site(writer, &mpi->sites[span->site]);
    return end_event(writer, error);
}

static int put_flow_end(struct writer *writer, const struct trace_message *message, bool is_send,
                        struct error *error)
{
    struct json *json = &writer->json;

    start_event(writer, is_send ? "s" : "f", "message",
                thread_track(writer, is_send ? message->from_thread : message->to_thread));
    json_text(json, "cat", "message");
    json_integer(json, "id", writer->flow_count);
    /* A flow is tied to the slice that is open at its time, so it lies just inside the call. */
    put_time(writer, "ts", (double)(is_send ? message->send_ns + 1 : message->receive_ns - 1));
    if (!is_send)
        json_text(json, "bp", "e");
    json_open_object(json, "args");
    if (is_send) {
        json_integer(json, "tag", message->tag);
        json_integer(json, "bytes", message->bytes);
    }
    return end_event(writer, error);
}

static int put_message_cb(void *context, const struct trace_message *message, struct error *error)
{
    struct writer *writer = context;

    writer->flow_count++;
    return put_flow_end(writer, message, true, error) < 0
               ? -1
               : put_flow_end(writer, message, false, error);
}

/* File operations have tracks of their own, since their threads go by other numbers. */
static int find_file_track(struct writer *writer, const struct io_operation *operation,
                           struct track *track, struct error *error)
{
    const struct io_process *process = &operation->process;
    struct node *node = NULL;
    char name[64];

    if (process->node)
        HASH_FIND_STR(writer->job->nodes_by_name, process->node, node);
    struct table_slot *slot = row_slot(writer, node, process->pid, process->rank);
    if (!slot)
        return error_no_memory(error);
    track->pid = slot->number ? (int64_t)slot->number
                              : add_process_row(writer, 0, process->rank, process->pid,
                                                process->node, error);
    if (track->pid < 0)
        return -1;
    slot->number = (size_t)track->pid;

    slot = table_add(&writer->file_tracks,
                     (struct table_key){(int32_t)track->pid, (int32_t)operation->module,
                                        (int32_t)(operation->thread ^ operation->thread >> 32)});
    if (!slot)
        return error_no_memory(error);
    bool is_new = !slot->number;
    if (is_new)
        slot->number = (size_t)++writer->track_count;
    track->tid = (int64_t)slot->number;
    if (!is_new)
        return 0;
    snprintf(name, sizeof(name), "Files (%s)", io_module_names[operation->module].title);
    return put_name(writer, "thread_name", *track, name, error);
}

static int put_operation_cb(void *context, const struct io_operation *operation,
                            struct error *error)
{
    static const char *const names[IO_CALL_COUNT] = {
        [IO_READ] = "read",   [IO_WRITE] = "write", [IO_OPEN] = "open",
        [IO_CLOSE] = "close", [IO_SEEK] = "seek",   [IO_STAT] = "stat",
        [IO_SYNC] = "sync",   [IO_MMAP] = "mmap",   [IO_OTHER] = "other",
    };
    struct writer *writer = context;
    struct json *json = &writer->json;
    struct track track;

    if (find_file_track(writer, operation, &track, error) < 0)
        return -1;
    start_event(writer, "X", names[operation->call], track);
    json_text(json, "cat", "file");
    put_time(writer, "ts", operation->start_s * 1e9);
    put_time(writer, "dur", round((operation->end_s - operation->start_s) * 1e9));
    json_open_object(json, "args");
    json_text(json, "path", operation->path);
    if (operation->offset >= 0)
        json_integer(json, "offset", operation->offset);
    if (operation->bytes >= 0)
        json_integer(json, "bytes", operation->bytes);
    return end_event(writer, error);
}

static int put_counter(struct writer *writer, const char *name, int64_t pid, double time_s,
                       double value, struct error *error)
{
    start_event(writer, "C", name, (struct track){.pid = pid});
    put_time(writer, "ts", round(time_s * 1e9));
    json_open_object(&writer->json, "args");
    json_number(&writer->json, "value", value);
    return end_event(writer, error);
}

static int put_series(struct writer *writer, const struct series *series, int64_t pid,
                      struct error *error)
{
    struct series_cursor cursor;
    struct span span, last = {.value = NAN};
    char name[NAME_BYTES];
    int status;

    snprintf(name, sizeof(name), "%s%s%s%s%s%s", series->name, series->device ? ", " : "",
             series->device ? series->device : "", *series->unit ? " (" : "", series->unit,
             *series->unit ? ")" : "");
    series_cursor_start(&cursor, series);
    for (; (status = series_cursor_next(&cursor, &span, error)) > 0; last = span)
        if (span.value != last.value &&
            put_counter(writer, name, pid, span.start_s, span.value, error) < 0)
            return -1;
    return status < 0 || isnan(last.value)
               ? status
               : put_counter(writer, name, pid, last.end_s, last.value, error);
}

static int put_nodes(struct writer *writer, struct error *error)
{
    char name[NAME_BYTES];

    for (size_t i = 0; i < writer->job->node_count; i++) {
        const struct node *node = writer->job->nodes[i];
        snprintf(name, sizeof(name), *node->name ? "Node %s" : "Metrics%s", node->name);
        int64_t pid = node->series_count ? add_row(writer, name, error) : 0;
        for (size_t j = 0; j < node->series_count; j++)
            if (pid < 0 || put_series(writer, node->series[j], pid, error) < 0)
                return -1;
    }
    return 0;
}

static int put_events(struct writer *writer, struct error *error)
{
    struct replay_visitor replay = {
        .span = put_span_cb, .instant = put_span_cb, .message = put_message_cb, .context = writer};
    struct io_visitor files = {.operation = put_operation_cb, .context = writer};

    if (put_processes(writer, error) < 0 ||
        trace_replay(&writer->job->mpi, &replay, NULL, error) < 0 ||
        (writer->job->io.traced && io_visit(writer->job, &files, error) < 0))
        return -1;
    return put_nodes(writer, error);
}

static int perfetto_write(const struct job *job, const char *path, struct error *error)
{
    struct writer writer = {.job = job};
    struct output output;
    struct error later;

    if (!job->mpi.thread_count && !job->io.traced)
        return outline_fail_untraced(job, error);
    if (output_open(&output, path, error) < 0)
        return -1;
    json_start(&writer.json, output.stream, JSON_COMPACT);
    json_open_object(&writer.json, NULL);
    json_text(&writer.json, "displayTimeUnit", "ns");
    json_open_array(&writer.json, "traceEvents");
    int status = put_events(&writer, error);
    json_close_array(&writer.json);
    json_close_object(&writer.json);
    fputc('\n', output.stream);
    status |= json_finish(&writer.json, status < 0 ? &later : error);
    table_release(&writer.rows);
    table_release(&writer.file_tracks);
    return output_close(&output, status, error);
}

const struct format perfetto_format = {
    .name = "perfetto",
    .write = perfetto_write,
};
