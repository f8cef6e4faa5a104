/* Finds the header and the separator: the first line that names columns, one of them a time, and
 * has a row with such a time below it. Whatever stands above that is a title. */
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "formats/number.h"
#include "formats/table/escape.h"
#include "formats/table/table.h"
#include "formats/unit.h"

enum {
    MAX_TITLE_LINES = 200,
    MAX_TITLE_BYTES = 128 * 1024,
    MAX_TIME_CELLS = 7, /* Fri Mar 1 10:00:00 AM UTC 2024 */
};

/* How near a line came to being the header, for the message if none is. */
struct near_miss {
    struct error why;
    bool found;
};

static bool is_aligned(const struct table *table)
{
    return table->rows.separator == SEPARATOR_BLANKS || table->rows.separator == SEPARATOR_WIDE;
}

static bool is_time(const char *text)
{
    struct number number;
    struct date date;
    struct unit unit;

    return (number_parse(text, &number) && unit_parse(number.suffix, &unit)) ||
           date_parse(text, DATE_DAY_FIRST, &date);
}

static bool has_gpu_values(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        if (table->columns[i].role == COLUMN_VALUES && strstr(table->columns[i].key, "gpu"))
            return true;
    return false;
}

/* Picks one column for each role. */
static void assign_roles(struct table *table)
{
    struct column *columns = table->columns;
    size_t count = table->column_count, date = column_find(columns, count, "date");

    table->dialect = dialect_apply(columns, count, &table->arena);
    table->time = table->date = table->node = table->device = NO_COLUMN;
    for (size_t i = 0; i < count; i++) {
        if (!strcmp(columns[i].key, "gpu") && (table->exported || !has_gpu_values(table)))
            columns[i].role = COLUMN_VALUES; /* as in "time,cpu,gpu" */
        if (columns[i].role == COLUMN_NODE && table->node == NO_COLUMN)
            table->node = i;
        if (columns[i].role == COLUMN_DEVICE && table->device == NO_COLUMN)
            table->device = i;
        if (columns[i].role == COLUMN_TIME &&
            (table->time == NO_COLUMN || columns[i].time_rank < columns[table->time].time_rank))
            table->time = i;
    }
    if (date < count && date != table->time)
        table->date = date;
    for (size_t i = 0; i < count; i++)
        if (columns[i].time_rank > LAST_CERTAIN_TIME_RANK && i != table->time)
            columns[i].role = COLUMN_VALUES;
}

static int describe_columns(struct table *table, struct error *error)
{
    struct rows *rows = &table->rows;

    arena_release(&table->arena);
    table->column_count = rows->count;
    table->exported = false;
    if (!(table->columns = arena_alloc(&table->arena, rows->count, sizeof(*table->columns))))
        return error_no_memory(error);
    for (size_t i = 0; i < rows->count; i++)
        table->exported |= !strcasecmp(rows->cells[i], "job_duration");
    for (size_t i = 0; i < rows->count; i++) {
        if (table->exported)
            cell_unescape(rows->cells[i]);
        column_describe(&table->columns[i], rows->cells[i], NULL, &table->arena);
    }
    assign_roles(table);
    return table->arena.failed ? error_no_memory(error) : 0;
}

static char *unbracket(char *text)
{
    if ((*text != '(' || !text_ends_with(text, ")")) &&
        (*text != '[' || !text_ends_with(text, "]")))
        return text;
    text[strlen(text) - 1] = '\0';
    return text + 1;
}

/* Takes the row in hand as the columns' units, if it has no numbers and names any known unit. */
static bool take_units(struct table *table)
{
    struct rows *rows = &table->rows;
    struct unit unit;
    bool known = false;

    if (rows->count != table->column_count)
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        rows->cells[i] = unbracket(rows->cells[i]);
        if (is_time(rows->cells[i]) && strcmp(rows->cells[i], "1") != 0)
            return false;
        struct column trial;
        column_describe(&trial, rows->cells[i], NULL, &table->arena);
        if (unit_parse(rows->cells[i], &unit))
            known |= *unit.base != '\0';
        else if (trial.role == COLUMN_TIME)
            return false; /* this row is the header, below a row of group names */
    }
    for (size_t i = 0; known && i < rows->count; i++)
        column_describe(&table->columns[i], table->columns[i].heading, rows->cells[i],
                        &table->arena);
    if (known)
        assign_roles(table);
    return known;
}

/* The most cells, from the time's on, that make one date. */
static size_t count_time_cells(const struct table *table)
{
    const struct rows *rows = &table->rows;
    struct buffer text = {0};
    struct date date;
    size_t best = 1;

    for (size_t count = 1; count <= MAX_TIME_CELLS && table->time + count <= rows->count; count++) {
        buffer_printf(&text, "%s%s", count > 1 ? " " : "", rows->cells[table->time + count - 1]);
        if (date_parse(buffer_text(&text), DATE_DAY_FIRST, &date) && date.has_clock)
            best = count;
    }
    buffer_release(&text);
    return best;
}

static bool fits_first_row(struct table *table)
{
    struct rows *rows = &table->rows;
    struct date date;

    table->time_cells = is_aligned(table) ? count_time_cells(table) : 1;
    rows_join(rows, table->time, table->time_cells);
    if (table->time >= rows->count || !is_time(rows->cells[table->time]))
        return false;
    if (table->date != NO_COLUMN &&
        (!date_parse(rows->cells[table->time], DATE_DAY_FIRST, &date) || date.has_day))
        table->date = NO_COLUMN;
    return rows->count == table->column_count || (!is_aligned(table) && !table->time_guessed);
}

/* With no time among the names, the first column may be one, unless it is known as another thing
 * or the line is a row of values. */
static bool guess_time(struct table *table)
{
    struct column *first = &table->columns[0];

    if (first->role != COLUMN_VALUES || first->metric != METRIC_FOREIGN || first->figure ||
        is_time(first->heading))
        return false;
    first->role = COLUMN_TIME;
    table->time = 0;
    return true;
}

static void note_miss(const struct table *table, size_t line, int status, struct near_miss *miss)
{
    const struct rows *rows = &table->rows;

    if (miss->found || table->time_guessed || (is_aligned(table) && table->time > 2))
        return;
    miss->found = true;
    if (status == 0)
        error_format(&miss->why, "the table has a header on line %zu, but no rows%s", line,
                     rows->source->at.position > MAX_TITLE_BYTES
                         ? " within the limit of 128 KiB below it"
                         : "");
    else if (table->time < rows->count && !is_time(rows->cells[table->time]))
        error_format(&miss->why,
                     "line %zu: '%.40s' is not a time; write seconds, or 2024-03-01 10:00:00",
                     rows->line, rows->cells[table->time]);
    else
        error_format(&miss->why, "line %zu has %zu cells, but the header on line %zu has %zu",
                     rows->line, rows->count, line, table->column_count);
}

/* Gives 1 if the next line is the header under the current separator, 0 if not, or -1. */
static int try_header(struct table *table, struct near_miss *miss, struct error *error)
{
    struct rows *rows = &table->rows;
    struct source *source = rows->source;
    size_t line = source->at.line + 1;

    rows->keep_comments = true;
    int status = rows_next_within(rows, 0, error);
    rows->keep_comments = false;
    if (status < 0 && rows->count > MAX_COLUMNS)
        return -1;
    if (status <= 0 || rows->count < 2)
        return 0;
    /* Several tabs in a row align the columns. */
    for (size_t i = 1; rows->separator == '\t' && i + 1 < rows->count; i++)
        if (!*rows->cells[i] && *rows->cells[i + 1])
            return 0;
    if (describe_columns(table, error) < 0)
        return -1;
    if (table->time_guessed ? !guess_time(table) : table->time == NO_COLUMN)
        return 0;

    struct source_mark body = source->at;
    rows->keep_comments = true;
    if (rows_next_within(rows, MAX_TITLE_BYTES, error) > 0 && !table->time_guessed &&
        take_units(table))
        body = source->at;
    rows->keep_comments = false;
    source->at = body;
    if ((status = rows_next_within(rows, MAX_TITLE_BYTES, error)) < 0)
        return -1;
    if (status > 0 && fits_first_row(table)) {
        source->at = body;
        return 1;
    }
    note_miss(table, line, status, miss);
    return 0;
}

/* As try_header(), under each separator. Unless it gives 1, the source stays where it is. */
static int try_separators(struct table *table, struct near_miss *miss, struct error *error)
{
    static const char separators[] = {'\t', ';', ',', '|', SEPARATOR_BLANKS, SEPARATOR_WIDE};
    struct source_mark line = table->rows.source->at;

    for (size_t i = 0; i < sizeof(separators); i++) {
        table->rows.separator = separators[i];
        table->rows.count = 0;
        int status = try_header(table, miss, error);
        if (status != 0)
            return status;
        table->rows.source->at = line;
    }
    return 0;
}

/* A header may be a comment. Of several comments that would do, it is the last. */
static int search_header(struct table *table, struct near_miss *miss, struct error *error)
{
    struct source *source = table->rows.source;
    struct source_mark best = {0};
    bool found = false;
    const char *text;
    size_t length;

    while (source->at.line <= MAX_TITLE_LINES && source->at.position < MAX_TITLE_BYTES) {
        struct source_mark line = source->at;
        bool is_comment = *source_ahead(source, &length) == '#';
        if (found && !is_comment)
            break;
        int status = try_separators(table, miss, error);
        if (status < 0 || (status > 0 && !is_comment))
            return status;
        if (status > 0) {
            best = source->at = line;
            found = true;
        }
        if ((status = source_line(source, &text, &length, error)) < 0)
            return -1;
        if (status == 0)
            break;
    }
    source->at = best;
    return found ? try_separators(table, miss, error) : 0;
}

static int check_names(const struct table *table, struct error *error)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        for (size_t j = 0; j < i && column->role == COLUMN_VALUES && *column->name; j++)
            if (table->columns[j].role == COLUMN_VALUES &&
                !strcmp(table->columns[j].name, column->name))
                return error_set(error, "columns %zu and %zu are both '%.60s'; rename one", j + 1,
                                 i + 1, column->name);
    }
    return 0;
}

int table_read_header(struct table *table, struct error *error)
{
    struct source *source = table->rows.source;
    struct source_mark start = source->at;
    struct near_miss miss = {0};

    source->holding = true;
    int status = search_header(table, &miss, error);
    if (status == 0 && !miss.found) {
        source->at = start;
        table->time_guessed = true;
        status = search_header(table, &miss, error);
    }
    if (status == 0 && miss.found)
        return error_set(error, "%s", miss.why.text);
    if (status == 0)
        return error_set(error, "not a format that Sonde reads: a table needs a header line with a "
                                "column named time, and rows below it");
    return status < 0 ? -1 : check_names(table, error);
}
