#include "formats/table/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "formats/format.h"

static bool is_text(const char *start, size_t length)
{
    return strlen(start) == length;
}

static void table_destroy(void *source)
{
    struct table *table = source;

    for (struct track *track = table->tracks; track; track = track->hh.next)
        track_release(track);
    HASH_CLEAR(hh, table->tracks);
    rows_release(&table->rows);
    arena_release(&table->arena);
    free(table);
}

/* Leaves out the columns of text, and refuses a column of numbers with text among them. */
static int check_column(struct table *table, size_t index, struct error *error)
{
    struct column *column = &table->columns[index];
    struct job *job = table->job;

    if (column->texts && (column->metric != METRIC_FOREIGN || column->numbers >= column->texts)) {
        if (!*column->heading)
            column->heading = "with no name";
        return error_set(error,
                         "line %zu: '%.40s' in column '%.60s' is not a number%s%s; mend the cell "
                         "or leave it empty",
                         column->first_text.line, column->first_text.text, column->heading,
                         column->unit && *column->unit ? " of " : "",
                         column->unit ? column->unit : "");
    }
    if (!*column->heading && (column->numbers || column->texts))
        job_warn(job, "Column %zu has no name and was left out.", index + 1);
    else if (column->texts)
        job_warn(job, "Column '%.60s' holds text and was left out.", column->heading);
    else if (*column->heading && !column->numbers)
        job_warn(job, "Column '%.60s' has no values.", column->heading);
    else if (column->unit_unfit)
        job_warn(job, "Column '%.60s' is not in that metric's unit, so no rule uses it.",
                 column->name);
    if (column->metric != METRIC_FOREIGN && !column->numbers)
        job->unavailable[column->metric] = "its column in the table is empty";
    if (!*column->heading || column->texts)
        column->role = COLUMN_IGNORED;
    return 0;
}

/* The scope of series is set once they are there, and all else before the times are settled. */
static int describe_job(struct table *table, bool scopes, struct error *error)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->role != COLUMN_JOB || !column->texts ||
            (column->field->type == FIELD_NODE_SCOPE) != scopes)
            continue;
        if (column->text_varies)
            job_warn(table->job, "Column '%.60s' holds several texts and was left out.",
                     column->heading);
        else if (!job_field_set(table->job, column->field, column->first_text.text))
            return error_set(error, "line %zu: '%.40s' does not suit column '%.60s'",
                             column->first_text.line, column->first_text.text, column->heading);
    }
    return 0;
}

static void find_range(const struct track *track, size_t column, double *lowest, double *highest)
{
    *lowest = *highest = NAN;
    for (size_t row = 0; track->columns[column] && row < track->length; row++) {
        *lowest = fmin(*lowest, track->columns[column][row]);
        *highest = fmax(*highest, track->columns[column][row]);
    }
}

static double column_highest(const struct table *table, size_t column)
{
    double lowest, highest, result = NAN;

    for (const struct track *track = table->tracks; track; track = track->hh.next) {
        find_range(track, column, &lowest, &highest);
        result = fmax(result, highest);
    }
    return result;
}

/* A column such as cores describes the nodes if it is constant on each. Else it is a series. */
static bool take_figure(struct table *table, size_t index)
{
    const struct column *column = &table->columns[index];
    double lowest, highest;

    for (const struct track *track = table->tracks; track; track = track->hh.next) {
        find_range(track, index, &lowest, &highest);
        if (lowest < highest || lowest < 0 || isinf(highest))
            return false;
    }
    for (const struct track *track = table->tracks; track; track = track->hh.next) {
        find_range(track, index, &lowest, &highest);
        if (highest > 0 || (highest == 0 && !strcmp(column->figure->name, "gpus")))
            *node_figure(track->node, column->figure) = highest * column->factor;
    }
    return true;
}

/* A node's own value, such as its memory, is often repeated on the row of each of its GPUs. It
 * must not be added up over them. */
static bool repeats_over_devices(const struct table *table, size_t index)
{
    enum metric_id metric = table->columns[index].metric;

    if (table->exported || metric == METRIC_FOREIGN || metric == METRIC_GPU_UTIL ||
        metric == METRIC_GPU_MEMORY || HASH_COUNT(table->tracks) == table->job->node_count)
        return false;
    const struct track **firsts = calloc(table->job->node_count, sizeof(*firsts));
    bool repeats = firsts != NULL;
    for (const struct track *track = table->tracks; repeats && track; track = track->hh.next) {
        const struct track **first = &firsts[track->node->index];
        if (!track->columns[index])
            continue;
        if (!*first)
            *first = track;
        repeats = track->length == (*first)->length &&
                  memcmp(track->columns[index], (*first)->columns[index],
                         track->length * sizeof(double)) == 0;
    }
    free(firsts);
    return repeats;
}

static int add_series(struct table *table, size_t index, struct error *error)
{
    const struct column *column = &table->columns[index];
    bool of_node = repeats_over_devices(table, index);
    const char *unit = arena_text(&table->job->arena, column->unit);

    for (struct track *track = table->tracks; track; track = track->hh.next) {
        if (!track->columns[index])
            continue;
        struct series *series = bounded_series(table->job, track->node, column->name,
                                               of_node ? NULL : track->device, error);
        if (!series)
            return -1;
        if (unit)
            series->unit = unit;
        series->factor = column->factor;
        series->step_s = track->step_s;
        series->read_block = track_read_block;
        series->source = track;
        series->source_key = index;
    }
    if (column->metric == METRIC_MEMORY_USED && !unit && !table->exported) {
        double highest = column_highest(table, index);
        if (highest > 0 && highest < 1e5)
            job_warn(table->job, "memory_used was read as bytes; for another unit, name the column "
                                 "'memory_used (GB)'.");
    }
    return 0;
}

static void apply_dialect(struct table *table)
{
    const struct dialect *dialect = table->dialect;
    struct job *job = table->job;
    size_t smt = dialect->smt_key
                     ? column_find(table->columns, table->column_count, dialect->smt_key)
                     : table->column_count;
    bool has_smt = smt < table->column_count && column_highest(table, smt) > 0;

    if (job->id && !job->scheduler)
        job->scheduler = dialect->scheduler;
    if (dialect->assumption)
        job_warn(job, "%s", dialect->assumption);
    for (size_t i = 0; i < job->node_count; i++) {
        if (has_smt)
            job->nodes[i]->threads_per_core = 2;
        for (size_t j = 0; j < job->nodes[i]->series_count; j++)
            if (!job->nodes[i]->series[j]->device)
                job->nodes[i]->series[j]->scope = SERIES_NODE;
    }
}

static int check_columns(struct table *table, struct error *error)
{
    bool has_values = table->exported;

    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        bool is_place = column->role == COLUMN_TIME || column->role == COLUMN_NODE ||
                        column->role == COLUMN_DEVICE;
        if (is_place && i != table->time && i != table->date && i != table->node &&
            i != table->device)
            job_warn(table->job, "Column '%.60s' was left out, as another has the same role.",
                     column->heading);
        if (column->role == COLUMN_VALUES && check_column(table, i, error) < 0)
            return -1;
        has_values |= column->role == COLUMN_VALUES;
    }
    return has_values ? 0 : error_set(error, "the table has no column of numbers besides the time");
}

static int make_job(struct table *table, struct error *error)
{
    if (check_columns(table, error) < 0 || describe_job(table, false, error) < 0 ||
        table_settle_times(table, error) < 0)
        return -1;
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->role != COLUMN_VALUES || (column->figure && take_figure(table, i)))
            continue;
        if (add_series(table, i, error) < 0)
            return -1;
    }
    if (table->dialect)
        apply_dialect(table);
    return describe_job(table, true, error);
}

static int table_read(struct source *source, struct job *job, struct error *error)
{
    struct table *table = calloc(1, sizeof(*table));

    if (!table || job_adopt(job, table, table_destroy) < 0)
        return error_no_memory(error);
    table->job = job;
    table->rows.source = source;
    if (table_read_header(table, error) < 0 || table_read_body(table, error) < 0)
        return -1;
    return make_job(table, error);
}

const struct format table_format = {
    .name = "csv",
    .recognises = is_text,
    .read = table_read,
    .write = table_write,
};
