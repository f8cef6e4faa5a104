#include "fuzz/foreign.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

#include "analysis/analysis.h"
#include "formats/format.h"
#include "report/digest.h"
#include "report/document.h"
#include "report/io.h"
#include "report/mpi.h"
#include "trace/clocks.h"

enum {
    /* A few bytes can stand for a large job, whose work is long by right. */
    MOST_PROCESSES = 2000,
    MOST_NODES = 50,
};

/* The length of the file name that ends the line, or 0. */
static size_t name_length(const uint8_t *at, const uint8_t *end)
{
    size_t length = 0;

    while (at + length < end && length < 40 && (isalnum(at[length]) || at[length] == '.'))
        length++;
    return at + length < end && at[length] == '\n' && isalnum(*at) && memchr(at, '.', length)
               ? length
               : 0;
}

const char *foreign_save(const uint8_t *data, size_t size)
{
    const uint8_t *end = data + size;

    fuzz_empty_folder();
    if (size < 3 || memcmp(data, "@@", 2) != 0)
        return fuzz_file("input", data, size);
    for (const uint8_t *at = data + 2, *next; at < end; at = next + 3) {
        bool is_inner = *at == '+';
        size_t length = name_length(at += is_inner, end);
        char name[48];

        if (!length)
            break;
        snprintf(name, sizeof(name), "%s%.*s", is_inner ? "t/" : "", (int)length, at);
        at += length + 1;
        next = memmem(at, (size_t)(end - at), "\n@@", 3);
        fuzz_file(name, at, (size_t)((next ? next : end) - at));
        if (!next)
            break;
    }
    return fuzz_folder();
}

static void check_series(const struct series *series)
{
    struct series_cursor cursor;
    struct error error;
    struct span span;
    double last_start_s = -INFINITY;
    int status;

    require(series->name && series->unit);
    series_cursor_start(&cursor, series);
    while ((status = series_cursor_next(&cursor, &span, &error)) > 0) {
        require(span.start_s >= last_start_s && span.end_s >= span.start_s);
        require(!isnan(span.value));
        last_start_s = span.start_s;
    }
    require(status == 0);
}

static bool is_index(int32_t index, size_t count)
{
    return index == MPI_NONE || (size_t)index < count;
}

static void check_thread(const struct job_mpi *mpi, const struct trace_thread *thread)
{
    static struct trace_block block;
    int64_t last_start_ns = 0, count = 0, depth = 0;
    struct error error;

    require((size_t)thread->process < mpi->process_count);
    for (size_t i = 0; i < thread->block_count; i++) {
        require(trace_read_block(mpi, thread, i, &block, &error) == 0);
        for (const struct trace_event *event = block.events; event < block.events + block.count;
             event++, count++) {
            require(event->start_ns >= last_start_ns && event->end_ns >= event->start_ns);
            last_start_ns = event->start_ns;
            depth += (event->kind == TRACE_ENTER) - (event->kind == TRACE_LEAVE);
            require(depth >= 0);
            if (event->kind <= TRACE_INSTANT)
                require((size_t)event->region < mpi->region_count &&
                        is_index(event->payload, block.payload_count));
            else
                require(is_index(event->peer, mpi->process_count) &&
                        is_index(event->communicator, mpi->communicator_count));
        }
    }
    require(count == thread->event_count);
}

static void check_job(const struct job *job)
{
    require(!isinf(job->duration_s) && !(job->duration_s < 0) && !isinf(job->start_unix_s));
    for (size_t i = 0; i < job->node_count; i++)
        for (size_t j = 0; j < job->nodes[i]->series_count; j++)
            check_series(job->nodes[i]->series[j]);
    for (size_t i = 0; i < job->mpi.thread_count; i++)
        check_thread(&job->mpi, &job->mpi.threads[i]);
}

static bool is_small(const struct job *job)
{
    size_t members = 0;

    for (size_t i = 0; i < job->mpi.communicator_count; i++)
        members += job->mpi.communicators[i].member_count;
    return job->node_count <= MOST_NODES && members <= MOST_PROCESSES &&
           job->io.ranks <= MOST_PROCESSES;
}

/* Only a damaged trace has a process in one communicator twice. */
static bool has_repeated_members(const struct job_mpi *mpi)
{
    for (size_t i = 0; i < mpi->communicator_count; i++) {
        size_t known = 0;
        for (size_t j = 0; j < mpi->communicators[i].member_count; j++)
            known += mpi->communicators[i].members[j] != MPI_NONE;
        if (known > mpi->process_count)
            return true;
    }
    return false;
}

/* What Sonde writes in these formats, it must read. */
static bool must_read_back(const struct job *job, const char *name)
{
    return !strcmp(name, "darshan") || (!strcmp(name, "clog2") && job->mpi.region_count > 0 &&
                                        !has_repeated_members(&job->mpi));
}

static void write_as(const struct job *job, const char *name)
{
    const struct format *format = format_find_writer(name);
    struct error error;
    char path[4096];

    /* Its archive has a value for each step of each node, however few were measured. */
    if (!strcmp(name, "clustercockpit") && job->duration_s > 1000)
        return;
    snprintf(path, sizeof(path), "%s/written-%s", fuzz_folder(), name);
    if (format->write_reduced)
        format->write_reduced(job, path, &error);
    if (format->write(job, path, &error) < 0 || !must_read_back(job, name))
        return;
    struct job *again = format_read(path, &error);
    require(again);
    job_destroy(again);
}

void foreign_report(struct job *job)
{
    static struct rules *rules;
    static FILE *nowhere;
    struct screen screen;
    struct error error;
    struct json json;

    require((rules = rules ?: rules_create(&error)));
    require((nowhere = nowhere ?: fopen("/dev/null", "we")));
    if (!is_small(job) || clocks_align(job, &error) < 0)
        return;
    struct diagnosis *diagnosis = analysis_diagnose(job, rules, &error);
    if (!diagnosis)
        return;
    screen_start(&screen, nowhere);
    digest_write(&screen, diagnosis, "input");
    io_text_write(&screen, diagnosis);
    mpi_text_write(&screen, diagnosis);
    screen_finish(&screen, &error);
    json_start(&json, nowhere, JSON_COMPACT);
    document_write_long(&json, diagnosis, DOCUMENT_STAGES | DOCUMENT_IO | DOCUMENT_MPI, &error);
    json_finish(&json, &error);
    diagnosis_destroy(diagnosis);
}

struct job *foreign_open(const char *path)
{
    struct error error = {""};
    struct job *job = format_read(path, &error);

    require(job || error.text[0]);
    if (job)
        check_job(job);
    return job;
}

void foreign_read(const char *path, const char *const *writers)
{
    struct job *job = foreign_open(path);

    if (!job)
        return;
    for (; *writers && is_small(job); writers++)
        write_as(job, *writers);
    foreign_report(job);
    job_destroy(job);
}
