#include "formats/table/column.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/unit.h"

/* Names are compared without their underscores. Times come in order of preference. */
static const char *const time_names[] = {
    "time",     "timestamp", "datetime",    "ts",      "unixtime", "unixtimestamp", "epochtime",
    "timeutc",  "date",      "elapsedtime", "elapsed", "seconds",  "secs",          "sec",
    "walltime", "uptime",    "t",           "epoch",   NULL};
static const char *const node_names[] = {"node",     "nodeid",  "nodename", "host",
                                         "hostname", "machine", NULL};
static const char *const device_names[] = {"device", "deviceid", "gpuid", "gpuindex", "gpu", NULL};

static const struct synonym {
    const char *name, *meaning;
} synonyms[] = {
    {"job", "job_id"},
    {"slurmjobid", "job_id"},
    {"name", "job_name"},
    {"command", "job_command"},
    {"cluster", "job_cluster"},
    {"partition", "job_partition"},
    {"ncores", "cores"},
    {"numcores", "cores"},
    {"ngpus", "gpus"},
    {"numgpus", "gpus"},
    {"memorylimit", "memory_limit_bytes"},
    {"memorytotal", "memory_total_bytes"},
};

static bool same_name(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += *a == '_';
        b += *b == '_';
        if (*a != *b || !*a)
            return *a == *b;
    }
}

/* From 1, or 0. */
static int rank_in(const char *key, const char *const *names)
{
    for (int i = 0; names[i]; i++)
        if (same_name(key, names[i]))
            return i + 1;
    return 0;
}

static char *copy_part(struct arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);

    while (length && text[length - 1] == ' ')
        length--;
    return copy ? memcpy(copy, text, length) : NULL;
}

static char *make_key(struct arena *arena, const char *name)
{
    char *key = copy_part(arena, name, strlen(name)), *out = key;

    for (; key && *name; name++) {
        if (!strchr(" _-.", *name))
            *out++ = (char)tolower((unsigned char)*name);
        else if (out > key && out[-1] != '_')
            *out++ = '_';
    }
    if (key)
        out[out > key && out[-1] == '_' ? -1 : 0] = '\0';
    return key;
}

static bool classify(struct column *column, const char *key)
{
    for (size_t i = 0; i < ARRAY_LENGTH(synonyms); i++)
        if (same_name(key, synonyms[i].name))
            key = synonyms[i].meaning;
    for (enum metric_id id = 0; id < METRIC_COUNT; id++)
        if (same_name(key, metric_catalogue[id].name))
            column->metric = id;
    for (size_t i = 0; i < node_figure_count; i++)
        if (same_name(key, node_figures[i].name))
            column->figure = &node_figures[i];
    for (size_t i = 0; i < JOB_FIELD_COUNT; i++)
        if (same_name(key, job_fields[i].name))
            column->field = &job_fields[i];
    column->time_rank = rank_in(key, time_names);
    column->role = column->time_rank            ? COLUMN_TIME
                   : rank_in(key, node_names)   ? COLUMN_NODE
                   : rank_in(key, device_names) ? COLUMN_DEVICE
                   : column->field              ? COLUMN_JOB
                                                : COLUMN_VALUES;
    return column->role != COLUMN_VALUES || column->metric != METRIC_FOREIGN || column->figure;
}

/* Finds the unit in time_ms or io_read_mb_s, but only after a name that means something. */
static const char *classify_with_suffix(struct column *column, struct arena *arena)
{
    enum {
        MAX_UNIT_BYTES = 24
    };
    size_t length = strlen(column->key);

    for (const char *at = column->key + length - MIN(length, MAX_UNIT_BYTES);
         (at = strchr(at, '_')); at++) {
        const char *key = copy_part(arena, column->key, (size_t)(at - column->key));
        struct column trial = *column;
        struct unit unit;
        if (!key || !unit_parse(at + 1, &unit) || !*unit.base || !classify(&trial, key))
            continue;
        if (trial.metric != METRIC_FOREIGN ? !isnan(unit_factor_to_metric(at + 1, trial.metric))
            : trial.role == COLUMN_TIME    ? !strcmp(unit.base, "s")
                                           : trial.figure != NULL) {
            *column = trial;
            /* Letter case tells Mbps from MBps, and the key has lost it. */
            const char *spelled = column->name + strlen(column->name) - strlen(at + 1);
            return strcasecmp(spelled, at + 1) == 0 ? spelled : at + 1;
        }
    }
    return NULL;
}

static void apply_unit(struct column *column, const char *text, struct arena *arena)
{
    struct unit unit;

    if (column->metric != METRIC_FOREIGN) {
        column->factor = unit_factor_to_metric(text, column->metric);
        column->unit = metric_catalogue[column->metric].unit;
        if (!isnan(column->factor))
            return;
        column->name = arena_printf(arena, "%s (%s)", column->name, text);
        column->metric = METRIC_FOREIGN;
        column->unit_unfit = true;
    }
    bool known = unit_parse(text, &unit);
    column->unit = known ? unit.base : text;
    column->factor = known ? unit.factor : 1;
}

/* Japanese and Chinese keyboards type wide brackets. */
static const char *narrow_brackets(const char *heading, struct arena *arena)
{
    const char *open = strstr(heading, "（");

    if (!open || !text_ends_with(open, "）"))
        return heading;
    const char *unit = open + strlen("（");
    return arena_printf(arena, "%.*s(%.*s)", (int)(open - heading), heading,
                        (int)(strlen(unit) - strlen("）")), unit);
}

/* Square brackets always hold a unit. Round ones may be part of the name: "latency (p99)". */
static const char *take_bracketed_unit(struct column *column, struct arena *arena)
{
    const char *heading = narrow_brackets(column->heading, arena);
    bool square = text_ends_with(heading, "]");
    const char *open = strrchr(heading, square ? '[' : '(');
    struct column trial = *column;
    struct unit unit;

    if (!open || open == heading || !(square || text_ends_with(heading, ")")))
        return NULL;
    const char *name = copy_part(arena, heading, (size_t)(open - heading));
    const char *text = copy_part(arena, open + 1, strlen(open) - 2);
    const char *key = name ? make_key(arena, name) : NULL;
    if (!text || !key)
        return NULL;
    bool is_index = isdigit((unsigned char)*text) && !strchr(text, '/');
    if (is_index ||
        !((square && open[-1] == ' ') || unit_parse(text, &unit) || classify(&trial, key)))
        return NULL;
    column->name = name;
    return text;
}

void column_describe(struct column *column, const char *heading, const char *unit,
                     struct arena *arena)
{
    heading = arena_text(arena, heading);
    *column = (struct column){
        .heading = heading, .key = "", .name = heading, .metric = METRIC_FOREIGN, .factor = 1};
    const char *own_unit = take_bracketed_unit(column, arena);
    const char *key = make_key(arena, column->name);

    if (!key)
        return;
    column->key = key;
    if (!classify(column, key) && !own_unit)
        own_unit = classify_with_suffix(column, arena);
    if (own_unit || (unit && *unit))
        apply_unit(column, own_unit ? own_unit : arena_text(arena, unit), arena);
    if (column->metric != METRIC_FOREIGN)
        column->name = metric_catalogue[column->metric].name;
}

size_t column_find(const struct column *columns, size_t count, const char *key)
{
    size_t index = 0;

    while (index < count && strcmp(columns[index].key, key) != 0)
        index++;
    return index;
}
