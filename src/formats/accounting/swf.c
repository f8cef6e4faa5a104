/* The Standard Workload Format: comments that start with ';', and 18 numbers for each job, of
 * which -1 is unknown. */
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "formats/accounting/reading.h"
#include "formats/number.h"

enum swf_field {
    SWF_JOB,
    SWF_SUBMIT,
    SWF_WAIT,
    SWF_RUN,
    SWF_PROCESSORS,
    SWF_CPU_EACH,
    SWF_MEMORY_EACH_KIB,
    SWF_REQUESTED_PROCESSORS,
    SWF_REQUESTED_TIME,
    SWF_REQUESTED_MEMORY_EACH_KIB,
    SWF_STATUS,
    SWF_USER,
    SWF_GROUP,
    SWF_PROGRAM,
    SWF_QUEUE,
    SWF_PARTITION,
    SWF_PRECEDING_JOB,
    SWF_THINK_TIME,
    SWF_FIELD_COUNT
};

struct swf_header {
    double origin_unix_s, nodes, processors;
    char computer[128];
};

static bool is_line_end(char character)
{
    return !character || character == '\n' || character == '\r';
}

static bool parse_row(const char *line, double values[SWF_FIELD_COUNT])
{
    for (size_t i = 0; i < SWF_FIELD_COUNT; i++) {
        line += strspn(line, " \t");
        const char *end = number_scan(line, &values[i]);
        if (end == line || !(*end == ' ' || *end == '\t' || is_line_end(*end)) ||
            !(fabs(values[i]) < 1e15))
            return false;
        values[i] = values[i] < 0 ? NAN : values[i];
        line = end;
    }
    return is_line_end(line[strspn(line, " \t")]);
}

static void take_figure(const char *text, double *figure)
{
    double value = NAN;

    number_scan(text, &value);
    *figure = value >= 0 && value < 1e15 ? value : NAN;
}

static void take_comment(struct swf_header *header, const char *text)
{
    text += strspn(text, "; \t");
    const char *value = text + strcspn(text, ":\r\n");

    value += strspn(value, ": \t");
    if (text_starts_with(text, "UnixStartTime:"))
        take_figure(value, &header->origin_unix_s);
    else if (text_starts_with(text, "MaxNodes:"))
        take_figure(value, &header->nodes);
    else if (text_starts_with(text, "MaxProcs:"))
        take_figure(value, &header->processors);
    else if (text_starts_with(text, "Computer:"))
        snprintf(header->computer, sizeof(header->computer), "%.*s", (int)strcspn(value, "\r\n"),
                 value);
}

struct label {
    char text[32];
};

static const char *label(struct label *room, const char *prefix, double number)
{
    if (isnan(number))
        return NULL;
    snprintf(room->text, sizeof(room->text), "%s%lld", prefix, (long long)number);
    return room->text;
}

static void take_figures(const struct swf_header *header, const double *values,
                         struct account *account)
{
    double cpus = values[SWF_PROCESSORS], node_cpus = header->processors / header->nodes;

    account->start_unix_s = account->submit_unix_s + fmax(values[SWF_WAIT], 0);
    account->duration_s = values[SWF_RUN];
    account->end_unix_s = account->start_unix_s + account->duration_s;
    account->cpus = cpus > 0 ? cpus : NAN;
    account->cpu_s = values[SWF_CPU_EACH] > 0 ? values[SWF_CPU_EACH] * account->cpus : NAN;
    /* The log has no nodes: this is the least number that holds the processors. */
    account->nodes = node_cpus >= 1 && header->nodes >= 1 ? ceil(account->cpus / node_cpus) : NAN;
    if (values[SWF_REQUESTED_MEMORY_EACH_KIB] > 0)
        account->memory_limit_bytes = 1024 * values[SWF_REQUESTED_MEMORY_EACH_KIB] * account->cpus;
    if (values[SWF_MEMORY_EACH_KIB] > 0)
        account->averages[METRIC_MEMORY_USED] =
            1024 * values[SWF_MEMORY_EACH_KIB] * account->cpus / account->nodes;
}

static int take_row(struct reading *reading, const struct swf_header *header, const char *line)
{
    double values[SWF_FIELD_COUNT];
    struct label labels[5];
    struct account account;

    if (!parse_row(line, values) || isnan(values[SWF_JOB]))
        return reading_bad_row(reading, reading->source->at.line,
                               "the row is not a job's number and 17 more");
    double status = values[SWF_STATUS];
    /* These are the pieces of a job that was swapped out, which has a row for all of it too. */
    if (status >= 2 && status <= 4)
        return 0;
    account_clear(&account);
    account.id = label(&labels[0], "", values[SWF_JOB]);
    account.user = label(&labels[1], "user", values[SWF_USER]);
    account.account = label(&labels[2], "group", values[SWF_GROUP]);
    account.name = label(&labels[3], "program", values[SWF_PROGRAM]);
    account.partition = isnan(values[SWF_PARTITION])
                            ? label(&labels[4], "queue", values[SWF_QUEUE])
                            : label(&labels[4], "partition", values[SWF_PARTITION]);
    account.cluster = header->computer[0] ? header->computer : NULL;
    account.scheduler = "batch";
    account.state = status == 1   ? JOB_COMPLETED
                    : status == 0 ? JOB_FAILED
                    : status == 5 ? JOB_CANCELLED
                                  : JOB_UNKNOWN;
    account.time_limit_s = values[SWF_REQUESTED_TIME] > 0 ? values[SWF_REQUESTED_TIME] : NAN;
    if (isnan(header->origin_unix_s))
        reading_doubt(reading, reading->source->at.line,
                      "the header has no UnixStartTime, so times count from the start of 1970");
    account.submit_unix_s = fmax(header->origin_unix_s, 0) + values[SWF_SUBMIT];
    account.never_ran = status == 5 && !(values[SWF_RUN] > 0);
    if (account.never_ran == 1)
        account.duration_s = 0;
    else
        take_figures(header, values, &account);
    return reading_deliver(reading, &account);
}

/* Without its header, only the -1 for what is unknown tells such a log from any 18 columns. */
static bool is_swf(const char *text)
{
    double values[SWF_FIELD_COUNT];
    bool has_header = false;

    for (; *(text += strspn(text, " \t\r\n")) == ';'; text += strcspn(text, "\r\n")) {
        const char *key = text + strspn(text, "; \t");
        has_header |= text_starts_with(key, "Computer:") || text_starts_with(key, "MaxJobs:") ||
                      text_starts_with(key, "MaxProcs:") || text_starts_with(key, "UnixStartTime:");
    }
    return has_header || (parse_row(text, values) && values[SWF_JOB] == 1 &&
                          isnan(values[SWF_PRECEDING_JOB]) && isnan(values[SWF_THINK_TIME]));
}

int swf_read(struct reading *reading)
{
    struct swf_header header = {NAN, NAN, NAN, ""};
    size_t length;
    const char *line = source_ahead(reading->source, &length);
    int status;

    if (!is_swf(line))
        return 0;
    while ((status = source_line(reading->source, &line, &length, reading->error)) > 0) {
        line += strspn(line, " \t");
        if (*line == ';')
            take_comment(&header, line);
        else if (!is_line_end(*line) && take_row(reading, &header, line) < 0)
            return -1;
    }
    return status < 0 ? -1 : 1;
}
