/* Writes a job as CSV: time, node, device, the metrics, and then the description of the node and
 * the job, which stands only on the first row of each. A row starts wherever a sample starts or
 * ends, so nothing is resampled. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/output.h"
#include "formats/table/escape.h"
#include "formats/table/table.h"
#include "model/grid.h"

/* One metric of the node or device in hand. After its last span, both times are infinite. */
struct feed {
    struct series_cursor cursor;
    struct span span;
};

struct writer {
    const struct job *job;
    FILE *out;
    const struct series **metrics;
    size_t metric_count;
    struct feed *feeds;
    bool has_devices, has_field[JOB_FIELD_COUNT];
    uint32_t has_figure; /* a bit for each of node_figures */
    bool job_described, node_described;
    struct buffer text, place;
};

/* Blanks and other separators are quoted too, so that no reader can split a text. */
static void append_cell(struct buffer *out, const char *text)
{
    buffer_add(out, ",");
    cell_append(out, text);
}

static void write_cell(struct writer *writer, const char *text)
{
    struct buffer cell = {0};

    append_cell(&cell, text);
    fputs(buffer_text(&cell), writer->out);
    writer->text.failed |= cell.failed;
    buffer_release(&cell);
}

static void write_number(struct writer *writer, double value)
{
    fputc_unlocked(',', writer->out);
    if (isfinite(value))
        fprintf(writer->out, "%.15g", value + 0.0);
}

static void write_header(struct writer *writer)
{
    const struct job *job = writer->job;

    for (size_t i = 0; i < job->node_count; i++) {
        for (size_t j = 0; j < job->nodes[i]->series_count; j++)
            writer->has_devices |= job->nodes[i]->series[j]->device != NULL;
        for (size_t j = 0; j < node_figure_count; j++)
            if (isfinite(*node_figure(job->nodes[i], &node_figures[j])))
                writer->has_figure |= 1U << j;
    }
    fputs(writer->has_devices ? "time,node,device" : "time,node", writer->out);
    for (size_t i = 0; i < writer->metric_count; i++) {
        const struct series *metric = writer->metrics[i];
        buffer_clear(&writer->text);
        buffer_add(&writer->text, metric->name);
        if (metric->metric == METRIC_FOREIGN && *metric->unit)
            buffer_printf(&writer->text, " [%s]", metric->unit);
        write_cell(writer, buffer_text(&writer->text));
    }
    for (size_t i = 0; i < node_figure_count; i++)
        if (writer->has_figure & 1U << i)
            write_cell(writer, node_figures[i].name);
    for (size_t i = 0; i < JOB_FIELD_COUNT; i++)
        if ((writer->has_field[i] = job_field_get(job, &job_fields[i], &writer->text)))
            write_cell(writer, job_fields[i].name);
    fputc('\n', writer->out);
}

static void write_row(struct writer *writer, struct node *node, double time_s)
{
    fprintf(writer->out, "%.15g%s", time_s, buffer_text(&writer->place));
    for (size_t i = 0; i < writer->metric_count; i++)
        write_number(writer,
                     writer->feeds[i].span.start_s <= time_s ? writer->feeds[i].span.value : NAN);
    for (size_t i = 0; i < node_figure_count; i++)
        if (writer->has_figure & 1U << i)
            write_number(writer,
                         writer->node_described ? NAN : *node_figure(node, &node_figures[i]));
    for (size_t i = 0; i < JOB_FIELD_COUNT; i++) {
        if (!writer->has_field[i])
            continue;
        if (!writer->job_described && job_field_get(writer->job, &job_fields[i], &writer->text))
            write_cell(writer, buffer_text(&writer->text));
        else
            fputc_unlocked(',', writer->out);
    }
    fputc_unlocked('\n', writer->out);
    writer->job_described = writer->node_described = true;
}

/* Within the job, and rounded so that times which differ only by rounding make one row. */
static double job_time_s(const struct job *job, double time_s)
{
    return round(fmin(fmax(time_s, 0), job->duration_s) * 1e9) / 1e9;
}

/* Moves on to the first span that ends after the time. */
static int advance(const struct job *job, struct feed *feed, double time_s, struct error *error)
{
    struct span *span = &feed->span;

    while (span->end_s <= time_s || (span->end_s <= span->start_s && isfinite(span->end_s))) {
        int status = series_cursor_next(&feed->cursor, span, error);
        if (status < 0)
            return -1;
        span->start_s = status ? job_time_s(job, span->start_s) : INFINITY;
        span->end_s = status ? job_time_s(job, span->end_s) : INFINITY;
    }
    return 0;
}

/* The next time after `time_s` at which a span starts or ends, or infinity. */
static int next_time(struct writer *writer, double time_s, double *next_s, struct error *error)
{
    *next_s = INFINITY;
    for (size_t i = 0; i < writer->metric_count; i++) {
        const struct span *span = &writer->feeds[i].span;
        if (advance(writer->job, &writer->feeds[i], time_s, error) < 0)
            return -1;
        *next_s = fmin(*next_s, span->start_s > time_s ? span->start_s : span->end_s);
    }
    return 0;
}

static int write_track(struct writer *writer, struct node *node, const char *device,
                       struct error *error)
{
    double time_s, next_s, last_s = NAN, before_last_s = NAN;

    buffer_clear(&writer->place);
    append_cell(&writer->place, node->name);
    if (writer->has_devices)
        append_cell(&writer->place, device ? device : "");
    for (size_t i = 0; i < writer->metric_count; i++) {
        const struct series *series = node_series(node, writer->metrics[i]->name, device);
        double edge_s = series ? -1 : INFINITY;
        writer->feeds[i].span = (struct span){edge_s, edge_s, NAN};
        if (series)
            series_cursor_start(&writer->feeds[i].cursor, series);
    }
    if (next_time(writer, -1, &time_s, error) < 0)
        return -1;
    while (isfinite(time_s) && !ferror_unlocked(writer->out)) {
        if (next_time(writer, time_s, &next_s, error) < 0)
            return -1;
        /* A reader lets the last row last as long as the one before. Where that is wrong, a row
         * with no values ends it. */
        double assumed_end_s = fmin(2 * last_s - before_last_s, writer->job->duration_s);
        if (isfinite(next_s) || fabs(assumed_end_s - time_s) > 1e-6)
            write_row(writer, node, time_s);
        before_last_s = last_s;
        last_s = time_s;
        time_s = next_s;
    }
    return 0;
}

static bool is_first_of_device(const struct node *node, size_t index)
{
    const char *device = node->series[index]->device;

    for (size_t i = 0; device && i < index; i++)
        if (node->series[i]->device && !strcmp(node->series[i]->device, device))
            return false;
    return device != NULL;
}

static int write_node(struct writer *writer, struct node *node, struct error *error)
{
    writer->node_described = false;
    if (write_track(writer, node, NULL, error) < 0)
        return -1;
    for (size_t i = 0; i < node->series_count; i++)
        if (is_first_of_device(node, i) &&
            write_track(writer, node, node->series[i]->device, error) < 0)
            return -1;
    if (!writer->node_described)
        write_row(writer, node, 0);
    return 0;
}

static int write_job(struct writer *writer, struct error *error)
{
    if (job_list_metrics(writer->job, &writer->metrics, &writer->metric_count) < 0 ||
        !(writer->feeds = calloc(writer->metric_count + 1, sizeof(*writer->feeds))))
        return error_no_memory(error);
    write_header(writer);
    for (size_t i = 0; i < writer->job->node_count; i++)
        if (write_node(writer, writer->job->nodes[i], error) < 0)
            return -1;
    bool failed = writer->text.failed || writer->place.failed;
    return failed ? error_no_memory(error) : 0;
}

int table_write(const struct job *job, const char *path, struct error *error)
{
    struct output output;

    if (output_open(&output, path, error) < 0)
        return -1;
    struct writer writer = {.job = job, .out = output.stream};
    int status = write_job(&writer, error);
    free(writer.metrics);
    free(writer.feeds);
    buffer_release(&writer.text);
    buffer_release(&writer.place);
    return output_close(&output, status, error);
}
