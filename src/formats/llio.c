/* The .llio_perf files of Fujitsu's LLIO: blocks of totals for the job, then the same blocks for
 * each storage node. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "formats/bounds.h"
#include "formats/format.h"
#include "formats/source.h"

enum {
    MAX_WORDS = 12,
    MAX_LINE_BYTES = 1024,
    OPERATIONS = 20,
    GROUPS = 4,
    CLASSES = 5,
    /* An area's rows: the operations, each group's sum and classes, and the cache's two. */
    FIRST_REQUEST_ROW = OPERATIONS,
    HIT_ROW = FIRST_REQUEST_ROW + GROUPS * CLASSES,
    MISS_ROW,
    ROWS,
};

enum column {
    COUNT,
    AMOUNT,
    TIME,
    COLUMNS
};

enum kind {
    KIND_IO,
    KIND_META,
    KIND_RESOURCE
};

static const char *const kinds[] = {"I/O", "Meta", "Resource"};
static const char *const areas[] = {"2ndLayerCache", "SharedTmp", "LocalTmp"};
static const char *const titles[COLUMNS] = {"Count", "Amount(Byte)", "Time(us)"};
static const char *const cache_rows[] = {"Hit", "Miss"};
/* The last stands for any that a later release adds. */
static const char *const operations[OPERATIONS] = {
    "open",      "close",       "lookup", "mknod",   "link",    "unlink",   "mkdir",
    "rmdir",     "readdir",     "rename", "getattr", "setattr", "getxattr", "setxattr",
    "listxattr", "removexattr", "statfs", "sync",    "lock",    "other"};
static const char *const groups[GROUPS] = {"Write(Cached", "Read(Cached", "Write(Direct",
                                           "Read(Direct"};
static const char *const classes[CLASSES] = {"Sum", "[1,4Ki)", "[4Ki,1Mi)", "[1Mi,4Mi)", "[4Mi+"};
static const char *const class_names[CLASSES] = {"all sizes", "1 B to 4 KiB", "4 KiB to 1 MiB",
                                                 "1 to 4 MiB", "4 MiB and more"};
static const double class_bounds[CLASSES] = {NAN, 4096, 1 << 20, 4 << 20, INFINITY};

#define FIND(word, list) find(word, list, ARRAY_LENGTH(list))

struct totals {
    double rows[ARRAY_LENGTH(areas)][ROWS][COLUMNS]; /* NaN where not given */
};

struct reader {
    struct job *job;
    size_t line;
    char *words[MAX_WORDS];
    size_t word_count;

    struct totals summary, nodes;
    bool in_nodes;
    struct io_server *servers;
    size_t server_count;
    uint64_t seen_rows[ARRAY_LENGTH(areas)]; /* in the summary or the node in hand */

    /* The block in hand. Those of other scopes split the same time again, and are not wanted. */
    int kind, area, group;
    bool wanted, incomplete;
    enum column columns[COLUMNS];
    size_t column_count;
};

static int find(const char *word, const char *const *list, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcasecmp(list[i], word) == 0)
            return (int)i;
    return -1;
}

static void split(struct reader *reader, char *text)
{
    static const char blanks[] = " \t\f\xc2\xa0"; /* with the no-break space of web pages */
    char *rest;

    reader->word_count = 0;
    for (char *word = strtok_r(text, blanks, &rest); word && reader->word_count < MAX_WORDS;
         word = strtok_r(NULL, blanks, &rest))
        reader->words[reader->word_count++] = word;
}

static bool is_llio(const char *start, size_t length)
{
    bool has_area = false;

    for (size_t i = 0; length && i < ARRAY_LENGTH(areas); i++)
        has_area |= strcasestr(start, areas[i]) != NULL;
    return has_area && strcasestr(start, "NodeTotal");
}

/* A line that names a kind, an area, a scope or columns starts a block. */
static bool start_block(struct reader *reader)
{
    bool starts = false, wanted = false;
    size_t title_count = 0;

    for (size_t i = 0; i < reader->word_count; i++) {
        const char *word = reader->words[i];
        int kind = i ? -1 : FIND(word, kinds), area = FIND(word, areas), title = FIND(word, titles);
        reader->kind = kind < 0 ? reader->kind : kind;
        reader->area = area < 0 ? reader->area : area;
        if (title >= 0 && title_count < COLUMNS)
            reader->columns[title_count++] = (enum column)title;
        wanted |= !strcasecmp(word, "NodeTotal") || !strcasecmp(word, "CacheOperation");
        starts |= wanted || kind >= 0 || area >= 0 || strstr(word, "->") ||
                  !strcasecmp(word, "CacheUsage");
    }
    if (starts) {
        reader->wanted = wanted;
        reader->group = -1;
    }
    if (starts || title_count)
        reader->column_count = title_count;
    return starts || title_count;
}

static bool parse_value(const char *word, double *value)
{
    bool whole = !word[strspn(word, "0123456789")] && strlen(word) <= 20;

    *value = whole ? strtod(word, NULL) : NAN;
    return whole || !strcmp(word, "-");
}

static double add_known(double sum, double value)
{
    return isnan(sum) ? value : isnan(value) ? sum : sum + value;
}

/* Gives the row that the line is, or -1, and the index of its first number. */
static int find_row(struct reader *reader, size_t *first)
{
    char *const *words = reader->words;
    int found = FIND(words[0], groups);
    double unused;

    *first = 1;
    if (reader->kind == KIND_RESOURCE)
        return (found = FIND(words[0], cache_rows)) < 0 ? -1 : HIT_ROW + found;
    if (reader->kind == KIND_META) {
        bool is_new = reader->word_count == 3 && isalpha((unsigned char)*words[0]) &&
                      strcasecmp(words[0], "Sum") != 0 && strcasecmp(words[0], "Total") != 0 &&
                      parse_value(words[1], &unused) && parse_value(words[2], &unused);
        return (found = FIND(words[0], operations)) < 0 && is_new ? OPERATIONS - 1 : found;
    }
    if (found >= 0) {
        reader->group = found;
        *first = 3;
    }
    if (*first > reader->word_count || (found = FIND(words[*first - 1], classes)) < 0)
        return -1;
    return FIRST_REQUEST_ROW + (reader->group < 0 ? 0 : reader->group) * CLASSES + found;
}

static void add_row(struct reader *reader, int row, const double values[COLUMNS])
{
    double *sums = (reader->in_nodes ? &reader->nodes : &reader->summary)->rows[reader->area][row];
    bool is_sum = row < HIT_ROW && (row - FIRST_REQUEST_ROW) % CLASSES == 0;

    for (size_t i = 0; i < COLUMNS; i++)
        sums[i] = add_known(sums[i], values[i]);
    if (reader->server_count && (row < OPERATIONS || is_sum)) {
        struct io_server *server = &reader->servers[reader->server_count - 1];
        double *time_s = row < OPERATIONS ? &server->meta_s : &server->data_s;
        *time_s = add_known(*time_s, values[TIME] / 1e6);
    }
}

static int read_row(struct reader *reader, struct error *error)
{
    double values[COLUMNS] = {NAN, NAN, NAN};
    size_t first;
    int row = find_row(reader, &first);

    if (row < 0)
        return 0;
    size_t count = reader->word_count - first;
    if (reader->kind < 0 || reader->area < 0 || !reader->column_count ||
        (reader->kind == KIND_IO && reader->group < 0))
        return error_set(error, "line %zu: the headings of this row are missing", reader->line);
    if (count > reader->column_count || count < (row >= HIT_ROW ? 1 : reader->column_count))
        return error_set(error,
                         "line %zu has %zu numbers under %zu titles: the file is cut or damaged",
                         reader->line, count, reader->column_count);
    for (size_t i = 0; i < count; i++)
        if (!parse_value(reader->words[first + i], &values[reader->columns[i]]))
            return error_set(error, "line %zu: '%.40s' is not a whole number", reader->line,
                             reader->words[first + i]);
    if (row != OPERATIONS - 1 && reader->seen_rows[reader->area] >> row & 1)
        return error_set(error, "line %zu repeats a row of %s, with no 'Node ID' line between",
                         reader->line, areas[reader->area]);
    reader->seen_rows[reader->area] |= UINT64_C(1) << row;
    add_row(reader, row, values);
    return 0;
}

static void end_part(struct reader *reader)
{
    uint64_t all = (UINT64_C(1) << (OPERATIONS - 1)) - 1;

    for (size_t i = 0; i < ARRAY_LENGTH(areas); i++) {
        uint64_t seen = reader->seen_rows[i] & all;
        reader->incomplete |= seen && seen != all;
        reader->seen_rows[i] = 0;
    }
    reader->wanted = false;
    reader->in_nodes = true;
}

static int start_node(struct reader *reader, struct error *error)
{
    const char *last = reader->words[reader->word_count - 1], *colon = strchr(last, ':');
    struct io_server *server;

    end_part(reader);
    if (reader->server_count == MAX_NODES)
        return error_set(error, "more than the limit of %d nodes", MAX_NODES);
    if (!(server = ARRAY_APPEND(reader->servers, reader->server_count)))
        return error_no_memory(error);
    server->name = arena_printf(&reader->job->arena, "%.64s", colon ? colon + 1 : last);
    return 0;
}

static int read_line(struct reader *reader, const char *line, size_t length, struct error *error)
{
    char text[MAX_LINE_BYTES + 1];

    if (length > MAX_LINE_BYTES)
        return error_set(error, "line %zu is longer than the limit of %d bytes", reader->line,
                         MAX_LINE_BYTES);
    *(char *)mempcpy(text, line, length) = '\0';
    bool is_marker = strcasestr(text, "SIO") &&
                     (strcasestr(text, "Information") || strcasestr(text, "Infomation"));
    split(reader, text);
    if (!reader->word_count || *reader->words[0] == '#')
        return 0;
    if (is_marker) {
        end_part(reader);
        return 0;
    }
    if (reader->word_count > 1 && !strcasecmp(reader->words[0], "Node") &&
        !strncasecmp(reader->words[1], "ID", 2))
        return start_node(reader, error);
    return start_block(reader) || !reader->wanted ? 0 : read_row(reader, error);
}

static bool is_given(const double values[COLUMNS])
{
    return !isnan(values[COUNT]) || !isnan(values[AMOUNT]) || !isnan(values[TIME]);
}

/* The two parts hold the same calls, so each row comes from just one of them. */
static const double *choose_row(const struct reader *reader, size_t area, size_t row)
{
    const double *of_nodes = reader->nodes.rows[area][row];

    return is_given(of_nodes) ? of_nodes : reader->summary.rows[area][row];
}

static void list_row(struct io_area *area, struct io_area_row row, const double values[COLUMNS])
{
    row.count = values[COUNT];
    row.bytes = values[AMOUNT];
    row.time_s = values[TIME] / 1e6;
    if (is_given(values))
        area->rows[area->row_count++] = row;
}

/* Gives the time of the group, which is that of its Sum row. */
static double list_group(struct reader *reader, size_t index, size_t group, struct io_area *area)
{
    size_t first = FIRST_REQUEST_ROW + group * CLASSES, listed = area->row_count;

    for (size_t i = 1; i <= CLASSES; i++) {
        size_t class = i % CLASSES; /* the sum comes last, and only for want of classes */
        struct io_area_row row = {
            .kind = group % 2 ? IO_ROW_READ : IO_ROW_WRITE,
            .name = arena_printf(&reader->job->arena, "%s, %s", group < 2 ? "cached" : "direct",
                                 class_names[class]),
            .below_bytes = class_bounds[class],
        };
        if (class || area->row_count == listed)
            list_row(area, row, choose_row(reader, index, first + class));
    }
    return choose_row(reader, index, first)[TIME];
}

static void fill_area(struct reader *reader, size_t index, struct io_area *area)
{
    double meta_us = NAN, data_us = NAN;

    for (size_t i = 0; i < OPERATIONS; i++) {
        const double *values = choose_row(reader, index, i);
        struct io_area_row row = {.kind = IO_ROW_META, .name = operations[i], .below_bytes = NAN};
        list_row(area, row, values);
        meta_us = add_known(meta_us, values[TIME]);
    }
    for (size_t group = 0; group < GROUPS; group++)
        data_us = add_known(data_us, list_group(reader, index, group, area));
    area->name = areas[index];
    area->meta_s = meta_us / 1e6;
    area->data_s = data_us / 1e6;
    area->cache_hits = choose_row(reader, index, HIT_ROW)[COUNT];
    area->cache_misses = choose_row(reader, index, MISS_ROW)[COUNT];
}

static bool parts_disagree(const struct reader *reader)
{
    double summary_us = 0, nodes_us = 0;

    for (size_t area = 0; area < ARRAY_LENGTH(areas); area++) {
        for (size_t row = 0; row < HIT_ROW; row++) {
            double summary = reader->summary.rows[area][row][TIME];
            summary_us = add_known(summary_us, summary);
            nodes_us += isnan(summary) ? 0 : add_known(0, reader->nodes.rows[area][row][TIME]);
        }
    }
    return reader->server_count && fabs(summary_us - nodes_us) > 0.01 * summary_us;
}

static int finish(struct reader *reader, struct error *error)
{
    struct job *job = reader->job;
    struct job_io *io = &job->io;
    struct io_area_row *rows = arena_alloc(&job->arena, ARRAY_LENGTH(areas) * ROWS, sizeof(*rows));

    end_part(reader);
    io->areas = arena_alloc(&job->arena, ARRAY_LENGTH(areas), sizeof(*io->areas));
    io->servers = arena_alloc(&job->arena, reader->server_count + 1, sizeof(*io->servers));
    if (!rows || !io->areas || !io->servers)
        return error_no_memory(error);
    for (size_t i = 0; i < ARRAY_LENGTH(areas); i++) {
        struct io_area area = {.rows = rows + i * ROWS};
        fill_area(reader, i, &area);
        if (area.row_count || !isnan(area.cache_hits))
            io->areas[io->area_count++] = area;
    }
    for (; io->server_count < reader->server_count; io->server_count++)
        io->servers[io->server_count] = reader->servers[io->server_count];
    if (!io->area_count)
        return error_set(error, "no figures under LLIO's NodeTotal headings; the file must be "
                                "plain text with spaces or tabs between its columns");
    if (parts_disagree(reader))
        job_warn(job, "LLIO's storage nodes do not add up to its summary, so the file may be cut "
                      "short. The nodes' figures were used.");
    else if (reader->incomplete)
        job_warn(job, "A Meta block of LLIO lacks some operations, so the file may be cut short.");
    io->unavailable = "LLIO's figures are totals for each area";
    return 0;
}

/* The scheduler calls the file JOBNAME.JOBID.llio_perf. */
static void describe(struct job *job, const char *path)
{
    const char *name = basename(path), *end = strstr(name, ".llio_perf");
    const char *dot = end ? memrchr(name, '.', (size_t)(end - name)) : NULL;

    if (dot && isdigit((unsigned char)dot[1])) {
        job->name = arena_printf(&job->arena, "%.*s", (int)(dot - name), name);
        job->id = arena_printf(&job->arena, "%.*s", (int)(end - dot - 1), dot + 1);
    }
}

static int llio_read(struct source *source, struct job *job, struct error *error)
{
    struct reader reader = {.job = job, .kind = -1, .area = -1};
    const char *line;
    size_t length;
    int status = 0;

    for (size_t area = 0; area < ARRAY_LENGTH(areas); area++)
        for (size_t row = 0; row < ROWS; row++)
            for (size_t i = 0; i < COLUMNS; i++)
                reader.summary.rows[area][row][i] = reader.nodes.rows[area][row][i] = NAN;
    while (status == 0 && (status = source_line(source, &line, &length, error)) > 0) {
        reader.line = source->at.line;
        status = read_line(&reader, line, length, error);
    }
    if (status == 0)
        status = finish(&reader, error);
    describe(job, source->path);
    free(reader.servers);
    return status;
}

const struct format llio_format = {.name = "llio", .recognises = is_llio, .read = llio_read};
