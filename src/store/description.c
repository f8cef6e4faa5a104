#include "store/description.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

struct member {
    const char *name;
    size_t offset;
};

/* These names are in files: one that changes in the model must keep its old spelling here. */
static const struct member job_texts[] = {
    {"id", offsetof(struct job, id)},
    {"name", offsetof(struct job, name)},
    {"command", offsetof(struct job, command)},
    {"cluster", offsetof(struct job, cluster)},
    {"partition", offsetof(struct job, partition)},
    {"user", offsetof(struct job, user)},
    {"account", offsetof(struct job, account)},
    {"scheduler", offsetof(struct job, scheduler)},
};
static const struct member job_numbers[] = {
    {"start_unix_s", offsetof(struct job, start_unix_s)},
    {"duration_s", offsetof(struct job, duration_s)},
    {"exit_code", offsetof(struct job, exit_code)},
    {"signal", offsetof(struct job, signal)},
    {"time_limit_s", offsetof(struct job, time_limit_s)},
};
static const struct member job_flags[] = {
    {"complete", offsetof(struct job, complete)},
    {"awaits_ending", offsetof(struct job, awaits_ending)},
    {"memory_is_default", offsetof(struct job, memory_is_default)},
    {"shares_nodes", offsetof(struct job, shares_nodes)},
};

static const char *const scope_names[] = {[SERIES_JOB] = "job", [SERIES_NODE] = "node"};
static const char *const kind_names[] = {
    [SERIES_LEADING] = "leading", [SERIES_TRAILING] = "trailing", [SERIES_COUNTER] = "counter"};

#define MEMBER(type, object, member) (*(type *)((char *)(object) + (member).offset))

void description_put_job(struct buffer *out, const struct job *job)
{
    for (size_t i = 0; i < ARRAY_LENGTH(job_texts); i++)
        fields_put_text(out, job_texts[i].name, MEMBER(const char *, job, job_texts[i]));
    for (size_t i = 0; i < ARRAY_LENGTH(job_numbers); i++)
        fields_put_number(out, job_numbers[i].name, MEMBER(double, job, job_numbers[i]));
    for (size_t i = 0; i < ARRAY_LENGTH(job_flags); i++)
        fields_put_integer(out, job_flags[i].name, MEMBER(bool, job, job_flags[i]));
    fields_put_text(out, "state", job_state_name(job->state));
}

void description_read_job(struct bytes fields, struct job *job)
{
    const char *state = fields_text(fields, "state");

    for (size_t i = 0; i < ARRAY_LENGTH(job_texts); i++)
        MEMBER(const char *, job, job_texts[i]) =
            arena_text(&job->arena, fields_text(fields, job_texts[i].name));
    for (size_t i = 0; i < ARRAY_LENGTH(job_numbers); i++)
        MEMBER(double, job, job_numbers[i]) = fields_number(fields, job_numbers[i].name);
    for (size_t i = 0; i < ARRAY_LENGTH(job_flags); i++)
        MEMBER(bool, job, job_flags[i]) = fields_integer(fields, job_flags[i].name);
    job->state = state ? job_state_find(state) : JOB_UNKNOWN;
}

static const char AVERAGE_PREFIX[] = "avg_";

void description_put_account(struct buffer *out, const struct account *account)
{
    for (size_t i = 0; i < account_text_count; i++)
        fields_put_text(out, account_texts[i].name, ACCOUNT_TEXT(account, i));
    for (size_t i = 0; i < account_number_count; i++)
        fields_put_number(out, account_numbers[i].name, ACCOUNT_NUMBER(account, i));
    for (size_t id = 0; id < METRIC_COUNT; id++) {
        if (!isnan(account->averages[id])) {
            buffer_add(out, AVERAGE_PREFIX);
            fields_put_number(out, metric_catalogue[id].name, account->averages[id]);
        }
    }
    fields_put_text(out, "state", job_state_name(account->state));
}

/* Fields mostly come in the table's order, so the search starts after the last find. */
static bool find_member(const struct account_member *members, size_t count, const char *name,
                        size_t *place)
{
    for (size_t tried = 0; tried < count; tried++) {
        *place = *place + 1 < count ? *place + 1 : 0;
        if (strcmp(members[*place].name, name) == 0)
            return true;
    }
    return false;
}

void description_read_account(struct bytes fields, struct account *account)
{
    size_t text = account_text_count, number = account_number_count;
    struct field field;

    account_clear(account);
    while (fields_next(&fields, &field)) {
        if (field.text && strcmp(field.name, "state") == 0) {
            account->state = job_state_find(field.text);
        } else if (field.text) {
            if (find_member(account_texts, account_text_count, field.name, &text))
                ACCOUNT_TEXT(account, text) = field.text;
        } else if (text_starts_with(field.name, AVERAGE_PREFIX)) {
            enum metric_id id = metric_find(field.name + strlen(AVERAGE_PREFIX));
            if (id != METRIC_FOREIGN)
                account->averages[id] = field.number;
        } else if (find_member(account_numbers, account_number_count, field.name, &number)) {
            ACCOUNT_NUMBER(account, number) = field.number;
        }
    }
}

void description_put_node(struct buffer *out, const struct node *node)
{
    for (size_t i = 0; i < node_figure_count; i++)
        fields_put_number(out, node_figures[i].name, MEMBER(double, node, node_figures[i]));
}

void description_read_node(struct bytes fields, struct node *node)
{
    for (size_t i = 0; i < node_figure_count; i++)
        *node_figure(node, &node_figures[i]) = fields_number(fields, node_figures[i].name);
}

enum node_status description_read_status(struct bytes fields)
{
    const char *name = fields_text(fields, "status");

    for (enum node_status status = 0; name && status < NODE_STATUS_COUNT; status++)
        if (strcmp(name, node_status_name(status)) == 0)
            return status;
    return NODE_MEASURED;
}

void description_put_program(struct buffer *out, const struct program *program)
{
    fields_put_text(out, "name", program->name);
    fields_put_number(out, "user_s", program->user_s);
    fields_put_number(out, "system_s", program->system_s);
    fields_put_number(out, "processes", program->processes);
}

/* A name is found by a search through all, so their number is bounded. A node keeps 256. */
static struct program *find_program(struct job *job, const char *name)
{
    enum {
        MAX_PROGRAMS = 1024
    };

    if (job->program_count < MAX_PROGRAMS)
        return job_program(job, name);
    for (size_t i = 0; i < job->program_count; i++)
        if (strcmp(job->programs[i].name, name) == 0)
            return &job->programs[i];
    return job_program(job, "other programs");
}

int description_read_program(struct bytes fields, struct job *job)
{
    const char *name = fields_text(fields, "name");
    struct program *program = find_program(job, name ? name : "");

    if (!program)
        return -1;
    program->user_s += fields_number(fields, "user_s");
    program->system_s += fields_number(fields, "system_s");
    program->processes += fields_number(fields, "processes");
    return 0;
}

void description_put_series(struct buffer *out, const struct series *series, double quantum)
{
    fields_put_text(out, "name", series->name);
    fields_put_text(out, "device", series->device);
    fields_put_text(out, "unit", series->unit);
    fields_put_text(out, "scope", scope_names[series->scope]);
    fields_put_text(out, "kind", kind_names[series->kind]);
    fields_put_number(out, "factor", series->factor);
    fields_put_number(out, "quantum", quantum);
    fields_put_number(out, "step_s", series->step_s);
}

static int find_name(const char *const *names, size_t count, const char *name)
{
    for (size_t i = 0; name && i < count; i++)
        if (strcmp(names[i], name) == 0)
            return (int)i;
    return -1;
}

static int read_scope(struct bytes fields)
{
    return find_name(scope_names, ARRAY_LENGTH(scope_names), fields_text(fields, "scope"));
}

static int read_kind(struct bytes fields)
{
    return find_name(kind_names, ARRAY_LENGTH(kind_names), fields_text(fields, "kind"));
}

bool description_is_series(struct bytes fields)
{
    return fields_text(fields, "name") && read_scope(fields) >= 0 && read_kind(fields) >= 0 &&
           fields_number(fields, "quantum") > 0;
}

double description_read_series(struct bytes fields, struct series *series)
{
    series->scope = (enum series_scope)read_scope(fields);
    series->kind = (enum series_kind)read_kind(fields);
    series->factor = fields_number(fields, "factor");
    series->step_s = fmax(fields_number(fields, "step_s"), 0);
    return fields_number(fields, "quantum");
}
