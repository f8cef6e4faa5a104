/* Streams data.json: {METRIC: {SCOPE: {"unit", "timestep", "series": [{"hostname", "id",
 * "data"}]}}}, and the same again inside each element of "filesystems". */
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "formats/bounds.h"
#include "formats/clustercockpit/archive.h"
#include "formats/json_stream.h"
#include "formats/number.h"

enum place {
    IN_NOTHING,
    IN_TOP,
    IN_FILESYSTEMS,
    IN_FILESYSTEM,
    IN_METRIC,
    IN_SCOPE,
    IN_UNIT,
    IN_SERIES_LIST,
    IN_SERIES,
    IN_DATA,
    IN_OTHER,
};

/* Where an object or array leads. A NULL key stands for any; the first match counts. */
static const struct step {
    const char *key;
    enum place from, to;
    bool is_array;
} steps[] = {
    {NULL, IN_NOTHING, IN_TOP, false},        {"filesystems", IN_TOP, IN_FILESYSTEMS, true},
    {NULL, IN_TOP, IN_METRIC, false},         {NULL, IN_FILESYSTEMS, IN_FILESYSTEM, false},
    {NULL, IN_FILESYSTEM, IN_METRIC, false},  {NULL, IN_METRIC, IN_SCOPE, false},
    {"unit", IN_SCOPE, IN_UNIT, false},       {"series", IN_SCOPE, IN_SERIES_LIST, true},
    {NULL, IN_SERIES_LIST, IN_SERIES, false}, {"data", IN_SERIES, IN_DATA, true},
};

struct parser {
    struct archive *archive;
    struct error *error;
    enum place places[MAX_NESTING + 1];
    size_t depth, value_count;
    struct buffer key;
    const char *metric_name;
    struct archive_metric *metric;
    struct archive_series *series;
};

/* yajl's callbacks give 0 to stop, and error_set() gives -1. */
static int proceed(int status)
{
    return status == 0;
}

/* A name over its limit keeps one byte too many, and is refused if it is used. */
static const char *keep(struct parser *parser, const void *text, size_t length)
{
    return arena_printf(&parser->archive->arena, "%.*s", (int)MIN(length, MAX_DEVICE_BYTES + 1),
                        (const char *)text);
}

static bool key_is(const struct parser *parser, const char *key)
{
    return strcmp(buffer_text(&parser->key), key) == 0;
}

static int start_scope(struct parser *parser)
{
    struct archive *archive = parser->archive;

    if (archive->metric_count >= MAX_COLUMNS)
        return error_set(parser->error, "more than the limit of %d metrics", MAX_COLUMNS);
    if (!(parser->metric = ARRAY_APPEND(archive->metrics, archive->metric_count)))
        return error_no_memory(parser->error);
    *parser->metric = (struct archive_metric){
        .name = parser->metric_name,
        .scope = keep(parser, buffer_text(&parser->key), parser->key.length),
        .unit_prefix = "",
    };
    return 0;
}

static int enter(struct parser *parser, bool is_array)
{
    enum place from = parser->places[parser->depth], to = IN_OTHER;

    if (parser->depth == MAX_NESTING)
        return json_fail_nesting(parser->error);
    if (from == IN_DATA)
        return error_set(parser->error, "the data of %.60s is not a list of numbers",
                         parser->metric_name);
    for (size_t i = 0; i < ARRAY_LENGTH(steps) && to == IN_OTHER; i++)
        if (steps[i].from == from && steps[i].is_array == is_array &&
            (!steps[i].key || key_is(parser, steps[i].key)))
            to = steps[i].to;
    parser->places[++parser->depth] = to;
    if (to == IN_METRIC)
        parser->metric_name =
            arena_printf(&parser->archive->arena, "%s%.*s", from == IN_TOP ? "" : "fs_",
                         MAX_METRIC_NAME_BYTES + 1, buffer_text(&parser->key));
    if (to == IN_SERIES &&
        !(parser->series = ARRAY_APPEND(parser->metric->series, parser->metric->series_count)))
        return error_no_memory(parser->error);
    /* A series costs as much memory as this many values. */
    if (to == IN_SERIES && (parser->value_count += 8) > MAX_VALUES)
        return error_set(parser->error, "more than the limit of %d values", MAX_VALUES);
    return to == IN_SCOPE ? start_scope(parser) : 0;
}

static int object_cb(void *context)
{
    return proceed(enter(context, false));
}

static int array_cb(void *context)
{
    return proceed(enter(context, true));
}

static int leave_cb(void *context)
{
    ((struct parser *)context)->depth--;
    return 1;
}

static int key_cb(void *context, const unsigned char *key, size_t length)
{
    struct parser *parser = context;

    buffer_clear(&parser->key);
    buffer_append(&parser->key, key, length);
    return proceed(parser->key.failed ? error_no_memory(parser->error) : 0);
}

static int add_value(struct parser *parser, double value)
{
    double *slot = ARRAY_APPEND(parser->series->values, parser->series->length);

    if (!slot)
        return error_no_memory(parser->error);
    *slot = value;
    if (++parser->value_count > MAX_VALUES)
        return error_set(parser->error, "more than the limit of %d values", MAX_VALUES);
    return 0;
}

static int null_cb(void *context)
{
    struct parser *parser = context;

    return parser->places[parser->depth] != IN_DATA || proceed(add_value(parser, NAN));
}

static double to_number(const void *digits, size_t length)
{
    char text[64];
    double value = NAN;

    if (length >= sizeof(text))
        return NAN;
    *(char *)mempcpy(text, digits, length) = '\0';
    return *number_scan(text, &value) ? NAN : value;
}

/* Numbers and strings are taken alike, because ids have been both. */
static int scalar(struct parser *parser, const void *text, size_t length)
{
    enum place place = parser->places[parser->depth];

    if (place == IN_DATA)
        return add_value(parser, to_number(text, length));
    if (place == IN_SCOPE && key_is(parser, "timestep"))
        parser->metric->step_s = to_number(text, length);
    else if ((place == IN_SCOPE && key_is(parser, "unit")) ||
             (place == IN_UNIT && (key_is(parser, "base") || key_is(parser, OWN_PREFIX "base"))))
        parser->metric->unit_base = keep(parser, text, length);
    else if (place == IN_UNIT && key_is(parser, "prefix"))
        parser->metric->unit_prefix = keep(parser, text, length);
    else if (place == IN_SERIES && key_is(parser, "hostname"))
        parser->series->hostname = keep(parser, text, length);
    else if (place == IN_SERIES && key_is(parser, "id"))
        parser->series->id = keep(parser, text, length);
    return 0;
}

static int number_cb(void *context, const char *digits, size_t length)
{
    return proceed(scalar(context, digits, length));
}

static int string_cb(void *context, const unsigned char *text, size_t length)
{
    return proceed(scalar(context, text, length));
}

static int boolean_cb(void *context, int value)
{
    (void)value;
    return null_cb(context);
}

/* Two thirds of an indented file are blanks, and yajl takes them one by one. No string can hold a
 * line end, so the blanks after one never matter. `data` ends with a NUL. */
static size_t drop_indentation(char *data, size_t length)
{
    char *out = data;

    for (const char *at = data, *end = data + length; at < end; at += strspn(at, " \t")) {
        const char *line_end = memchr(at, '\n', (size_t)(end - at));
        size_t bytes = (size_t)((line_end ? line_end + 1 : end) - at);
        memmove(out, at, bytes);
        out += bytes;
        at += bytes;
    }
    return (size_t)(out - data);
}

static int feed(struct json_stream *stream, struct source *source, struct error *error)
{
    char *data;
    size_t length;
    int status;

    while ((status = source_chunk(source, &data, &length, error)) > 0)
        if (json_stream_feed(stream, data, drop_indentation(data, length), error) < 0)
            return -1;
    return status < 0 ? -1 : json_stream_end(stream, error);
}

int archive_read_data(struct archive *archive, struct source *source, struct error *error)
{
    static const yajl_callbacks callbacks = {
        .yajl_null = null_cb,
        .yajl_boolean = boolean_cb,
        .yajl_number = number_cb,
        .yajl_string = string_cb,
        .yajl_start_map = object_cb,
        .yajl_map_key = key_cb,
        .yajl_end_map = leave_cb,
        .yajl_start_array = array_cb,
        .yajl_end_array = leave_cb,
    };
    struct parser parser = {.archive = archive, .error = error};
    struct json_stream stream;
    int status = json_stream_open(&stream, &callbacks, &parser, error);

    if (status == 0)
        status = feed(&stream, source, error);
    json_stream_close(&stream);
    buffer_release(&parser.key);
    return status == 0 && archive->arena.failed ? error_no_memory(error) : status;
}
