#include "store/mpi/writer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/array.h"
#include "store/mpi/trace_codec.h"

enum {
    /* Of ended processes, while the disk is full. Each holds a few kilobytes. */
    MAX_WAITING_LOGS = 4096,
    /* One node's ranks may call this many times as often as the others. */
    SHARE_MARGIN = 4,
};

struct log_thread {
    struct trace_encoder encoder;
    int64_t dropped_calls; /* here; its trace has ended once there are any */
    int64_t lost_calls;    /* in the probe */
    bool ended;
};

struct mpi_log {
    struct mpi_writer *writer;
    uint64_t number;
    struct buffer definitions, profile; /* not yet written */
    struct log_thread *threads;
    size_t thread_count;
    bool closed;
    struct mpi_log *prev, *next;
};

struct mpi_writer {
    struct part_writer *part;
    struct io_writer *io;
    struct block_codec codec;
    struct buffer payload;
    struct mpi_status status;
    bool status_changed;
    struct mpi_log *logs;
    uint64_t log_count;
    size_t waiting_logs;
    int64_t short_trace_bytes, short_trace_limit_bytes;
};

struct mpi_writer *mpi_writer_create(struct part_writer *part, struct io_writer *io, bool traced)
{
    struct mpi_writer *writer = malloc(sizeof(*writer));

    if (writer)
        *writer = (struct mpi_writer){.part = part,
                                      .io = io,
                                      .status.traced = traced,
                                      .short_trace_limit_bytes = MPI_SHORT_TRACE_BYTES};
    return writer;
}

static void destroy_log(struct mpi_log *log)
{
    DL_DELETE(log->writer->logs, log);
    for (size_t i = 0; i < log->thread_count; i++)
        trace_encoder_release(&log->threads[i].encoder);
    free(log->threads);
    buffer_release(&log->definitions);
    buffer_release(&log->profile);
    free(log);
}

void mpi_writer_destroy(struct mpi_writer *writer)
{
    if (!writer)
        return;
    for (struct mpi_log *log = writer->logs, *next; log; log = next) {
        next = log->next;
        destroy_log(log);
    }
    block_codec_release(&writer->codec);
    buffer_release(&writer->payload);
    free(writer);
}

bool mpi_writer_is_tracing(const struct mpi_writer *writer)
{
    return !writer->status.trace_abandoned && !writer->status.trace_limited;
}

void mpi_writer_note_ranks(struct mpi_writer *writer, double share)
{
    writer->status_changed |= !writer->status.has_ranks;
    writer->status.has_ranks = true;
    writer->short_trace_limit_bytes =
        llround(MPI_SHORT_TRACE_BYTES * fmin(SHARE_MARGIN * share, 1));
}

/* A trace that nobody asked for is kept whole or not at all. */
static void note_trace_loss(struct mpi_writer *writer)
{
    if (!writer->status.traced && !writer->status.trace_abandoned)
        writer->status.trace_abandoned = writer->status_changed = true;
}

static bool add_frame(struct mpi_writer *writer, enum frame_type type)
{
    bool added = part_writer_add_bulk(writer->part, type, bytes_of(&writer->payload));

    buffer_clear(&writer->payload);
    return added;
}

static bool write_status(struct mpi_writer *writer)
{
    if (writer->status_changed) {
        mpi_put_status(&writer->payload, &writer->status);
        writer->status_changed = !add_frame(writer, FRAME_MPI);
    }
    return !writer->status_changed;
}

static bool write_entries(struct mpi_log *log, enum frame_type type, struct buffer *entries)
{
    struct mpi_writer *writer = log->writer;

    if (!entries->length && !entries->failed)
        return true;
    bytes_put_varint(&writer->payload, log->number);
    block_pack(&writer->codec, bytes_of(entries), &writer->payload);
    if (writer->payload.failed) /* too long, which must not spoil the other processes' frames */
        buffer_release(&writer->payload);
    else if (add_frame(writer, type))
        buffer_release(entries);
    return !entries->length && !entries->failed;
}

/* False if something is still waiting. */
static bool write_waiting(struct mpi_log *log)
{
    return write_status(log->writer) &&
           write_entries(log, FRAME_MPI_DEFINITIONS, &log->definitions) &&
           write_entries(log, FRAME_MPI_PROFILE, &log->profile);
}

void mpi_writer_flush(struct mpi_writer *writer)
{
    for (struct mpi_log *log = writer->logs, *next; log; log = next) {
        next = log->next;
        if (write_waiting(log) && log->closed) {
            writer->waiting_logs--;
            destroy_log(log);
        }
    }
    write_status(writer);
}

struct mpi_log *mpi_log_open(struct mpi_writer *writer)
{
    struct mpi_log *log = calloc(1, sizeof(*log));

    if (!log)
        return NULL;
    writer->status_changed |= !writer->log_count;
    log->writer = writer;
    log->number = writer->log_count++;
    DL_APPEND(writer->logs, log);
    return log;
}

struct buffer *mpi_log_definitions(struct mpi_log *log)
{
    return &log->definitions;
}

void mpi_log_set_profile(struct mpi_log *log, struct buffer *entries)
{
    for (size_t i = 0; i < log->thread_count; i++) {
        int64_t calls = log->threads[i].dropped_calls + log->threads[i].lost_calls;
        if (calls)
            mpi_put_lost_calls(entries, (int32_t)i, calls);
    }
    buffer_release(&log->profile);
    buffer_append(&log->profile, entries->data, entries->length);
    log->profile.failed |= entries->failed;
    write_waiting(log);
}

static struct log_thread *find_thread(struct mpi_log *log, int32_t number)
{
    while (number < MPI_MAX_THREADS && log->thread_count <= (size_t)number &&
           ARRAY_APPEND(log->threads, log->thread_count))
        ;
    if ((size_t)number < log->thread_count)
        return &log->threads[number];
    note_trace_loss(log->writer);
    return NULL;
}

static bool claim_room(struct mpi_writer *writer, int64_t bytes)
{
    if (!writer->status.traced)
        return (writer->short_trace_bytes += bytes) <= writer->short_trace_limit_bytes;
    if (io_writer_claim_trace_room(writer->io, bytes))
        return true;
    writer->status.trace_limited = writer->status_changed = true;
    return false;
}

static bool write_block(struct mpi_log *log, struct log_thread *thread)
{
    struct mpi_writer *writer = log->writer;
    struct buffer *payload = &writer->payload;

    if (!mpi_writer_is_tracing(writer) || !write_waiting(log))
        return false;
    bytes_put_varint(payload, log->number);
    bytes_put_varint(payload, (uint64_t)(thread - log->threads));
    trace_encoder_put(&thread->encoder, &writer->codec, payload);
    if (claim_room(writer, FRAME_HEAD_BYTES + (int64_t)payload->length))
        return add_frame(writer, FRAME_MPI_TRACE);
    buffer_clear(payload);
    return false;
}

static void end_block(struct mpi_log *log, struct log_thread *thread)
{
    int64_t calls = thread->encoder.calls;

    if (!thread->encoder.count || write_block(log, thread))
        return;
    thread->dropped_calls += calls;
    thread->ended = true;
    trace_encoder_release(&thread->encoder);
    thread->encoder = (struct trace_encoder){0};
    note_trace_loss(log->writer);
}

void mpi_log_add_events(struct mpi_log *log, int32_t number, const struct trace_block *block)
{
    struct log_thread *thread = find_thread(log, number);

    for (size_t i = 0; thread && i < block->count; i++) {
        const struct trace_event *event = &block->events[i];
        bool has_payload = event->kind <= TRACE_INSTANT && event->payload != MPI_NONE;
        if (thread->ended) {
            thread->dropped_calls += trace_event_calls(event);
            continue;
        }
        trace_encoder_add(&thread->encoder, event,
                          has_payload ? block->payloads[event->payload] : NULL);
        if (trace_encoder_full(&thread->encoder))
            end_block(log, thread);
    }
}

void mpi_log_flush_events(struct mpi_log *log)
{
    for (size_t i = 0; i < log->thread_count; i++)
        end_block(log, &log->threads[i]);
}

void mpi_log_note_lost_calls(struct mpi_log *log, int32_t number, int64_t calls)
{
    struct log_thread *thread = calls > 0 ? find_thread(log, number) : NULL;

    if (thread) {
        thread->lost_calls = calls;
        note_trace_loss(log->writer);
    }
}

void mpi_log_close(struct mpi_log *log)
{
    struct mpi_writer *writer = log->writer;

    if (!write_waiting(log)) {
        if (writer->waiting_logs < MAX_WAITING_LOGS) {
            writer->waiting_logs++;
            log->closed = true;
            return;
        }
        writer->status.lost_processes++;
        writer->status_changed = true;
    }
    destroy_log(log);
}
