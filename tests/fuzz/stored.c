#include "fuzz/stored.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "analysis/analysis.h"
#include "base/file.h"
#include "fuzz/fuzz.h"
#include "report/document.h"

const struct rules *stored_rules(void)
{
    static struct rules *rules;
    struct error error;

    require(rules || (rules = rules_create(&error)));
    return rules;
}

struct buffer stored_example(const char *name)
{
    const char *source = getenv("SONDE_SOURCE");
    struct buffer contents = {0};
    struct error error;
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/tests/store/format-1/%s", source ? source : ".", name);
    require(file_read(path, 1 << 20, &contents, &error) == 0);
    return contents;
}

static int operation_cb(void *context, const struct io_operation *operation, struct error *error)
{
    (void)error;
    require(operation->module < IO_MODULE_COUNT && operation->call < IO_CALL_COUNT);
    *(size_t *)context += strlen(operation->path);
    return 0;
}

static int file_cb(void *context, const struct io_file *file, struct error *error)
{
    (void)error;
    require(file->module < IO_MODULE_COUNT);
    *(size_t *)context += strlen(file->path);
    return 0;
}

static int heat_cb(void *context, const struct io_heat *heat, struct error *error)
{
    (void)error;
    for (size_t i = 0; i < heat->bin_count; i++)
        *(size_t *)context += heat->read_bytes[i] != heat->written_bytes[i];
    return 0;
}

static void read_series(const struct node *node)
{
    static struct series_cursor cursor;
    struct error error;
    struct span span;

    for (size_t i = 0; i < node->series_count; i++) {
        series_cursor_start(&cursor, node->series[i]);
        while (series_cursor_next(&cursor, &span, &error) > 0)
            require(!isnan(span.value));
    }
}

static bool is_index(int32_t index, int32_t lowest, size_t count)
{
    return index >= lowest && index < (int64_t)count;
}

/* A source promises to have checked every index. */
static void check_event(const struct job_mpi *mpi, const struct trace_block *block,
                        const struct trace_event *event)
{
    require(event->kind < TRACE_KIND_COUNT && event->start_ns <= event->end_ns);
    if (event->kind > TRACE_INSTANT)
        require(is_index(event->peer, MPI_ANY, mpi->process_count) &&
                is_index(event->communicator, MPI_NONE, mpi->communicator_count));
    else
        require(is_index(event->region, 0, mpi->region_count) &&
                is_index(event->site, MPI_NONE, mpi->site_count) &&
                is_index(event->payload, MPI_NONE, block->payload_count));
}

static void read_trace(const struct job_mpi *mpi)
{
    static struct trace_block block;
    struct error error;

    for (size_t i = 0; i < mpi->thread_count; i++)
        for (size_t index = 0; index < mpi->threads[i].block_count &&
                               trace_read_block(mpi, &mpi->threads[i], index, &block, &error) == 0;
             index++)
            for (size_t j = 0; j < block.count; j++)
                check_event(mpi, &block, &block.events[j]);
}

static void write_document(const struct diagnosis *diagnosis)
{
    FILE *out = fopen("/dev/null", "w");
    struct error error;
    struct json json;

    require(out);
    json_start(&json, out, JSON_COMPACT);
    document_write_long(&json, diagnosis, DOCUMENT_IO | DOCUMENT_MPI, &error);
    json_finish(&json, &error);
    fclose(out);
}

void stored_use(struct job *job, size_t input_bytes)
{
    struct error error;

    if (!job)
        return;
    io_visit(
        job,
        &(struct io_visitor){
            .file = file_cb, .heat = heat_cb, .operation = operation_cb, .context = &(size_t){0}},
        &error);
    for (size_t i = 0; i < job->node_count; i++)
        read_series(job->nodes[i]);
    read_trace(&job->mpi);

    struct diagnosis *diagnosis =
        input_bytes % 4 == 1 ? analysis_diagnose(job, stored_rules(), &error) : NULL;
    if (diagnosis)
        write_document(diagnosis);
    diagnosis_destroy(diagnosis);
    job_destroy(job);
}
