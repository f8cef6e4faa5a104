/* Cuts a listing's rows into cells, and reads those. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "formats/accounting/job_list.h"
#include "formats/number.h"

enum {
    /* Bounds the search for the cells that hold a row's extra separators. */
    MAX_TRIES = 2000,
    MAX_UNFINISHED_BYTES = 1 << 16,
};

#define FAULT(listing, ...) \
    (snprintf((listing)->fault, sizeof((listing)->fault), __VA_ARGS__), false)

/* A spreadsheet that puts ';' between cells writes decimals with a comma. */
static void mend_decimal_comma(const struct job_list *listing, char *cell)
{
    char *comma = cell + strspn(cell, "0123456789");
    struct number number;

    if (listing->rows.separator != ';')
        return;
    if (number_parse(cell, &number) && number.doubtful_mark)
        reading_doubt(listing->reading, listing->line,
                      "the mark in a number such as 3.600 or 3,600 was taken for the decimal one; "
                      "save the table with no thousands separators");
    if (comma > cell && *comma == ',' && !strchr(cell, '.'))
        *comma = '.';
}

static bool take_average(struct job_list *listing, const struct heading *heading, const char *cell)
{
    double value;

    if (number_is_missing(cell))
        return true;
    const char *end = number_scan(cell, &value);
    if (end == cell ||
        (*end && strcmp(end + (*end == ' '), metric_catalogue[heading->metric].unit) != 0))
        return false;
    value *= heading->factor;
    if (value >= 0 && value <= metric_catalogue[heading->metric].highest)
        listing->averages[heading->metric] = value;
    else
        reading_doubt(listing->reading, listing->line,
                      "an average that is physically impossible was left out");
    return true;
}

static bool take_cell(struct job_list *listing, const struct heading *heading, char *cell)
{
    bool is_average = heading->role == HEADING_AVERAGE;

    if (!*cell || (!is_average && heading->role != HEADING_FIELD))
        return true;
    if (listing->style == LIST_TABLE && (is_average || heading->field >= ENTRY_ELAPSED))
        mend_decimal_comma(listing, cell);
    if (is_average ? !take_average(listing, heading, cell)
                   : !entry_set(&listing->entry, heading->field, cell, &listing->reading->zones))
        return FAULT(listing, "%.40s is '%.60s', which is not %s", heading->name, cell,
                     is_average ? "a number" : entry_expected(heading->field));
    if (!is_average && heading->factor != 1 && !cell[strspn(cell, "0123456789.")])
        listing->entry.numbers[heading->field] *= heading->factor;
    return true;
}

static void clear_row(struct job_list *listing)
{
    entry_clear(&listing->entry);
    for (size_t id = 0; id < METRIC_COUNT; id++)
        listing->averages[id] = NAN;
    listing->id_is_cut = false;
    listing->fault[0] = '\0';
}

static bool take_cells(struct job_list *listing, char *const *cells)
{
    clear_row(listing);
    for (size_t i = 0; i < listing->count; i++)
        if (!take_cell(listing, &listing->headings[i], cells[i]))
            return false;
    return true;
}

/* The ways to give a row's extra cells to the columns that hold free text. */
struct search {
    struct job_list *listing;
    size_t tries, ways;
    bool is_ambiguous;
    unsigned short firsts[MAX_COLUMNS + 1], best[MAX_COLUMNS + 1]; /* each column's first cell */
};

static bool ways_differ(const struct search *search)
{
    const struct job_list *listing = search->listing;

    for (size_t i = 0; i < listing->count; i++)
        if (listing->headings[i].role != HEADING_IGNORED && !listing->headings[i].is_free_text &&
            strcmp(listing->rows.cells[search->firsts[i]], listing->rows.cells[search->best[i]]) !=
                0)
            return true;
    return false;
}

static void search_from(struct search *search, size_t column, size_t cell)
{
    struct job_list *listing = search->listing;

    for (; column < listing->count && !listing->headings[column].is_free_text; column++, cell++) {
        search->firsts[column] = (unsigned short)cell;
        if (!take_cell(listing, &listing->headings[column], listing->rows.cells[cell]))
            return;
    }
    search->firsts[column] = (unsigned short)cell;
    if (column == listing->count) {
        if (cell == listing->rows.count && !search->ways++)
            memcpy(search->best, search->firsts, (column + 1) * sizeof(*search->best));
        else if (cell == listing->rows.count)
            search->is_ambiguous |= ways_differ(search);
        return;
    }
    /* An empty cell is seldom the start of a text. */
    size_t extra = listing->rows.count - cell - (listing->count - column);
    bool takes_most = *listing->rows.cells[cell];
    for (size_t i = 0; i <= extra && (takes_most || !i) && search->tries++ < MAX_TRIES; i++)
        search_from(search, column + 1, cell + 1 + (extra - i) * takes_most);
    for (size_t i = 1; i <= extra && !takes_most && !search->ways && search->tries++ < MAX_TRIES;
         i++)
        search_from(search, column + 1, cell + 1 + i);
}

static bool take_long_row(struct job_list *listing)
{
    struct search search = {.listing = listing};
    char **cells = listing->rows.cells;

    listing->fault[0] = '\0';
    search_from(&search, 0, 0);
    if (!search.ways) {
        char clue[sizeof(listing->fault)];
        memcpy(clue, listing->fault, sizeof(clue));
        return FAULT(listing, "the row has %zu cells, but there are %zu columns%s%.170s",
                     listing->rows.count, listing->count, *clue ? ", and " : "", clue);
    }
    if (search.is_ambiguous || search.tries > MAX_TRIES)
        return FAULT(listing, "a '|' in a name or comment leaves the columns in doubt");
    for (size_t i = 0; i < listing->count; i++) {
        for (size_t cell = search.best[i] + 1U; cell < search.best[i + 1]; cell++)
            cells[cell][-1] = '|';
        cells[i] = cells[search.best[i]];
    }
    return take_cells(listing, cells);
}

/* Without a header, -p is a guess that a row with just enough cells overrules. */
static bool has_closing_separator(const struct job_list *listing, size_t cells, bool last_is_empty)
{
    return listing->ends_in_separator && last_is_empty &&
           cells > (listing->header ? 1 : listing->count);
}

static void split_parsable(struct job_list *listing)
{
    struct rows *rows = &listing->rows;

    rows->count = 1;
    rows->cells[0] = rows->text.data;
    for (char *at = rows->text.data; *at; at++) {
        if (*at != '|')
            continue;
        *at = '\0';
        if (rows->count++ < MAX_COLUMNS)
            rows->cells[rows->count - 1] = at + 1;
    }
    if (rows->count <= MAX_COLUMNS &&
        has_closing_separator(listing, rows->count, !*rows->cells[rows->count - 1]))
        rows->count--;
}

static void trim_cells(struct job_list *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        char **cell = &listing->rows.cells[i];
        *cell += strspn(*cell, " \t");
        for (char *end = strchr(*cell, '\0'); end > *cell && (end[-1] == ' ' || end[-1] == '\t');)
            *--end = '\0';
    }
}

static bool take_separated(struct job_list *listing)
{
    const struct rows *rows = &listing->rows;

    if (rows->count == listing->count) {
        /* Slurm pads nothing, but people do. */
        if (listing->style == LIST_PARSABLE && memchr(rows->text.data, ' ', rows->text.length))
            trim_cells(listing);
        return take_cells(listing, rows->cells);
    }
    if (rows->count > listing->count && rows->count < MAX_COLUMNS &&
        listing->style == LIST_PARSABLE)
        return take_long_row(listing);
    return FAULT(listing, "the row has %zu cells, but there are %zu columns", rows->count,
                 listing->count);
}

/* What remains of a cell that was too narrow. A state can be told by its start. */
static void mend_cut_cell(struct job_list *listing, const struct heading *heading, char *cell)
{
    if (heading->role != HEADING_FIELD || heading->field == ENTRY_STATE)
        return;
    if (heading->field <= ENTRY_RAW_ID) {
        listing->id_is_cut = true;
        return;
    }
    reading_doubt(listing->reading, listing->line,
                  listing->style == LIST_FIXED
                      ? "a cell is cut short, and unless it is a name it was left out; use sacct -P"
                      : "a name fills its column, and may be cut short; it was left out");
    if (heading->field != ENTRY_NAME || listing->style == LIST_QUEUE)
        *cell = '\0';
}

static bool is_cut(const struct job_list *listing, const struct heading *heading, const char *cell)
{
    if (listing->style == LIST_FIXED)
        return cell[heading->width - 1] == '+';
    return heading->field <= ENTRY_CLUSTER && *cell != ' ';
}

static bool take_fixed(struct job_list *listing)
{
    char *text = listing->rows.text.data, **cells = listing->rows.cells;
    size_t length = listing->rows.text.length;
    bool cut[MAX_COLUMNS];

    for (size_t i = 0; i < listing->count; i++) {
        const struct heading *heading = &listing->headings[i];
        size_t end = heading->start + heading->width;
        bool is_last = i + 1 == listing->count;
        if (end < length && (is_last ? text[end + strspn(text + end, " ")] : text[end] != ' '))
            return FAULT(listing, "the row does not fit the columns at %.40s", heading->name);
        /* Editors drop the blanks at a line's end, but only an id is aligned to the left. */
        if (heading->start < length && length < end && heading->field > ENTRY_RAW_ID &&
            heading->width < SOURCE_MAX_LINE_BYTES && text[heading->start] == ' ' &&
            text[length - 1] != ' ')
            return FAULT(listing, "the row is cut short at %.40s", heading->name);
        cells[i] = text + (heading->start < length ? heading->start : length);
        cut[i] = end <= length && is_cut(listing, heading, cells[i]);
        if (end < length)
            text[end] = '\0';
    }
    trim_cells(listing);
    listing->id_is_cut = false;
    for (size_t i = 0; i < listing->count; i++)
        if (cut[i])
            mend_cut_cell(listing, &listing->headings[i], cells[i]);
    bool id_is_cut = listing->id_is_cut, taken = take_cells(listing, cells);
    listing->id_is_cut = id_is_cut;
    return taken;
}

static size_t count_cells(const struct job_list *listing, const char *text, size_t length)
{
    size_t count = 1;

    for (size_t i = 0; i < length; i++)
        count += text[i] == '|';
    return count - has_closing_separator(listing, count, length && text[length - 1] == '|');
}

static void report_unfinished(struct job_list *listing)
{
    struct buffer *unfinished = &listing->unfinished;

    listing->line = listing->unfinished_line;
    (void)FAULT(listing, "the row has %zu cells, but there are %zu columns",
                count_cells(listing, unfinished->data, unfinished->length), listing->count);
    buffer_clear(&listing->rows.text);
    buffer_append(&listing->rows.text, unfinished->data, unfinished->length);
    buffer_clear(unfinished);
}

/* Only a text that a user chose can hold a line end. */
static bool may_go_on(const struct job_list *listing)
{
    size_t cells = count_cells(listing, listing->unfinished.data, listing->unfinished.length);

    return cells < listing->count && listing->headings[cells - 1].is_free_text &&
           listing->unfinished.length < MAX_UNFINISHED_BYTES &&
           listing->line - listing->unfinished_line < MAX_TEXT_LINES;
}

/* Gives whether there is a row now, good or bad. */
static bool take_short_line(struct job_list *listing, const char *line, size_t length)
{
    struct buffer *unfinished = &listing->unfinished;

    listing->unfinished_line = unfinished->length ? listing->unfinished_line : listing->line;
    buffer_add(unfinished, unfinished->length ? "\n" : "");
    buffer_append(unfinished, line, length);
    if (unfinished->failed || may_go_on(listing))
        return false;
    report_unfinished(listing);
    split_parsable(listing);
    take_separated(listing);
    return true;
}

static bool is_filler(const char *line, size_t length)
{
    return strspn(line, " \t-|") >= length || *line == '#';
}

/* Gives 1 if the line ends a row, good or bad, and 0 if it does not. */
static int take_line(struct job_list *listing, const char *line, size_t length)
{
    struct rows *rows = &listing->rows;

    if (!listing->unfinished.length && is_filler(line, length))
        return 0;
    while (listing->style == LIST_PARSABLE && length && strchr(" \t", line[length - 1]))
        length--;
    buffer_clear(&rows->text);
    buffer_append(&rows->text, line, length);
    if (rows->text.failed || listing->unfinished.failed)
        return error_no_memory(listing->reading->error);
    if (listing->style == LIST_PARSABLE)
        split_parsable(listing);
    bool is_short = listing->style == LIST_PARSABLE && rows->count < listing->count;
    if (!is_short && listing->unfinished.length) {
        struct source *source = listing->reading->source;
        source->at = (struct source_mark){(size_t)(line - source->bytes.data), listing->line - 1};
        report_unfinished(listing);
        return 1;
    }
    if (!is_short && (listing->style == LIST_PARSABLE ? take_separated : take_fixed)(listing))
        return 1;
    int restarted = listing->unfinished.length ? 0 : job_list_restart(listing, line, length);
    if (restarted)
        return restarted < 0 ? -1 : 0;
    return is_short ? take_short_line(listing, line, length) : 1;
}

static bool repeats_header(const struct job_list *listing)
{
    return listing->rows.count > 1 && !strcmp(listing->rows.cells[0], listing->headings[0].name) &&
           !strcmp(listing->rows.cells[1], listing->headings[1].name);
}

static int next_table_row(struct job_list *listing)
{
    struct rows *rows = &listing->rows;
    int status;

    while ((status = rows_next(rows, listing->reading->error)) > 0 && repeats_header(listing))
        continue;
    if (status <= 0)
        return status;
    listing->line = rows->line;
    while (rows->count > listing->count && !*rows->cells[rows->count - 1])
        rows->count--;
    take_separated(listing);
    return 1;
}

int job_list_next(struct job_list *listing)
{
    struct reading *reading = listing->reading;
    const char *line;
    size_t length;
    int status;

    if (listing->style == LIST_TABLE)
        return next_table_row(listing);
    while ((status = source_line(reading->source, &line, &length, reading->error)) > 0) {
        listing->line = reading->source->at.line;
        if ((status = take_line(listing, line, length)))
            return status;
    }
    if (status < 0 || !listing->unfinished.length)
        return status;
    report_unfinished(listing);
    return 1;
}
