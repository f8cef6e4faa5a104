#include "centre/filter.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "analysis/fleet/footprint.h"
#include "base/array.h"
#include "base/units.h"
#include "centre/settle.h"
#include "formats/date.h"
#include "formats/number.h"

const struct parameter_help filter_parameters[PARAMETER_COUNT] = {
    [PARAMETER_CLUSTER] = {"cluster", "NAME", "Only jobs of this cluster"},
    [PARAMETER_PARTITION] = {"partition", "NAME", "Only jobs of this partition"},
    [PARAMETER_USER] = {"user", "NAME", "Only jobs of this user"},
    [PARAMETER_ACCOUNT] = {"account", "NAME", "Only jobs of this account"},
    [PARAMETER_SINCE] = {"since", "WHEN",
                         "Only jobs that started then or later: a date such as 2026-01-31 or "
                         "2026-01-31T12:00 (UTC, unless it has a zone), or a time ago such as 7d"},
    [PARAMETER_UNTIL] = {"until", "WHEN", "Only jobs that started before then"},
    [PARAMETER_AT] = {"at", "WHEN", "Only jobs that were running then"},
    [PARAMETER_STATE] = {"state", "STATE", "Only jobs in this state, such as running or timeout"},
    [PARAMETER_FINDING] = {"finding", "ID", "Only jobs with this finding; see `sonde rules`"},
    [PARAMETER_FIT] = {"fit", "FIT",
                       "Only jobs that suit their partition so: good, underused, overloaded, "
                       "misplaced or unknown"},
    [PARAMETER_MIN_WASTE] = {"min-waste", "HOURS", "Only jobs that wasted this many core-hours"},
    [PARAMETER_MIN_GPU_WASTE] = {"min-gpu-waste", "HOURS",
                                 "Only jobs that wasted this many GPU-hours"},
    [PARAMETER_STAGED] = {"staged", NULL, "Only jobs with several stages"},
    [PARAMETER_PERIODIC] = {"periodic", NULL, "Only jobs with a cycle"},
    [PARAMETER_SEARCH] = {"search", "TEXT",
                          "Only jobs with this id or, unless it is a number, with this in their "
                          "name, command or user"},
    [PARAMETER_SORT] = {"sort", "KEY",
                        "start (the default), waste, gpu-waste, core-hours, duration, nodes or "
                        "period, highest first; or cpu, gpu, user, account, partition or state, "
                        "lowest first"},
    [PARAMETER_REVERSE] = {"reverse", NULL, "Sort the other way"},
    [PARAMETER_LIMIT] = {"limit", "NUMBER", "At most this many"},
    [PARAMETER_OFFSET] = {"offset", "NUMBER", "Leave out this many at the top"},
    [PARAMETER_FORMAT] = {"format", "FORMAT", "text, json or csv"},
};

/* Each order ends with the key, so that pages of a list neither overlap nor miss a job. */
#define THEN_KEY "start_unix_ms,cluster,id"
static const struct sort_key {
    const char *name, *order;
    bool descending;
} sort_keys[] = {
    {"start", THEN_KEY, true},
    {"waste", "wasted_core_s," THEN_KEY, true},
    {"gpu-waste", "wasted_gpu_s," THEN_KEY, true},
    {"core-hours", "core_s," THEN_KEY, true},
    {"duration", "duration_s," THEN_KEY, true},
    {"nodes", "nodes," THEN_KEY, true},
    {"period", "period_s," THEN_KEY, true},
    {"cpu", "cpu_percent," THEN_KEY, false},
    {"gpu", "gpu_percent," THEN_KEY, false},
    {"user", "user," THEN_KEY, false},
    {"account", "account," THEN_KEY, false},
    {"partition", "partition," THEN_KEY, false},
    {"state", "state," THEN_KEY, false},
};

int filter_parse_time(const char *text, double *unix_s, struct error *error)
{
    struct date date;
    double ago_s;

    if (date_parse(text, DATE_ORDER_UNKNOWN, &date) && date.has_day && !date.doubtful)
        *unix_s = date.time_s;
    else if (text[strspn(text, "0123456789.")] && units_parse_duration(text, &ago_s) == 0)
        *unix_s = fmax(centre_now_s() - ago_s, -1e10);
    else
        return error_set(
            error, "'%s' is neither a date such as 2026-01-31 nor a time ago such as 7d", text);
    return 0;
}

static int parse_amount(const char *text, bool whole, double *amount, struct error *error)
{
    const char *end = number_scan(text, amount);

    return end > text && !*end && *amount >= 0 && *amount < 1e15 &&
                   (!whole || *amount == floor(*amount))
               ? 0
               : error_set(error, "'%s' is not a %snumber from 0 up", text, whole ? "whole " : "");
}

static const char *sort_name(size_t i)
{
    return i < ARRAY_LENGTH(sort_keys) ? sort_keys[i].name : NULL;
}

static const char *state_name(size_t i)
{
    return i < JOB_STATE_COUNT ? job_state_name((enum job_state)i) : NULL;
}

static const char *format_name(size_t i)
{
    static const char *const names[] = {
        [ANSWER_JSON] = "json", [ANSWER_TEXT] = "text", [ANSWER_CSV] = "csv"};

    return i < ARRAY_LENGTH(names) ? names[i] : NULL;
}

static int parse_choice(const char *text, const char *(*name)(size_t), double *place,
                        struct error *error)
{
    struct buffer names = {0};

    for (size_t i = 0; name(i); i++) {
        if (strcasecmp(text, name(i)) == 0) {
            *place = (double)i;
            return 0;
        }
    }
    for (size_t i = 0; name(i); i++)
        buffer_printf(&names, "%s%s", i ? ", " : "", name(i));
    error_format(error, "'%s' is none of %s", text, buffer_text(&names));
    buffer_release(&names);
    return -1;
}

static int parse_value(struct filter *filter, enum parameter parameter, const char *value,
                       struct error *error)
{
    double *number = &filter->numbers[parameter];

    switch (parameter) {
    case PARAMETER_SINCE:
    case PARAMETER_UNTIL:
    case PARAMETER_AT:
        return filter_parse_time(value, number, error);
    case PARAMETER_MIN_WASTE:
    case PARAMETER_MIN_GPU_WASTE:
        return parse_amount(value, false, number, error);
    case PARAMETER_LIMIT:
    case PARAMETER_OFFSET:
        return parse_amount(value, true, number, error);
    case PARAMETER_STATE:
        return parse_choice(value, state_name, number, error);
    case PARAMETER_FIT:
        return parse_choice(value, fit_name, number, error);
    case PARAMETER_SORT:
        return parse_choice(value, sort_name, number, error);
    case PARAMETER_FORMAT:
        return parse_choice(value, format_name, number, error);
    case PARAMETER_FINDING:
        return snprintf(filter->finding, sizeof(filter->finding), " %s ", value) <
                       (int)sizeof(filter->finding)
                   ? 0
                   : error_set(error, "no finding has so long an id");
    default:
        return filter_parameters[parameter].argument || !strcmp(value, "1") ||
                       !strcmp(value, "true")
                   ? 0
                   : error_set(error, "is a switch, whose value can only be 1");
    }
}

int filter_set(struct filter *filter, enum parameter parameter, const char *value,
               struct error *error)
{
    filter->texts[parameter] = *value ? value : NULL;
    filter->numbers[parameter] = 0;
    return *value && parse_value(filter, parameter, value, error) < 0
               ? error_prefix(error, "%s", filter_parameters[parameter].name)
               : 0;
}

int filter_set_named(struct filter *filter, unsigned allowed, const char *name, const char *value,
                     struct error *error)
{
    for (enum parameter i = 0; i < PARAMETER_COUNT; i++)
        if (allowed >> i & 1 && strcmp(name, filter_parameters[i].name) == 0)
            return filter_set(filter, i, *value || filter_parameters[i].argument ? value : "1",
                              error);
    return error_set(error, "'%s' is not a parameter here", name);
}

const char *filter_name(const struct filter *filter, enum parameter parameter)
{
    const char *name = filter->texts[parameter];

    return name && strcmp(name, "-") == 0 ? "" : name;
}

enum answer_format filter_format(const struct filter *filter)
{
    return (enum answer_format)filter->numbers[PARAMETER_FORMAT];
}

static struct db_condition *add_names(const struct filter *filter, struct db_condition *next)
{
    static const enum parameter named[] = {PARAMETER_CLUSTER, PARAMETER_PARTITION, PARAMETER_USER,
                                           PARAMETER_ACCOUNT};
    static const char *const searched[] = {"id", "alias", "name", "command", "user"};
    const char *const *texts = filter->texts;

    for (size_t i = 0; i < ARRAY_LENGTH(named); i++)
        if (texts[named[i]])
            *next++ = (struct db_condition){filter_parameters[named[i]].name, DB_EQUALS,
                                            .text = filter_name(filter, named[i])};
    if (filter->owner)
        *next++ = (struct db_condition){"user", DB_EQUALS, .text = filter->owner};
    if (texts[PARAMETER_STATE])
        *next++ = (struct db_condition){
            "state", DB_EQUALS, .text = state_name((size_t)filter->numbers[PARAMETER_STATE])};
    if (texts[PARAMETER_FIT])
        *next++ = (struct db_condition){"fit", DB_EQUALS,
                                        .text = fit_name((size_t)filter->numbers[PARAMETER_FIT])};
    if (texts[PARAMETER_FINDING])
        *next++ = (struct db_condition){"findings", DB_CONTAINS, .text = filter->finding};
    const char *search = texts[PARAMETER_SEARCH];
    size_t count = !search ? 0 : search[strspn(search, "0123456789")] ? ARRAY_LENGTH(searched) : 1;
    for (size_t i = 0; i < count; i++)
        *next++ = (struct db_condition){searched[i], i < 2 ? DB_EQUALS : DB_CONTAINS,
                                        .text = search, .or_next = i + 1 < count};
    return next;
}

static struct db_condition *add_times(const struct filter *filter, struct db_condition *next)
{
    const char *const *texts = filter->texts;
    const double *numbers = filter->numbers;
    double from_s = texts[PARAMETER_SINCE] ? numbers[PARAMETER_SINCE] : NAN;
    double to_s = texts[PARAMETER_UNTIL] ? numbers[PARAMETER_UNTIL] : NAN;

    if (texts[PARAMETER_AT]) {
        from_s = fmax(from_s, numbers[PARAMETER_AT] - SETTLE_LONGEST_JOB_S);
        to_s = fmin(to_s, numbers[PARAMETER_AT] + 0.001);
        *next++ = (struct db_condition){"end_unix_s", DB_ABOVE, .number = numbers[PARAMETER_AT]};
    }
    if (!isnan(from_s))
        *next++ =
            (struct db_condition){"start_unix_ms", DB_AT_LEAST, .integer = llround(from_s * 1e3)};
    if (!isnan(to_s))
        *next++ = (struct db_condition){"start_unix_ms", DB_BELOW, .integer = llround(to_s * 1e3)};
    return next;
}

struct db_query filter_query(const struct filter *filter)
{
    struct db_query query = {.table = &job_table};
    struct db_condition *next = add_times(filter, add_names(filter, query.where));

    if (filter->texts[PARAMETER_MIN_WASTE])
        *next++ = (struct db_condition){"wasted_core_s", DB_AT_LEAST,
                                        .number = filter->numbers[PARAMETER_MIN_WASTE] * 3600};
    if (filter->texts[PARAMETER_MIN_GPU_WASTE])
        *next++ = (struct db_condition){"wasted_gpu_s", DB_AT_LEAST,
                                        .number = filter->numbers[PARAMETER_MIN_GPU_WASTE] * 3600};
    if (filter->texts[PARAMETER_STAGED])
        *next++ = (struct db_condition){"is_staged", DB_EQUALS, .integer = 1};
    if (filter->texts[PARAMETER_PERIODIC])
        *next = (struct db_condition){"period_s", DB_ABOVE, .number = 0};
    return query;
}

void filter_sort(const struct filter *filter, struct db_query *query)
{
    const struct sort_key *key = &sort_keys[(size_t)filter->numbers[PARAMETER_SORT]];

    query->order = key->order;
    query->descending = key->descending != (filter->texts[PARAMETER_REVERSE] != NULL);
    query->offset = (size_t)filter->numbers[PARAMETER_OFFSET];
    query->limit = (size_t)filter->numbers[PARAMETER_LIMIT];
    if (query->offset && !query->limit)
        query->limit = INT32_MAX;
}
