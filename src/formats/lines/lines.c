#include "formats/lines.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "formats/bounds.h"
#include "formats/format.h"
#include "formats/lines/meaning.h"
#include "formats/source.h"

static const double LATEST_UNIX_S = 9e9;

/* A series, by its node, name and device. */
struct stream {
    struct series *series;
    const char *spelling; /* the monitor's name for it */
    enum part_kind part;
    uint32_t tags_hash; /* of its latest line */
    UT_hash_handle hh;
};

struct reader {
    struct job *job;
    struct source *source;
    const struct lines_options *options;
    struct stream *streams;
    struct arena arena;
    size_t value_count;
    double first_s, last_s;
    bool is_in_schema;

    /* Of the line in hand. */
    struct buffer text, parsed, key;
    size_t number;
    struct node *node;
    double time_s;
    uint32_t tags_hash;
    struct meaning meaning;
    struct line line;
};

double lines_tick_s(const char *precision)
{
    static const struct {
        const char *names;
        double tick_s;
    } ticks[] = {{"ns n", 1e-9}, {"us u µs µ", 1e-6}, {"ms", 1e-3},
                 {"s", 1},       {"m", 60},           {"h", 3600}};

    for (size_t i = 0; i < ARRAY_LENGTH(ticks); i++)
        if (line_word_in(precision, ticks[i].names))
            return ticks[i].tick_s;
    return NAN;
}

static int find_time(struct reader *reader, struct error *error)
{
    const struct line *line = &reader->line;
    double tick_s = reader->options->tick_s;

    if (!line->has_time)
        return isnan(reader->time_s = reader->options->now_unix_s)
                   ? error_set(error, "it has no timestamp")
                   : 0;
    reader->time_s = (double)line->time * (tick_s > 0 ? tick_s : 1);
    /* From 1970-04 to 2255, only one of s, ms, us and ns gives a date. */
    for (int i = 0; tick_s == 0 && i < 3 && reader->time_s >= LATEST_UNIX_S; i++)
        reader->time_s /= 1000;
    if (reader->time_s < 0 || reader->time_s >= LATEST_UNIX_S)
        return error_set(error, "its timestamp is no date from 1970 to 2255 in that precision");
    reader->time_s = round(reader->time_s * 1e3) / 1e3;
    return 0;
}

static int find_node(struct reader *reader, struct error *error)
{
    const char *host = meaning_host(&reader->line), *cluster = line_tag(&reader->line, "cluster");
    struct job *job = reader->job;

    if (!host || *host == '.')
        return error_set(error, "it names no node in a tag host, hostname or node");
    if (cluster && strlen(cluster) > MAX_NAME_BYTES)
        return error_set(error, "its cluster's name is over the limit of %d bytes", MAX_NAME_BYTES);
    if (cluster && job->cluster && strcmp(cluster, job->cluster) != 0)
        return error_set(error,
                         "it is of the cluster '%.40s', and earlier lines of '%.40s'; keep "
                         "each cluster's lines apart",
                         cluster, job->cluster);
    if (!job->cluster)
        job->cluster = arena_text(&job->arena, cluster);
    return (reader->node = bounded_node(job, host, error)) ? 0 : -1;
}

static struct stream *recall(struct reader *reader, const struct node *node, const char *name,
                             const char *device)
{
    struct buffer *key = &reader->key;
    struct stream *stream;

    buffer_clear(key);
    buffer_append(key, &node->index, sizeof(node->index));
    buffer_append(key, name, strlen(name) + 1);
    buffer_add(key, device);
    HASH_FIND(hh, reader->streams, buffer_text(key), key->length, stream);
    return stream;
}

/* Under the key that recall() has just missed. */
static struct stream *add_stream(struct reader *reader, const char *name, struct error *error)
{
    const struct meaning *meaning = &reader->meaning;
    struct stream *stream = arena_alloc(&reader->arena, 1, sizeof(*stream));
    char *key = arena_alloc(&reader->arena, reader->key.length, 1);
    struct series *series =
        bounded_series(reader->job, reader->node, name,
                       meaning->device.length ? meaning->device.data : NULL, error);

    if (!series)
        return NULL;
    if (!stream || !key || reader->key.failed) {
        error_format(error, "out of memory");
        return NULL;
    }
    series->scope = SERIES_NODE;
    series->kind = meaning->kind;
    series->factor = meaning->factor;
    if (series->metric == METRIC_FOREIGN)
        series->unit = meaning->kind == SERIES_COUNTER ? "1/s" : meaning->unit;
    stream->series = series;
    stream->spelling = arena_text(&reader->arena, buffer_text(&meaning->name));
    stream->part = meaning->part;
    memcpy(key, reader->key.data, reader->key.length);
    HASH_ADD_KEYPTR(hh, reader->streams, key, reader->key.length, stream);
    reader->arena.failed |= !HASH_ADDED(stream);
    return stream;
}

/* Of two figures for one metric, such as a counter and its rate, the first stands for it. */
static struct stream *find_stream(struct reader *reader, struct error *error)
{
    struct meaning *meaning = &reader->meaning;
    const char *device = buffer_text(&meaning->device);
    struct stream *stream;

    if (meaning->metric != METRIC_FOREIGN) {
        const char *name = metric_catalogue[meaning->metric].name;
        if (!(stream = recall(reader, reader->node, name, device)))
            return add_stream(reader, name, error);
        if (stream->series->kind == meaning->kind &&
            (meaning->kind == SERIES_LEADING || !strcmp(stream->spelling, meaning->name.data)))
            return stream;
    }
    /* collectd's memory_free, say, is not the metric of that name. */
    if (metric_find(meaning->name.data) != METRIC_FOREIGN)
        buffer_add(&meaning->name, "_raw");
    return recall(reader, reader->node, meaning->name.data, device)
               ?: add_stream(reader, meaning->name.data, error);
}

static int add_value(struct reader *reader, struct error *error)
{
    const struct meaning *meaning = &reader->meaning;

    if (meaning->name.failed || meaning->device.failed)
        return error_no_memory(error);
    struct stream *stream = find_stream(reader, error);
    if (!stream)
        return -1;
    if (++reader->value_count > MAX_VALUES / 2)
        return error_set(error, "more than the limit of %d values", MAX_VALUES / 2);

    struct series *series = stream->series;
    struct sample *last = series->sample_count ? &series->samples[series->sample_count - 1] : NULL;
    double value = meaning->value * (meaning->factor / series->factor);
    if (!last || last->time_s != reader->time_s) {
        stream->tags_hash = reader->tags_hash;
        return series_append(series, reader->time_s, value) < 0 ? error_no_memory(error) : 0;
    }
    if (stream->tags_hash != reader->tags_hash && last->value != value)
        return error_set(error,
                         "an earlier line with other tags has %.80s for the same node and "
                         "time; a tag `device` tells them apart",
                         series->name);
    last->value = value;
    return 0;
}

static uint32_t hash_tags(const struct line *line)
{
    uint32_t sum = 0;

    for (size_t i = 0; i < line->tag_count; i++) {
        unsigned hash;
        HASH_VALUE(line->tags[i].value, strlen(line->tags[i].value), hash);
        sum += hash;
    }
    return sum;
}

static int add_line(struct reader *reader, struct error *error)
{
    const struct line *line = &reader->line;

    if (!line->field_count)
        return 0;
    if (find_time(reader, error) < 0 || find_node(reader, error) < 0)
        return -1;
    reader->first_s = fmin(reader->first_s, reader->time_s);
    reader->last_s = fmax(reader->last_s, reader->time_s);
    reader->tags_hash = hash_tags(line);
    meaning_describe_node(line, reader->node);
    for (size_t i = 0; i < line->field_count; i++)
        if (meaning_find(line, &line->fields[i], &reader->meaning) && add_value(reader, error) < 0)
            return -1;
    return 0;
}

/* Blank lines, comments, and the commands at the head of an export from InfluxDB. */
static bool is_skipped(const char *text, bool *is_in_schema)
{
    text += strspn(text, " \t");
    if (*text == '#')
        *is_in_schema = !strcmp(text, "# DDL") || (*is_in_schema && strcmp(text, "# DML") != 0);
    return !*text || *text == '#' || *is_in_schema;
}

static int parse_text(struct reader *reader, struct error *error)
{
    buffer_clear(&reader->parsed);
    buffer_append(&reader->parsed, reader->text.data, reader->text.length);
    return reader->text.failed || reader->parsed.failed
               ? error_no_memory(error)
               : line_parse(reader->parsed.data, &reader->line, error);
}

/* A quoted text may hold line ends. Gives 1, 0 at the end, or -1. */
static int read_line(struct reader *reader, struct error *error)
{
    const char *text;
    size_t length;
    int status = source_line(reader->source, &text, &length, error);

    if (status <= 0)
        return status;
    reader->number = reader->source->at.line;
    buffer_clear(&reader->text);
    buffer_append(&reader->text, text, length);
    if (is_skipped(buffer_text(&reader->text), &reader->is_in_schema))
        return 1;
    while ((status = parse_text(reader, error)) == 0) {

        if ((status = source_line(reader->source, &text, &length, error)) < 0)
            return -1;
        if (!status || reader->source->at.line - reader->number > MAX_TEXT_LINES ||
            reader->text.length > SOURCE_MAX_LINE_BYTES)
            return error_set(
                error,
                "line %zu: a quoted text does not end within the limit of %d lines and 1 MiB",
                reader->number, MAX_TEXT_LINES);
        buffer_add(&reader->text, "\n");
        buffer_append(&reader->text, text, length);
    }
    return status < 0 || add_line(reader, error) < 0
               ? error_prefix(error, "line %zu", reader->number)
               : 1;
}

static void empty_series(struct series *series)
{
    free(series->samples);
    series->samples = NULL;
    series->sample_count = 0;
}

static void choose_cores_or_node(struct reader *reader)
{
    for (const struct stream *stream = reader->streams; stream; stream = stream->hh.next) {
        const struct stream *whole =
            stream->part == PART_DEVICE || !stream->series->device
                ? NULL
                : recall(reader, stream->series->node, stream->series->name, "");
        if (whole)
            empty_series(stream->part == PART_THREAD ? whole->series : stream->series);
    }
}

static void finish(struct reader *reader)
{
    struct job *job = reader->job;
    double end_s = reader->last_s;

    choose_cores_or_node(reader);
    for (size_t i = 0; i < job->node_count; i++) {
        struct node *node = job->nodes[i];
        size_t kept = 0;
        for (size_t j = 0; j < node->series_count; j++) {
            struct series *series = node->series[j];
            size_t count = series->sample_count;
            series->offset_s = -reader->first_s;
            series_sort(series);
            if (count)
                node->series[kept++] = series;
            if (count > 1 && series->kind == SERIES_LEADING)
                end_s = fmax(end_s, 2 * series->samples[count - 1].time_s -
                                        series->samples[count - 2].time_s);
        }
        node->series_count = kept;
    }
    job->start_unix_s = reader->first_s;
    job->duration_s = end_s - reader->first_s;
}

static int read_lines(struct source *source, const struct lines_options *options, struct job *job,
                      struct error *error)
{
    struct reader *reader = calloc(1, sizeof(*reader));
    int status;

    if (!reader)
        return error_no_memory(error);
    reader->job = job;
    reader->source = source;
    reader->options = options;
    reader->first_s = reader->last_s = NAN;
    while ((status = read_line(reader, error)) > 0)
        ;
    if (status == 0)
        finish(reader);
    if (status == 0 && (reader->arena.failed || job->arena.failed))
        status = error_no_memory(error);
    HASH_CLEAR(hh, reader->streams);
    arena_release(&reader->arena);
    buffer_release(&reader->text);
    buffer_release(&reader->parsed);
    buffer_release(&reader->key);
    buffer_release(&reader->meaning.name);
    buffer_release(&reader->meaning.device);
    free(reader);
    return status;
}

int lines_read_text(const struct buffer *text, const struct lines_options *options, struct job *job,
                    struct error *error)
{
    struct source source = {.bytes = *text, .ended = true};

    return text->length ? read_lines(&source, options, job, error) : 0;
}

static int read_file(struct source *source, struct job *job, struct error *error)
{
    if (read_lines(source, &(struct lines_options){0, NAN}, job, error) < 0)
        return -1;
    if (source->line_unfinished && job->duration_s > 20 * 365 * 86400.0)
        return error_set(error, "line %zu: the file is cut short in a timestamp", source->at.line);
    return job->node_count ? 0 : error_set(error, "no line has a number");
}

static bool recognises(const char *start, size_t length)
{
    struct line *line = malloc(sizeof(*line));
    char *copy = strndup(start, length), *rest = copy, *text = NULL;
    bool is_in_schema = false;
    struct error ignored;

    while (line && rest && is_skipped(text = strsep(&rest, "\r\n"), &is_in_schema))
        text = NULL;
    bool is_ours = text && line_parse(text, line, &ignored) >= 0 && meaning_host(line);
    free(copy);
    free(line);
    return is_ours;
}

const struct format lines_format = {
    .name = "line-protocol", .recognises = recognises, .read = read_file};
