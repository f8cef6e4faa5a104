#include "store/series_writer.h"

#include <math.h>
#include <stdlib.h>

#include "store/description.h"

static bool is_share_of_cores(const struct series *series)
{
    return series->scope == SERIES_JOB && series->metric != METRIC_FOREIGN &&
           (metric_catalogue[series->metric].scale == SCALE_CORE_PERCENT ||
            series->metric == METRIC_CPU_IOWAIT);
}

bool series_rests_at_zero(const struct series *series)
{
    return series->name && series->scope == SERIES_JOB && series->kind != SERIES_LEADING &&
           series->metric != METRIC_FOREIGN && series->metric != METRIC_CPU_OTHER &&
           series->metric != METRIC_IPC;
}

struct series_writer *series_writer_create(struct database *database, int64_t id,
                                           struct bytes fields, const struct node *node,
                                           double cores, double offset_s)
{
    struct series_writer *writer = calloc(1, sizeof(*writer));

    if (!writer)
        return NULL;
    struct series *series = &writer->series;
    *series = (struct series){.node = node,
                              .offset_s = offset_s,
                              .summary = {.lowest = INFINITY, .highest = -INFINITY},
                              .read_block = database_read_block,
                              .source = &writer->stored};
    writer->stored = (struct stored_series){.database = database, .id = id};
    buffer_append(&writer->fields, fields.data, fields.length);
    if (writer->fields.failed) {
        series_writer_destroy(writer);
        return NULL;
    }
    fields = bytes_of(&writer->fields);
    if (description_is_series(fields)) {
        series->name = fields_text(fields, "name");
        series->unit = fields_text(fields, "unit");
        series->device = fields_text(fields, "device");
        series->metric = metric_find(series->name);
        writer->stored.quantum = description_read_series(fields, series);
        writer->scale = is_share_of_cores(series) && cores < node->cores ? cores / node->cores : 1;
        series->factor *= writer->scale;
        series_cursor_start(&writer->cursor, series);
    }
    return writer;
}

void series_writer_destroy(struct series_writer *writer)
{
    if (writer)
        buffer_release(&writer->fields);
    free(writer);
}

int series_writer_flush(struct series_writer *writer, struct error *error)
{
    struct stored_series *stored = &writer->stored;
    size_t rows = writer->rows;

    if (!rows)
        return 0;
    writer->rows = 0;
    writer->samples += (int64_t)rows;
    if (writer->series.name) {
        database_fill_block(&writer->cursor.block, writer->times_us, writer->values, rows,
                            stored->quantum);
        series_cursor_add_up(&writer->cursor, &writer->series.summary);
    }
    return database_insert_block(stored->database, stored->id, stored->block_count++,
                                 writer->times_us, writer->values, rows, error);
}

int series_writer_add_sealed(struct series_writer *writer, const struct sealed_block *block,
                             struct error *error)
{
    struct series_totals *summary = &writer->series.summary;
    struct stored_series *stored = &writer->stored;

    if (series_writer_flush(writer, error) < 0)
        return -1;
    writer->samples += (int64_t)block->rows;
    summary->integral += block->totals.integral * writer->scale;
    summary->covered_s += block->totals.covered_s;
    summary->lowest = fmin(summary->lowest, block->totals.lowest * writer->scale);
    summary->highest = fmax(summary->highest, block->totals.highest * writer->scale);
    summary->samples += block->totals.samples;
    summary->dropped += block->totals.dropped;
    series_cursor_resume(
        &writer->cursor,
        (struct sample){block->previous.time_s + writer->series.offset_s, block->previous.value});
    return database_insert_encoded(stored->database, stored->id, stored->block_count++,
                                   block->first_us, block->last_us, block->data, error);
}

static void put_summary(struct buffer *row, struct series_writer *writer)
{
    const struct series_totals *summary = &writer->series.summary;

    series_cursor_add_up_end(&writer->cursor, &writer->series.summary);
    fields_put_number(row, "factor", writer->series.factor);
    fields_put_integer(row, "spans", (int64_t)summary->samples);
    fields_put_integer(row, "dropped", (int64_t)summary->dropped);
    fields_put_number(row, "covered_s", summary->covered_s);
    if (summary->covered_s > 0) {
        fields_put_number(row, "min", summary->lowest);
        fields_put_number(row, "avg", summary->integral / summary->covered_s);
        fields_put_number(row, "max", summary->highest);
    }
}

int series_writer_finish(struct series_writer *writer, struct error *error)
{
    struct buffer row = {0};

    if (series_writer_flush(writer, error) < 0)
        return -1;
    buffer_append(&row, writer->fields.data, writer->fields.length);
    if (writer->series.name)
        put_summary(&row, writer);
    fields_put_integer(&row, "series", writer->stored.id);
    fields_put_integer(&row, "node", (int64_t)writer->series.node->index);
    fields_put_integer(&row, "blocks", writer->stored.block_count);
    fields_put_integer(&row, "samples", writer->samples);
    fields_put_number(&row, "offset_s", writer->series.offset_s);
    int status = database_insert(writer->stored.database, TABLE_SERIES, bytes_of(&row), error);
    buffer_release(&row);
    return status;
}
