/* The output of sysstat's `sadf -d`: sections of HOST;INTERVAL;TIME;[ITEM;]VALUES, each under a
 * commented header. A row is the mean of the interval that ends at its time. */
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/date.h"
#include "formats/format.h"
#include "formats/number.h"
#include "formats/rows.h"
#include "formats/virtual_devices.h"

enum {
    FIRST_VALUE = 3,
    MAX_SECTION_COLUMNS = 128,
    MAX_NAMED_RESTARTS = 10,
    PAGE_BYTES = 4096,
};

/* Columns that map to one metric are added up. sysstat's kB is 1024 bytes. */
static const struct mapping {
    const char *heading;
    enum metric_id metric;
    double factor;
} mappings[] = {
    {"%user", METRIC_CPU_USER, 1},
    {"%usr", METRIC_CPU_USER, 1},
    {"%nice", METRIC_CPU_USER, 1},
    {"%guest", METRIC_CPU_USER, 1},
    {"%gnice", METRIC_CPU_USER, 1},
    {"%system", METRIC_CPU_SYSTEM, 1},
    {"%sys", METRIC_CPU_SYSTEM, 1},
    {"%irq", METRIC_CPU_SYSTEM, 1},
    {"%soft", METRIC_CPU_SYSTEM, 1},
    {"%iowait", METRIC_CPU_IOWAIT, 1},
    {"runq-sz", METRIC_LOAD, 1},
    {"plist-sz", METRIC_THREADS, 1},
    {"cswch/s", METRIC_CONTEXT_SWITCHES, 1},
    {"kbmemused", METRIC_MEMORY_USED, 1024},
    {"kbavail", METRIC_MEMORY_FREE, 1024},
    {"fault/s", METRIC_PAGE_FAULTS, 1},
    {"majflt/s", METRIC_MAJOR_FAULTS, 1},
    {"kbswpused", METRIC_SWAP, 1024},
    {"pswpin/s", METRIC_SWAP_TRAFFIC, PAGE_BYTES},
    {"pswpout/s", METRIC_SWAP_TRAFFIC, PAGE_BYTES},
    {"bread/s", METRIC_DISK_READ, 512},
    {"bwrtn/s", METRIC_DISK_WRITE, 512},
    {"rkB/s", METRIC_DISK_READ, 1024},
    {"wkB/s", METRIC_DISK_WRITE, 1024},
    {"rd_sec/s", METRIC_DISK_READ, 512},
    {"wr_sec/s", METRIC_DISK_WRITE, 512},
    {"%util", METRIC_DISK_BUSY, 1},
    {"rxkB/s", METRIC_NET_RECEIVE, 1024},
    {"txkB/s", METRIC_NET_SEND, 1024},
};

struct column {
    const char *heading, *name;
    const struct mapping *mapping;
};

/* The section that first used a foreign name: NFS and TCP both have retrans/s. */
struct claim {
    const char *name, *section;
};

struct reader {
    struct job *job;
    struct rows rows;
    struct arena arena;
    struct column columns[MAX_SECTION_COLUMNS];
    size_t column_count, value_count;
    const char *item_kind; /* CPU, IFACE, DEV and so on, or NULL */
    struct claim *claims;
    size_t claim_count;

    /* Of the row in hand. */
    struct node *node;
    double time_s, interval_s, values[MAX_SECTION_COLUMNS];

    double start_s, end_s;
};

/* The separator of the first header, which a spreadsheet may have changed. 0 if there is none. */
static char find_separator(const char *text)
{
    const char *at = strcasestr(text, "# hostname");

    if (!at)
        return 0;
    at += strlen("# hostname");
    at += strspn(at, "\" ");
    if (!*at || !strchr(";,\t", *at))
        return 0;
    const char *next = at + 1 + strspn(at + 1, "\" ");
    return (char)(strncasecmp(next, "interval", strlen("interval")) == 0 ? *at : 0);
}

static bool is_sadf(const char *start, size_t length)
{
    return length && find_separator(start);
}

/* The kind, in capitals, if the heading is that of a column of devices. Otherwise NULL. */
static const char *find_item_kind(const char *heading)
{
    static const char *const kinds[] = {"CPU",  "DEV", "IFACE",  "INTR",       "TTY",        "FAN",
                                        "TEMP", "IN",  "FCHOST", "FILESYSTEM", "MOUNTPOINT", "BAT"};

    for (size_t i = 0; i < ARRAY_LENGTH(kinds); i++)
        if (strcasecmp(kinds[i], heading) == 0)
            return kinds[i];
    return NULL;
}

static const char *claim_name(struct reader *reader, const char *heading, const char *section)
{
    for (size_t i = 0; i < reader->claim_count; i++)
        if (!strcmp(reader->claims[i].name, heading))
            return strcmp(reader->claims[i].section, section) == 0
                       ? heading
                       : arena_printf(&reader->arena, "%s (%s)", heading, section);
    struct claim *claim = ARRAY_APPEND(reader->claims, reader->claim_count);
    if (claim)
        *claim = (struct claim){heading, section};
    reader->arena.failed |= !claim;
    return heading;
}

static int read_header(struct reader *reader, struct error *error)
{
    const struct rows *rows = &reader->rows;

    if (rows->count > MAX_SECTION_COLUMNS || reader->claim_count > MAX_COLUMNS)
        return error_set(error,
                         "line %zu: more than the limit of %d columns in a section, or %d in all",
                         rows->line, MAX_SECTION_COLUMNS, MAX_COLUMNS);
    const char *section = arena_text(&reader->arena, rows->cells[FIRST_VALUE]);
    reader->item_kind = find_item_kind(section);
    reader->column_count = rows->count;
    for (size_t i = FIRST_VALUE + !!reader->item_kind; i < rows->count; i++) {
        struct column *column = &reader->columns[i];
        if (strstr(rows->cells[i], "[...]"))
            return error_set(error, "line %zu: run sadf -d without -h", rows->line);
        *column = (struct column){.heading = arena_text(&reader->arena, rows->cells[i])};
        for (size_t j = 0; j < ARRAY_LENGTH(mappings); j++)
            if (!strcasecmp(mappings[j].heading, column->heading))
                column->mapping = &mappings[j];
        column->name = column->mapping ? metric_catalogue[column->mapping->metric].name
                                       : claim_name(reader, column->heading, section);
    }
    return 0;
}

/* sadf writes at most two decimals, so the mark in 1,234 or 1.234 is a spreadsheet's thousands. */
static bool parse_plain(const char *text, double *value)
{
    struct number number;
    bool valid = number_parse(text, &number) && (!*number.suffix || !strcmp(number.suffix, "%"));

    *value = !valid ? NAN : number.doubtful_mark ? round(1000 * number.value) : number.value;
    return valid;
}

static double value_of(const struct reader *reader, const char *heading)
{
    for (size_t i = FIRST_VALUE + !!reader->item_kind; i < reader->column_count; i++)
        if (!strcasecmp(reader->columns[i].heading, heading))
            return reader->values[i];
    return NAN;
}

/* Before 11.7.4, kbmemused was all that is not free, caches included. */
static double memory_used_kib(const struct reader *reader, double used)
{
    double percent = value_of(reader, "%memused"), all = used + value_of(reader, "kbmemfree");
    double caches = value_of(reader, "kbbuffers") + value_of(reader, "kbcached");
    bool with_caches = used >= caches && fabs(100 * used / all - percent) < 0.006;

    if (with_caches)
        reader->node->memory_total_bytes = 1024 * all;
    else if (percent >= 1) /* two decimals then give the total to half a percent */
        reader->node->memory_total_bytes = 1024 * 100 * used / percent;
    return with_caches ? used - caches : used;
}

static int add_sample(struct reader *reader, const struct column *column, const char *device,
                      double value, struct error *error)
{
    bool busiest = column->mapping && column->mapping->metric == METRIC_DISK_BUSY;

    if (++reader->value_count > MAX_VALUES / 2)
        return error_set(error, "more than the limit of %d values", MAX_VALUES / 2);
    struct series *series =
        bounded_series(reader->job, reader->node, column->name, busiest ? NULL : device, error);
    if (!series)
        return error_prefix(error, "line %zu", reader->rows.line);
    series->kind = SERIES_TRAILING;
    series->scope = SERIES_NODE;
    series->step_s = fmax(series->step_s, reader->interval_s);
    if (!column->mapping && column->heading[0] == '%')
        series->unit = "%";
    struct sample *last = series->sample_count ? &series->samples[series->sample_count - 1] : NULL;
    if (last && last->time_s == reader->time_s) {
        last->value = busiest ? fmax(last->value, value) : value;
        return 0;
    }
    return series_append(series, reader->time_s, value) < 0 ? error_no_memory(error) : 0;
}

static int add_values(struct reader *reader, const char *device, struct error *error)
{
    size_t first = FIRST_VALUE + !!reader->item_kind;
    double sums[METRIC_COUNT] = {0};

    for (size_t i = first; i < reader->column_count; i++)
        if (!parse_plain(reader->rows.cells[i], &reader->values[i]) && reader->columns[i].mapping &&
            !number_is_missing(reader->rows.cells[i]))
            return error_set(error, "line %zu: '%.40s' in column '%s' is not a number",
                             reader->rows.line, reader->rows.cells[i], reader->columns[i].heading);
    for (size_t i = first; i < reader->column_count; i++) {
        const struct mapping *mapping = reader->columns[i].mapping;
        double value = reader->values[i];
        if (mapping && mapping->metric == METRIC_MEMORY_USED)
            value = memory_used_kib(reader, value);
        if (mapping)
            value = sums[mapping->metric] += value * mapping->factor;
        if ((mapping || !isnan(value)) &&
            add_sample(reader, &reader->columns[i], device, value, error) < 0)
            return -1;
    }
    return 0;
}

static int add_item(struct reader *reader, struct error *error)
{
    const char *item = reader->rows.cells[FIRST_VALUE], *kind = reader->item_kind;
    double cpu;

    if (!strcmp(kind, "CPU")) {
        if (!parse_plain(item, &cpu) || cpu < 0)
            return add_values(reader, NULL, error);
        if (cpu >= MAX_HWTHREADS)
            return error_set(error, "line %zu: more than the limit of %d CPUs", reader->rows.line,
                             MAX_HWTHREADS);
        reader->node->cores = fmax(reader->node->cores, cpu + 1);
        return 0;
    }
    if ((!strcmp(kind, "IFACE") || !strcmp(kind, "DEV")) && device_is_virtual(item))
        return 0;
    return add_values(reader, item, error);
}

/* "LINUX-RESTART (48 CPU)" */
static void note_restart(struct reader *reader)
{
    const char *count = strchr(reader->rows.cells[FIRST_VALUE], '(');
    double cpus = NAN;

    if (count)
        number_scan(count + 1, &cpus);
    if (cpus >= 1 && cpus <= MAX_HWTHREADS)
        reader->node->cores = cpus;
    if (!reader->node->series_count)
        return;
    if (reader->job->warning_count < MAX_NAMED_RESTARTS)
        job_warn(reader->job, "%s restarted during the measurements.", reader->node->name);
    else
        job_warn(reader->job, "There were further restarts.");
}

static int read_row(struct reader *reader, struct error *error)
{
    const struct rows *rows = &reader->rows;
    struct date date;

    if (rows->count <= FIRST_VALUE || !parse_plain(rows->cells[1], &reader->interval_s))
        return error_set(error, "line %zu is not a row of sadf -d: the file is cut or damaged",
                         rows->line);
    if (!(reader->node = bounded_node(reader->job, rows->cells[0], error)))
        return error_prefix(error, "line %zu", rows->line);
    if (text_starts_with(rows->cells[FIRST_VALUE], "LINUX-RESTART"))
        note_restart(reader);
    if (reader->interval_s > 1e8)
        return error_set(error, "line %zu: the interval is impossibly long", rows->line);
    /* Restarts and comments have no interval, and interrupts have a column for each CPU. */
    if (reader->interval_s <= 0 || (reader->item_kind && !strcmp(reader->item_kind, "INTR")))
        return 0;
    if (rows->count != reader->column_count)
        return error_set(error,
                         "line %zu has %zu cells, but its header has %zu: the file is cut "
                         "or damaged",
                         rows->line, rows->count, reader->column_count);
    if (date_parse(rows->cells[2], DATE_ORDER_UNKNOWN, &date) && date.has_day && !date.doubtful)
        reader->time_s = date.time_s;
    else if (!parse_plain(rows->cells[2], &reader->time_s) || !(reader->time_s >= 1e8) ||
             reader->time_s + reader->interval_s > 1e11)
        return error_set(error, "line %zu: '%.40s' is not a time such as 2024-03-01 10:00:00 UTC",
                         rows->line, rows->cells[2]);
    reader->start_s = fmin(reader->start_s, reader->time_s - reader->interval_s);
    reader->end_s = fmax(reader->end_s, reader->time_s);
    return reader->item_kind ? add_item(reader, error) : add_values(reader, NULL, error);
}

static int read_line(struct reader *reader, struct error *error)
{
    struct rows *rows = &reader->rows;
    bool is_full = rows->count > FIRST_VALUE;

    if (is_full && strcasecmp(rows->cells[1], "interval") == 0)
        return read_header(reader, error);
    /* A spreadsheet pads the rows of narrow sections. */
    while (rows->count > MAX(reader->column_count, FIRST_VALUE + 1) &&
           !*rows->cells[rows->count - 1])
        rows->count--;
    /* Above the first header, anything but a restart is a title. */
    if (rows->is_comment || (!reader->column_count && !(is_full && !strcmp(rows->cells[1], "-1"))))
        return 0;
    return read_row(reader, error);
}

static int finish(struct reader *reader, struct error *error)
{
    struct job *job = reader->job;

    if (!reader->value_count)
        return error_set(error, "the sadf output has no values of a whole node; use -P ALL");
    job->start_unix_s = reader->start_s;
    job->duration_s = reader->end_s - reader->start_s;
    for (size_t i = 0; i < job->node_count; i++) {
        for (size_t j = 0; j < job->nodes[i]->series_count; j++) {
            job->nodes[i]->series[j]->offset_s = -reader->start_s;
            series_sort(job->nodes[i]->series[j]);
        }
    }
    job_warn(job, "sysstat measures whole nodes, and counts each hardware thread as a core.");
    return reader->arena.failed ? error_no_memory(error) : 0;
}

static int sadf_read(struct source *source, struct job *job, struct error *error)
{
    size_t length;
    char separator = find_separator(source_ahead(source, &length));
    struct reader reader = {
        .job = job,
        .rows = {.source = source, .separator = separator, .keep_comments = true},
        .start_s = NAN,
        .end_s = NAN,
    };
    int status = 0;

    while (status == 0 && (status = rows_next(&reader.rows, error)) > 0)
        status = read_line(&reader, error);
    if (status == 0)
        status = finish(&reader, error);
    rows_release(&reader.rows);
    arena_release(&reader.arena);
    free(reader.claims);
    return status;
}

const struct format sadf_format = {.name = "sadf", .recognises = is_sadf, .read = sadf_read};
