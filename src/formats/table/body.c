/* Reads a table's rows into tracks. A survey of the first rows comes first, so that 1,234 and
 * 01/02/2024 can be settled by cells further down. */
#include <ctype.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "formats/number.h"
#include "formats/table/escape.h"
#include "formats/table/table.h"
#include "formats/unit.h"

enum {
    SURVEY_ROWS = 1000,
    MAX_SURVEY_BYTES = 16 << 20, /* it goes on this far while a doubt remains */

    DAY_S = 86400,
};

struct reader {
    struct table *table;
    struct track *track;  /* of the row before */
    struct example stray; /* a line with no time, which is a footer if no row follows */
    struct buffer scratch;
};

static void keep_example(struct table *table, struct example *example, const char *text)
{
    if (!example->line)
        *example = (struct example){table->rows.line, arena_text(&table->arena, text)};
}

static void note_mark(struct table *table, struct column *column, char mark)
{
    if (mark == '.')
        table->marks.point = column->marks.point = true;
    else if (mark == ',')
        table->marks.comma = column->marks.comma = true;
}

/* The decimal mark that a column's own cells prove or else the table's, or 0. */
static char decimal_mark(const struct table *table, const struct column *column)
{
    struct marks marks = column->marks.point != column->marks.comma ? column->marks : table->marks;

    return (char)(marks.point == marks.comma ? 0 : marks.point ? '.' : ',');
}

static int fail_doubtful(const struct column *column, struct example cell, struct error *error)
{
    return error_set(error,
                     "line %zu: '%.40s' in column '%.60s' may have decimals or thousands; save the "
                     "table with decimal points and no thousands separators",
                     cell.line, cell.text, column->heading);
}

/* Gives 1 for a number, 0 for anything else, or -1. */
static int read_number(struct table *table, struct column *column, const char *cell,
                       struct number *number, struct error *error)
{
    if (!number_parse(cell, number))
        return 0;
    if (!*number->suffix)
        note_mark(table, column, number->decimal_mark);
    if (!number->doubtful_mark)
        return 1;
    char mark = decimal_mark(table, column);
    if (!mark && (number->doubtful_mark == ',' || table->marks.comma))
        return fail_doubtful(column, (struct example){table->rows.line, cell}, error);
    if (!mark)
        keep_example(table, &column->first_doubtful, cell);
    else if (mark != number->doubtful_mark)
        number->value = round(number->value * 1000);
    return 1;
}

/* The factor from a cell's own unit to the one that the column stores, or NaN. */
static double suffix_factor(struct column *column, const char *suffix)
{
    struct unit unit;

    if (column->metric != METRIC_FOREIGN) {
        column->unit = metric_catalogue[column->metric].unit;
        return unit_factor_to_metric(suffix, column->metric) / column->factor;
    }
    if (!unit_parse(suffix, &unit) || !*unit.base)
        return NAN;
    if (!column->unit)
        column->unit = unit.base;
    return strcmp(column->unit, unit.base) == 0 ? unit.factor / column->factor : NAN;
}

static void note_text(struct table *table, struct column *column, const char *cell)
{
    keep_example(table, &column->first_text, cell);
    column->text_varies |= strcmp(column->first_text.text, cell) != 0;
    column->texts++;
}

static int read_value(struct table *table, struct column *column, const char *cell, double *value,
                      struct error *error)
{
    struct number number;
    int status = *cell ? read_number(table, column, cell, &number, error) : 0;

    *value = NAN;
    if (status > 0)
        *value = number.value * (*number.suffix ? suffix_factor(column, number.suffix) : 1);
    if (!isnan(*value))
        column->numbers++;
    else if (status >= 0 && !number_is_missing(cell))
        note_text(table, column, cell);
    return status < 0 ? -1 : 0;
}

static const char *time_text(struct reader *reader)
{
    const struct table *table = reader->table;
    const struct rows *rows = &table->rows;

    if (table->time >= rows->count)
        return "";
    if (table->date >= rows->count)
        return rows->cells[table->time];
    buffer_clear(&reader->scratch);
    buffer_printf(&reader->scratch, "%s %s", rows->cells[table->date], rows->cells[table->time]);
    return buffer_text(&reader->scratch);
}

static int read_date(struct table *table, const char *text, double *time_s, struct error *error)
{
    struct date date;

    if (!date_parse(text, table->date_order, &date))
        return TIME_UNSEEN;
    if (date.doubtful || (date.shown && table->date_order && date.shown != table->date_order))
        return error_set(error,
                         "line %zu: cannot tell day from month in '%.40s'; write dates as "
                         "2024-03-01",
                         table->rows.line, text);
    if (date.shown)
        table->date_order = date.shown;
    if (date.lacks_seconds && !table->row_count)
        job_warn(table->job, "Times such as %.20s were read as hours and minutes.", text);
    *time_s = date.time_s;
    return date.has_day ? TIME_DATE : TIME_CLOCK;
}

/* Gives the time's form, TIME_UNSEEN if the row has none, or -1. */
static int read_time(struct table *table, const char *text, double *time_s, struct error *error)
{
    struct column *column = &table->columns[table->time];
    struct number number;
    int form =
        table->time_form == TIME_NUMBER ? TIME_UNSEEN : read_date(table, text, time_s, error);

    if (form != TIME_UNSEEN)
        return form;
    int status = read_number(table, column, text, &number, error);
    if (status <= 0)
        return status;
    *time_s = number.value * (*number.suffix ? suffix_factor(column, number.suffix) : 1);
    return fabs(*time_s) < 1e20 ? TIME_NUMBER : TIME_UNSEEN;
}

static struct track *add_track(struct table *table, const char *key, size_t key_bytes,
                               struct error *error)
{
    struct track *track = arena_alloc(&table->arena, 1, sizeof(*track));
    char *copy = arena_alloc(&table->arena, key_bytes + 1, 1);
    const char *device = key + strlen(key) + 1;

    if (HASH_COUNT(table->tracks) >= MAX_NODES) {
        error_format(error, "line %zu: more than the limit of %d nodes and devices",
                     table->rows.line, MAX_NODES);
        return NULL;
    }
    if (track && copy && (track->node = job_node(table->job, key)) &&
        (track->columns = arena_alloc(&table->arena, table->column_count, sizeof(double *)))) {
        memcpy(copy, key, key_bytes);
        track->device = *device ? copy + (device - key) : NULL;
        track->column_count = table->column_count;
        table->value_count += table->column_count;
        HASH_ADD_KEYPTR(hh, table->tracks, copy, key_bytes, track);
        if (HASH_ADDED(track))
            return track;
    }
    error_format(error, "out of memory");
    return NULL;
}

static int find_track(struct reader *reader, struct error *error)
{
    struct table *table = reader->table;
    char **cells = table->rows.cells, key[2 * MAX_NAME_BYTES + 2], nothing[] = "", only[] = "node";
    char *node = table->node == NO_COLUMN ? only : cells[table->node];
    char *device = table->device == NO_COLUMN ? nothing : cells[table->device], *cut;

    if (reader->track && node == only && device == nothing)
        return 0;
    if (table->exported) {
        cell_unescape(node);
        cell_unescape(device);
    }
    if (table->dialect && table->dialect->device_in_node && (cut = strrchr(node, '_'))) {
        *cut = '\0';
        device = cut + 1;
    }
    if (!*node)
        return error_set(error, "line %zu names no node; fill in column '%.60s' on every row",
                         table->rows.line, table->columns[table->node].heading);
    if (strlen(node) > MAX_NAME_BYTES || strlen(device) > MAX_NAME_BYTES)
        return error_set(error, "line %zu: a node's or device's name is over the limit of %d bytes",
                         table->rows.line, MAX_NAME_BYTES);
    size_t key_bytes = (size_t)(stpcpy(stpcpy(key, node) + 1, device) - key);
    HASH_FIND(hh, table->tracks, key, key_bytes, reader->track);
    if (!reader->track)
        reader->track = add_track(table, key, key_bytes, error);
    return reader->track ? 0 : -1;
}

/* Puts a time of day on the day that is nearest to the row before. */
static double unwrap_clock(const struct table *table, const struct track *track, double time_s)
{
    if (time_s >= DAY_S || !table->row_count)
        return time_s;
    double near_s = track->length ? track->times_s[track->length - 1] : table->tracks->times_s[0];
    return time_s + DAY_S * round((near_s - time_s) / DAY_S - 1e-9);
}

static int read_description(struct table *table, struct column *column, char *cell,
                            struct error *error)
{
    if (!*cell)
        return 0;
    if (table->exported)
        cell_unescape(cell);
    note_text(table, column, cell);
    if (column->text_varies && column->field == job_field_find("job_id"))
        return error_set(error,
                         "line %zu: the table holds several jobs, %.40s and %.40s; keep the rows "
                         "of one",
                         table->rows.line, column->first_text.text, cell);
    return 0;
}

static int store_row(struct reader *reader, double time_s, struct error *error)
{
    struct table *table = reader->table;

    if (find_track(reader, error) < 0)
        return -1;
    struct track *track = reader->track;
    if (table->time_form == TIME_CLOCK)
        time_s = unwrap_clock(table, track, time_s);
    if (track_add_row(track, time_s) < 0)
        return error_no_memory(error);
    for (size_t i = 0; i < table->column_count; i++) {
        struct column *column = &table->columns[i];
        char none[] = "", *cell = i < table->rows.count ? table->rows.cells[i] : none;
        double value;
        if (column->role == COLUMN_JOB && read_description(table, column, cell, error) < 0)
            return -1;
        if (column->role != COLUMN_VALUES)
            continue;
        if (read_value(table, column, cell, &value, error) < 0)
            return -1;
        if (!track->columns[i] && !isnan(value) && !track_start_column(track, i))
            return error_no_memory(error);
        if (track->columns[i])
            track->columns[i][track->length - 1] = value;
    }
    table->row_count++;
    if ((table->value_count += table->column_count) > MAX_VALUES)
        return error_set(error, "the table has more than the limit of %d cells", MAX_VALUES);
    return 0;
}

/* Cells may be missing or extra only where they, or their headings, are empty. */
static int check_width(const struct table *table, struct error *error)
{
    const struct rows *rows = &table->rows;
    bool fits = true;

    for (size_t i = rows->count; i < table->column_count; i++)
        fits &= !*table->columns[i].heading;
    for (size_t i = table->column_count; i < rows->count; i++)
        fits &= !*rows->cells[i];
    if (fits)
        return 0;
    const char *hint = rows->count < table->column_count
                           ? (rows->source->line_unfinished ? "the file is cut short"
                                                            : "write NA for a missing value")
                       : rows->separator == ','
                           ? "put quotes around cells with commas, or use decimal points"
                           : "name every column, and quote cells that hold the separator";
    return error_set(error, "line %zu has %zu cells, but the header has %zu; %s", rows->line,
                     rows->count, table->column_count, hint);
}

static bool repeats_header(const struct table *table)
{
    const struct rows *rows = &table->rows;

    for (size_t i = 0; i < table->column_count; i++) {
        char none[] = "", *cell = i < rows->count ? rows->cells[i] : none;
        if (table->exported)
            cell_unescape(cell);
        if (text_starts_with(cell, "\xef\xbb\xbf"))
            cell += 3;
        if (strcasecmp(cell, table->columns[i].heading) != 0)
            return false;
    }
    return true;
}

static int fail_time(const struct table *table, struct example cell, struct error *error)
{
    return error_set(error,
                     "line %zu: '%.40s' is not a time like '%.40s' on line %zu; mend or remove "
                     "that line",
                     cell.line, cell.text, table->first_time.text, table->first_time.line);
}

static int next_row(struct table *table, size_t most_skipped_bytes, struct error *error)
{
    struct rows *rows = &table->rows;
    int status = rows_next_within(rows, most_skipped_bytes, error);

    if (status > 0 && rows->count > table->column_count)
        rows_join(rows, table->time, table->time_cells);
    return status;
}

static int read_row(struct reader *reader, struct error *error)
{
    struct table *table = reader->table;
    const struct rows *rows = &table->rows;
    const char *text = time_text(reader);
    double time_s = 0;
    int form = read_time(table, text, &time_s, error);

    if (form < 0)
        return -1;
    if (!table->row_count) {
        keep_example(table, &table->first_time, text);
        table->time_form = (enum time_form)form;
    }
    if (form != TIME_UNSEEN && form == (int)table->time_form) {
        if (reader->stray.line)
            return fail_time(table, reader->stray, error);
        return check_width(table, error) < 0 ? -1 : store_row(reader, time_s, error);
    }
    if (repeats_header(table))
        return 0;
    if (!table->row_count)
        return error_set(error, "line %zu: '%.40s' is not a time", rows->line, text);
    /* A footer starts with a word, unless it is a count such as "12 rows". */
    if (isdigit((unsigned char)*text) &&
        (rows->count == table->column_count || !strpbrk(text, "rowsROWS")))
        return fail_time(table, (struct example){rows->line, text}, error);
    keep_example(table, &reader->stray, text);
    return 0;
}

/* Notes what a row proves about decimal marks and dates. */
static void survey_row(struct reader *reader, bool *doubtful_number, bool *doubtful_date)
{
    struct table *table = reader->table;
    struct number number;
    struct date date;

    if (date_parse(time_text(reader), DATE_ORDER_UNKNOWN, &date)) {
        *doubtful_date |= date.doubtful;
        if (!table->date_order)
            table->date_order = date.shown;
    }
    for (size_t i = 0; i < table->column_count && table->rows.count >= table->column_count; i++) {
        struct column *column = &table->columns[i];
        struct unit unit;
        if ((column->role != COLUMN_VALUES && i != table->time) ||
            !number_parse(table->rows.cells[i], &number) ||
            (*number.suffix && !unit_parse(number.suffix, &unit)))
            continue;
        note_mark(table, column, number.decimal_mark);
        *doubtful_number |= number.doubtful_mark == ',';
    }
}

static int survey(struct reader *reader, struct error *error)
{
    struct table *table = reader->table;
    struct source *source = table->rows.source;
    struct source_mark start = source->at;
    bool doubtful_number = false, doubtful_date = false;
    int status = 1;

    for (size_t row = 0; source->at.position < MAX_SURVEY_BYTES; row++) {
        bool doubt = (doubtful_number && !table->marks.point && !table->marks.comma) ||
                     (doubtful_date && !table->date_order);
        if ((row >= SURVEY_ROWS && !doubt) ||
            (status = next_row(table, MAX_SURVEY_BYTES, error)) <= 0)
            break;
        survey_row(reader, &doubtful_number, &doubtful_date);
    }
    source->at = start;
    source->holding = false;
    return status < 0 ? -1 : 0;
}

int table_read_body(struct table *table, struct error *error)
{
    struct reader reader = {.table = table};
    int status = survey(&reader, error);

    while (status == 0 && (status = next_row(table, SIZE_MAX, error)) > 0)
        status = read_row(&reader, error);
    buffer_release(&reader.scratch);
    if (status < 0)
        return -1;
    if (reader.stray.line)
        job_warn(table->job, "The table's lines from %zu on have no time and were left out.",
                 reader.stray.line);
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->first_doubtful.line && decimal_mark(table, column) == ',')
            return fail_doubtful(column, column->first_doubtful, error);
    }
    return table->arena.failed ? error_no_memory(error) : 0;
}
