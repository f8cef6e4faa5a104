#include "formats/description.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "formats/date.h"
#include "formats/number.h"

const struct job_field job_fields[JOB_FIELD_COUNT] = {
    {"job_id", FIELD_TEXT, offsetof(struct job, id)},
    {"job_name", FIELD_TEXT, offsetof(struct job, name)},
    {"job_command", FIELD_TEXT, offsetof(struct job, command)},
    {"job_cluster", FIELD_TEXT, offsetof(struct job, cluster)},
    {"job_partition", FIELD_TEXT, offsetof(struct job, partition)},
    {"job_user", FIELD_TEXT, offsetof(struct job, user)},
    {"job_account", FIELD_TEXT, offsetof(struct job, account)},
    {"job_scheduler", FIELD_TEXT, offsetof(struct job, scheduler)},
    {"job_start", FIELD_NUMBER, offsetof(struct job, start_unix_s)},
    {"job_duration", FIELD_NUMBER, offsetof(struct job, duration_s)},
    {"job_time_limit", FIELD_NUMBER, offsetof(struct job, time_limit_s)},
    {"job_exit_code", FIELD_NUMBER, offsetof(struct job, exit_code)},
    {"job_signal", FIELD_NUMBER, offsetof(struct job, signal)},
    {"job_state", FIELD_STATE, 0},
    {"job_complete", FIELD_FLAG, offsetof(struct job, complete)},
    {"job_shares_nodes", FIELD_FLAG, offsetof(struct job, shares_nodes)},
    {"job_memory_is_default", FIELD_FLAG, offsetof(struct job, memory_is_default)},
    {"job_node_scope", FIELD_NODE_SCOPE, 0},
};

const struct job_field *job_field_find(const char *name)
{
    for (size_t i = 0; i < JOB_FIELD_COUNT; i++)
        if (strcmp(job_fields[i].name, name) == 0)
            return &job_fields[i];
    return NULL;
}

static bool is_listed(const char *list, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = list; length && (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == '|') && at[length] == '|')
            return true;
    return false;
}

static void list_node_scope(const struct job *job, struct buffer *list)
{
    for (size_t i = 0; i < job->node_count; i++) {
        for (size_t j = 0; j < job->nodes[i]->series_count; j++) {
            const struct series *series = job->nodes[i]->series[j];
            if (series->scope == SERIES_NODE && !is_listed(buffer_text(list), series->name))
                buffer_printf(list, "%s|", series->name);
        }
    }
}

bool job_field_get(const struct job *job, const struct job_field *field, struct buffer *text)
{
    static const struct job new_job = {.complete = true};
    const void *value = (const char *)job + field->offset;

    buffer_clear(text);
    switch (field->type) {
    case FIELD_TEXT:
        if (*(const char *const *)value)
            buffer_add(text, *(const char *const *)value);
        break;
    case FIELD_NUMBER:
        if (isfinite(*(const double *)value))
            buffer_printf(text, "%.16g", round(*(const double *)value * 1e6) / 1e6);
        break;
    case FIELD_FLAG:
        if (memcmp(value, (const char *)&new_job + field->offset, sizeof(bool)) != 0)
            buffer_add(text, *(const bool *)value ? "true" : "false");
        break;
    case FIELD_STATE:
        if (job->state != JOB_UNKNOWN)
            buffer_add(text, job_state_name(job->state));
        break;
    case FIELD_NODE_SCOPE:
        list_node_scope(job, text);
        break;
    }
    return text->length > 0;
}

static bool set_number(double *value, const char *text)
{
    struct number number;
    struct date date;
    double found = NAN;

    if (number_parse(text, &number) && !*number.suffix)
        found = number.value;
    else if (date_parse(text, DATE_ORDER_UNKNOWN, &date) && !date.doubtful && !date.lacks_seconds)
        found = date.time_s;
    if (!(found >= 0 && found < 1e12))
        return false;
    *value = found;
    return true;
}

bool job_field_set(struct job *job, const struct job_field *field, const char *text)
{
    void *value = (char *)job + field->offset;

    switch (field->type) {
    case FIELD_TEXT:
        *(const char **)value = arena_text(&job->arena, text);
        break;
    case FIELD_NUMBER:
        return set_number(value, text);
    case FIELD_FLAG:
        *(bool *)value = !strcasecmp(text, "true");
        return *(bool *)value || !strcasecmp(text, "false");
    case FIELD_STATE:
        for (enum job_state state = 0; state < JOB_STATE_COUNT; state++)
            if (!strcasecmp(text, job_state_name(state)))
                job->state = state;
        break;
    case FIELD_NODE_SCOPE:
        for (size_t i = 0; i < job->node_count; i++)
            for (size_t j = 0; j < job->nodes[i]->series_count; j++)
                if (is_listed(text, job->nodes[i]->series[j]->name))
                    job->nodes[i]->series[j]->scope = SERIES_NODE;
        break;
    }
    return true;
}

void job_count_gpus(struct job *job)
{
    for (size_t i = 0; i < job->node_count; i++) {
        struct node *node = job->nodes[i];
        double gpus = 0;
        for (size_t j = 0; j < node->series_count; j++)
            gpus += node->series[j]->metric == METRIC_GPU_UTIL && node->series[j]->device;
        if (gpus > 0 && isnan(node->gpus))
            node->gpus = gpus;
    }
}
