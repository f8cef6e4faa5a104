#include "formats/rows.h"

#include <stdint.h>
#include <string.h>

static bool is_blank(char character)
{
    return character == ' ' || character == '\t';
}

/* Cells past the limit are only counted. */
static void add_cell(struct rows *rows, char *cell)
{
    if (rows->count++ < MAX_COLUMNS)
        rows->cells[rows->count - 1] = cell;
}

/* Most lines have no quotes, and splitting them in place takes a third of libcsv's time. */
static void split_plain(struct rows *rows)
{
    const char separator = rows->separator;

    for (char *at = rows->text.data, last = separator; last; at++) {
        while (is_blank(*at) && *at != separator)
            at++;
        char *cell = at;
        while (*at && *at != separator)
            at++;
        last = *at;
        char *end = at;
        while (end > cell && is_blank(end[-1]))
            end--;
        *end = '\0';
        add_cell(rows, cell);
    }
}

/* A unit in brackets belongs to the name before it. */
static bool ends_aligned_cell(const struct rows *rows, const char *at)
{
    if (*at != ' ')
        return !*at || *at == '\t';
    if (rows->separator == SEPARATOR_WIDE)
        return !at[1] || is_blank(at[1]);
    return at[1] != '(' && (at[1] != '[' || !strncmp(at + 1, "[N/A]", 5));
}

static void split_aligned(struct rows *rows)
{
    for (char *at = rows->text.data; *(at += strspn(at, " \t"));) {
        char *quote = *at == '"' ? strchr(at + 1, '"') : NULL;
        add_cell(rows, quote ? at + 1 : at);
        if (quote)
            at = quote;
        while (!quote && !ends_aligned_cell(rows, at))
            at++;
        if (*at)
            *at++ = '\0';
    }
}

static void cell_cb(void *cell, size_t length, void *context)
{
    struct rows *rows = context;

    buffer_append(&rows->text, cell, length);
    buffer_append(&rows->text, "", 1);
}

static void row_cb(int terminator, void *context)
{
    (void)terminator;
    ((struct rows *)context)->row_ended = true;
}

/* A quoted cell may go on over several lines. */
static int split_quoted(struct rows *rows, const char *line, size_t length, struct error *error)
{
    if (!rows->has_parser && csv_init(&rows->parser, CSV_REPALL_NL) != 0)
        return error_no_memory(error);
    rows->has_parser = true;
    rows->row_ended = false;
    csv_set_delim(&rows->parser, (unsigned char)rows->separator);
    csv_set_blk_size(&rows->parser, 1 << 16);
    for (size_t total = length;; total += length + 1) {
        if (csv_parse(&rows->parser, line, length, cell_cb, row_cb, rows) != length ||
            csv_parse(&rows->parser, "\n", 1, cell_cb, row_cb, rows) != 1 || rows->text.failed)
            return error_no_memory(error);
        if (rows->row_ended)
            break;
        int status = source_line(rows->source, &line, &length, error);
        if (status <= 0 || total > SOURCE_MAX_LINE_BYTES) {
            csv_fini(&rows->parser, NULL, NULL, NULL);
            return status < 0 ? -1
                              : error_set(error, "line %zu: a quote is not closed%s", rows->line,
                                          status ? " within the limit of 1 MiB" : "");
        }
    }
    for (size_t at = 0; at < rows->text.length; at += strlen(rows->text.data + at) + 1)
        add_cell(rows, rows->text.data + at);
    return 0;
}

static int split(struct rows *rows, const char *line, size_t length, struct error *error)
{
    bool aligned = rows->separator == SEPARATOR_BLANKS || rows->separator == SEPARATOR_WIDE;

    rows->count = 0;
    buffer_clear(&rows->text);
    if (!aligned && memchr(line, '"', length))
        return split_quoted(rows, line, length, error);
    buffer_append(&rows->text, line, length);
    if (rows->text.failed)
        return error_no_memory(error);
    (aligned ? split_aligned : split_plain)(rows);
    return 0;
}

static bool is_filler(const char *line, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (!strchr(" \t,;|\"-=+:_#", line[i]))
            return false;
    return true;
}

int rows_next(struct rows *rows, struct error *error)
{
    return rows_next_within(rows, SIZE_MAX, error);
}

int rows_next_within(struct rows *rows, size_t most_skipped_bytes, struct error *error)
{
    const char *line;
    size_t length, skipped_bytes = 0;
    int status;

    while ((status = source_line(rows->source, &line, &length, error)) > 0) {
        rows->line = rows->source->at.line;
        /* A spreadsheet's #N/A is a cell. */
        rows->is_comment = *line == '#' && strncmp(line, "#N/A", 4) != 0;
        if (is_filler(line, length) || (rows->is_comment && !rows->keep_comments)) {
            if ((skipped_bytes += length + 1) > most_skipped_bytes)
                return 0;
            continue;
        }
        if (split(rows, line + rows->is_comment, length - rows->is_comment, error) < 0)
            return -1;
        if (rows->count > MAX_COLUMNS)
            return error_set(error, "line %zu has more than the limit of %d columns", rows->line,
                             MAX_COLUMNS);
        return 1;
    }
    return status;
}

void rows_join(struct rows *rows, size_t first, size_t count)
{
    if (count < 2 || first + count > rows->count)
        return;
    char *end = strchr(rows->cells[first], '\0');
    for (size_t i = first + 1; i < first + count; i++) {
        size_t length = strlen(rows->cells[i]);
        *end++ = ' ';
        memmove(end, rows->cells[i], length + 1);
        end += length;
    }
    memmove(&rows->cells[first + 1], &rows->cells[first + count],
            (rows->count - first - count) * sizeof(*rows->cells));
    rows->count -= count - 1;
}

void rows_release(struct rows *rows)
{
    if (rows->has_parser)
        csv_free(&rows->parser);
    buffer_release(&rows->text);
}
