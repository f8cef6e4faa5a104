/* Finds a listing's style and columns. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/accounting/job_list.h"

enum {
    MAX_PREAMBLE_LINES = 20
};

static struct heading *add_heading(struct job_list *listing, const char *name, size_t length)
{
    struct heading *heading = &listing->headings[listing->count];

    for (; length && strchr(" \t\"", *name); length--)
        name++;
    while (length && strchr(" \t\"", name[length - 1]))
        length--;
    heading_describe(heading, arena_printf(&listing->arena, "%.*s", (int)length, name),
                     &listing->arena);
    listing->count += listing->count < MAX_COLUMNS;
    return heading;
}

static void split_header(struct job_list *listing, const char *line, char separator)
{
    for (const char *end;; line = end + 1) {
        end = strchrnul(line, separator);
        listing->ends_in_separator = !*line && separator == '|';
        if (!listing->ends_in_separator)
            add_heading(listing, line, (size_t)(end - line));
        if (!*end)
            return;
    }
}

/* sacct underlines each column. */
static void split_by_rule(struct job_list *listing, const char *line, const char *rule)
{
    size_t length = strlen(line);

    for (size_t start = 0, width; rule[start] == '-' && start < length; start += width + 1) {
        width = strspn(rule + start, "-");
        struct heading *heading =
            add_heading(listing, line + start, width < length - start ? width : length - start);
        heading->start = start;
        heading->width = width;
        if (rule[start + width] != ' ')
            return;
    }
}

/* squeue aligns to the right, and lets the last column run on. */
static void split_queue(struct job_list *listing, const char *line)
{
    for (size_t start = 0, end, length = strlen(line); start < length; start = end + 1) {
        end = start + strspn(line + start, " ");
        end += strcspn(line + end, " ");
        struct heading *heading = add_heading(listing, line + start, end - start);
        heading->start = start;
        heading->width = line[end + strspn(line + end, " ")] ? end - start : SOURCE_MAX_LINE_BYTES;
        if (strcmp(heading->name, "TIME") == 0) {
            heading->role = HEADING_FIELD;
            heading->field = ENTRY_ELAPSED;
        }
        if (heading->width == SOURCE_MAX_LINE_BYTES)
            return;
    }
}

static bool has_field(const struct job_list *listing, enum entry_field field)
{
    for (size_t i = 0; i < listing->count; i++)
        if (listing->headings[i].role == HEADING_FIELD && listing->headings[i].field == field)
            return true;
    return false;
}

static bool has_id(const struct job_list *listing)
{
    return has_field(listing, ENTRY_ID) || has_field(listing, ENTRY_RAW_ID);
}

/* A table of one job's samples may also have a column for the job's id. */
static bool lists_jobs(const struct job_list *listing)
{
    size_t fields = 0, averages = 0;

    for (size_t i = 0; i < listing->count; i++) {
        if (listing->headings[i].role == HEADING_SAMPLE_TIME)
            return false;
        fields += listing->headings[i].role == HEADING_FIELD;
        averages += listing->headings[i].role == HEADING_AVERAGE;
    }
    if (!has_id(listing) || fields < 2 || listing->count >= MAX_COLUMNS)
        return false;
    return (listing->style != LIST_TABLE && !averages) || has_field(listing, ENTRY_STATE) ||
           has_field(listing, ENTRY_SUBMIT) ||
           (has_field(listing, ENTRY_START) &&
            (has_field(listing, ENTRY_END) || has_field(listing, ENTRY_ELAPSED)));
}

static char commonest_separator(const char *line)
{
    char best = '\0';
    size_t most = 0;

    for (const char *separator = "|,;\t"; *separator; separator++) {
        size_t count = 0;
        for (const char *at = line; (at = strchr(at, *separator)); at++)
            count++;
        best = count > most ? *separator : best;
        most = count > most ? count : most;
    }
    return best;
}

static int begin(struct job_list *listing)
{
    arena_release(&listing->arena);
    listing->count = 0;
    listing->ends_in_separator = false;
    listing->headings = arena_alloc(&listing->arena, MAX_COLUMNS + 1, sizeof(*listing->headings));
    return listing->headings ? 0 : error_no_memory(listing->reading->error);
}

/* `next` is what follows the line. */
static int take_header(struct job_list *listing, const char *text, size_t length, const char *next)
{
    if (begin(listing) < 0)
        return -1;
    const char *line = listing->header = arena_printf(&listing->arena, "%.*s", (int)length, text);
    char separator = commonest_separator(line);

    listing->rows.separator = separator;
    if (separator) {
        listing->style = separator == '|' && *line != '"' ? LIST_PARSABLE : LIST_TABLE;
        split_header(listing, line, separator);
    } else if (text_starts_with(next, "--")) {
        listing->style = LIST_FIXED;
        split_by_rule(listing, line, next);
    } else if (text_starts_with(line + strspn(line, " "), "JOBID ")) {
        listing->style = LIST_QUEUE;
        split_queue(listing, line);
    }
    if (listing->arena.failed)
        return error_no_memory(listing->reading->error);
    if (!separator && strstr(line, "\u00a0") && strcasestr(line, "JobID"))
        return error_set(listing->reading->error,
                         "the header has no-break spaces, as text from a web page has, so its "
                         "columns cannot be told; save the listing itself");
    return lists_jobs(listing);
}

static void add_named_fields(struct job_list *listing, const char *fields)
{
    size_t start = 0;

    for (size_t length; *(fields += strspn(fields, ", ")); fields += length) {
        length = strcspn(fields, ", ");
        size_t name_length = strcspn(fields, "%, ");
        struct heading *heading = add_heading(listing, fields, name_length);
        if (name_length < length)
            heading->width = (size_t)abs((short)strtol(fields + name_length + 1, NULL, 10));
        heading->start = start;
        start += heading->width + 1;
    }
}

static int take_fields(struct job_list *listing, const char *text, size_t length)
{
    struct error *error = listing->reading->error;

    if (begin(listing) < 0)
        return -1;
    const char *line = arena_printf(&listing->arena, "%.*s", (int)length, text);
    char separator = strchr(line, '|') ? '|' : commonest_separator(line);
    listing->header = NULL;
    listing->rows.separator = separator;
    listing->style = separator == '|'                   ? LIST_PARSABLE
                     : separator && !strstr(line, "  ") ? LIST_TABLE
                                                        : LIST_FIXED;
    add_named_fields(listing, listing->reading->fields);
    if (listing->arena.failed)
        return error_no_memory(error);
    if (!has_id(listing) || listing->count >= MAX_COLUMNS)
        return error_set(error,
                         "--fields must name each column, with JobID or JobIDRaw among them");
    for (size_t i = 0; listing->style == LIST_FIXED && i < listing->count; i++)
        if (!listing->headings[i].width)
            return error_set(error,
                             "give the width of %s in --fields, as in %s%%10, or use sacct -P",
                             listing->headings[i].name, listing->headings[i].name);

    /* With -p, there is one separator for each column. */
    size_t separators = 0;
    for (const char *at = line; (at = strchr(at, '|')); at++)
        separators++;
    listing->ends_in_separator = separators >= listing->count && text_ends_with(line, "|");
    return 1;
}

static const char *next_line(const char *text)
{
    text += strcspn(text, "\r\n");
    text += *text == '\r';
    return text + (*text == '\n');
}

/* Blank lines, comments, a spreadsheet's "sep=;" and the command as a terminal showed it. */
static bool is_preamble(const char *line)
{
    return strchr("\r\n", line[strspn(line, " \t,;")]) || *line == '#' || *line == '$' ||
           text_starts_with(line, "sep=");
}

static bool is_text(const char *start, size_t length)
{
    return length && !memchr(start, '\0', length < 4096 ? length : 4096);
}

/* Titles, or sacct's own complaints, may stand above the header. Gives the lines that end with it,
 * 0 if there is none, or -1. */
static int find_header(struct job_list *listing, const char *line)
{
    for (int lines = 1; *line && lines <= MAX_PREAMBLE_LINES; lines++, line = next_line(line)) {
        size_t length = strcspn(line, "\r\n");
        bool names_job = memmem(line, length, "ob", 2) || memmem(line, length, "OB", 2);
        int status = names_job && !is_preamble(line)
                         ? take_header(listing, line, length, next_line(line))
                         : 0;
        if (status != 0)
            return status < 0 ? -1 : lines;
        if (isdigit((unsigned char)*line))
            break; /* the rows have begun */
    }
    return 0;
}

/* As `sacct -nP` prints: a job's id first, and a state in some cell. */
static bool lacks_header(const char *line)
{
    static const char *const states[] = {"|COMPLETED", "|FAILED", "|CANCELLED", "|TIMEOUT",
                                         "|RUNNING"};

    if (!isdigit((unsigned char)*line) || line[strspn(line, "0123456789_+")] != '|')
        return false;
    for (size_t i = 0; i < ARRAY_LENGTH(states); i++)
        if (strstr(line, states[i]))
            return true;
    return false;
}

int job_list_start(struct job_list *listing)
{
    struct reading *reading = listing->reading;
    size_t length, skipped = 0;
    const char *line = source_ahead(reading->source, &length);

    if (!is_text(line, length))
        return 0;
    int status = find_header(listing, line);
    if (status > 0) {
        skipped = (size_t)status;
    } else if (status == 0 && reading->fields) {
        for (; *line && is_preamble(line); skipped++)
            line = next_line(line);
        status = *line ? take_fields(listing, line, strcspn(line, "\r\n")) : 0;
    } else if (status == 0 && lacks_header(line)) {
        status = error_set(
            reading->error,
            "a listing of jobs with no header; name its columns with `sonde import --fields`");
    }
    while (status > 0 && skipped--)
        status = source_line(reading->source, &line, &length, reading->error);
    return status;
}

int job_list_restart(struct job_list *listing, const char *line, size_t length)
{
    struct job_list other = {.reading = listing->reading};

    if (listing->header && strlen(listing->header) == length &&
        memcmp(listing->header, line, length) == 0)
        return 1;
    if (!memmem(line, length, "JobID", 5))
        return 0;
    int status = take_header(&other, line, length, next_line(line));
    if (status <= 0 || other.style == LIST_TABLE) {
        arena_release(&other.arena);
        return status < 0 ? -1 : 0;
    }
    arena_release(&listing->arena);
    listing->arena = other.arena;
    listing->style = other.style;
    listing->headings = other.headings;
    listing->count = other.count;
    listing->header = other.header;
    listing->ends_in_separator = other.ends_in_separator;
    return 1;
}
