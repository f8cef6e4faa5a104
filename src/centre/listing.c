#include "centre/listing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "wire/fields.h"

enum {
    /* Enough to know a job by. Its digest has the rest. */
    MOST_COMMAND_BYTES = 500
};

static bool is_superseded(const struct note *note)
{
    for (const struct note *later = note->next; later; later = later->next)
        if (later->kind == NOTE_KIND_AGENT && strcmp(later->row.origin, note->row.origin) == 0)
            return true;
    return false;
}

static void add_up_agents(struct job_row *row, const struct run *run, struct arena *arena)
{
    const char **names = NULL;
    size_t count = 0;
    double cores = 0, gpus = 0;
    struct buffer list = {0};

    for (const struct note *note = run->notes; note; note = note->next) {
        if (note->kind != NOTE_KIND_AGENT || is_superseded(note))
            continue;
        const char **name = ARRAY_APPEND(names, count);
        arena->failed |= !name;
        if (name)
            *name = note->row.origin;
        cores += fields_number(note->row.fields, "cores");
        gpus += note->account.gpus;
    }
    if (!(row->nodes > (double)count)) {
        row->nodes = (double)count;
        row->cores = isnan(cores) ? row->cores : cores;
        row->gpus = isnan(row->gpus) ? gpus : row->gpus;
    }
    if (!row->node_list) {
        hostlist_format(&list, names, count);
        row->node_list = arena_text(arena, buffer_text(&list));
    }
    buffer_release(&list);
    free(names);
}

static const char *cut_command(const char *command, struct arena *arena)
{
    return command && strlen(command) > MOST_COMMAND_BYTES
               ? arena_printf(arena, "%.*s...", MOST_COMMAND_BYTES, command)
               : command;
}

void listing_start(struct job_row *row, const struct run *run, struct arena *arena)
{
    const struct account *account = &run->account;

    *row = (struct job_row){
        .start_unix_ms = run->start_unix_ms,
        .cluster = account->cluster ? account->cluster : "",
        .id = account->id,
        .alias = account->alias,
        .name = account->name,
        .command = cut_command(account->command, arena),
        .partition = account->partition,
        .user = account->user,
        .account = account->account,
        .scheduler = account->scheduler,
        .state = job_state_name(account->state),
        .node_list = account->node_list,
        .has_start = !isnan(account->start_unix_s),
        .complete = account->state != JOB_RUNNING,
        .has_series = run->has[NOTE_KIND_AGENT],
        .end_unix_s = run->end_unix_s,
        .duration_s = account_duration_s(account),
        .time_limit_s = account->time_limit_s,
        .wait_s = account->start_unix_s - account->submit_unix_s,
        .exit_code = account->exit_code,
        .nodes = account->nodes,
        .cores = account_cores(account),
        .gpus = account->gpus,
        .period_s = NAN,
        .cpu_percent = NAN,
        .gpu_percent = NAN,
    };
    if (run->has[NOTE_KIND_AGENT])
        add_up_agents(row, run, arena);
    row->core_s = account->never_ran == 1 ? 0 : row->cores * row->duration_s;
}

static void add_ids(struct buffer *ids, const struct finding *findings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *found = ids->data;
        size_t length = strlen(findings[i].id);
        while (found && (found = strstr(found, findings[i].id)) &&
               !(found[-1] == ' ' && found[length] == ' '))
            found++;
        if (!found)
            buffer_printf(ids, "%s%s ", ids->length ? "" : " ", findings[i].id);
        add_ids(ids, findings[i].causes, findings[i].cause_count);
    }
}

static void put_named(struct buffer *figures, const char *prefix, const char *name, double value)
{
    if (!isnan(value)) {
        buffer_add(figures, prefix);
        fields_put_number(figures, name, value);
    }
}

/* Findings may overlap, and no job can waste more than it had. */
static double add_losses(struct buffer *figures, const struct diagnosis *diagnosis, bool of_gpus,
                         double given_s)
{
    double total_s = 0;

    for (size_t i = 0; i < diagnosis->finding_count; i++) {
        const struct finding *finding = &diagnosis->findings[i];
        double lost_s = of_gpus ? finding->lost_gpu_s : finding->lost_core_s;
        if (!(lost_s > 0) || !((lost_s = fmin(lost_s, given_s - total_s)) > 0))
            continue;
        put_named(figures, of_gpus ? "gpu_" : "core_", finding_root_cause(finding)->id, lost_s);
        total_s += lost_s;
    }
    return total_s;
}

static void add_metrics(struct job_row *row, struct buffer *figures,
                        const struct diagnosis *diagnosis)
{
    double system_percent = 0;

    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct curve *curve = &diagnosis->curves[i];
        const struct figures *whole = &diagnosis->whole.figures[i];
        if (curve->metric == METRIC_FOREIGN)
            continue;
        put_named(figures, "avg_", curve->name, whole->avg);
        put_named(figures, "max_", curve->name, whole->max);
        if (curve->metric == METRIC_CPU_USER)
            row->cpu_percent = whole->avg;
        else if (curve->metric == METRIC_CPU_SYSTEM)
            system_percent = fmax(whole->avg, 0);
        else if (curve->metric == METRIC_GPU_UTIL)
            row->gpu_percent = whole->avg;
    }
    row->cpu_percent += system_percent;
}

static void describe_measured(struct job_row *row, const struct job *job, struct arena *arena)
{
    bool has_nodes = job->node_count && job->nodes[0]->name[0];
    const char **names = arena_alloc(arena, job->node_count + 1, sizeof(*names));
    struct buffer list = {0};
    double gpus = has_nodes ? 0 : NAN;

    for (size_t i = 0; names && i < job->node_count; i++) {
        row->has_series |= job->nodes[i]->series_count > 0;
        names[i] = job->nodes[i]->name;
        gpus += job->nodes[i]->gpus;
    }
    row->nodes = has_nodes ? fmax(row->nodes, (double)job->node_count) : row->nodes;
    row->cores = isnan(job_cores(job)) ? row->cores : job_cores(job);
    row->gpus = isnan(row->gpus) ? gpus : row->gpus;
    row->duration_s = job->duration_s;
    row->core_s = row->cores * row->duration_s;
    row->exit_code = job->exit_code;
    row->complete = job->complete;
    row->state = job_state_name(job->state);
    if (!row->node_list && has_nodes && names) {
        hostlist_format(&list, names, job->node_count);
        row->node_list = arena_text(arena, buffer_text(&list));
    }
    buffer_release(&list);
}

void listing_add_diagnosis(struct job_row *row, const struct diagnosis *diagnosis,
                           struct arena *arena)
{
    const struct job *job = diagnosis->job;
    struct buffer ids = {0}, figures = {0};

    if (!job_is_only_accounted(job))
        describe_measured(row, job, arena);
    row->is_staged = diagnosis_is_staged(diagnosis);
    row->period_s = diagnosis_period_s(diagnosis);
    add_ids(&ids, diagnosis->findings, diagnosis->finding_count);
    add_metrics(row, &figures, diagnosis);
    fields_put_number(&figures, "memory_peak_bytes", diagnosis->memory_peak_bytes);
    if (job->node_count) {
        fields_put_number(&figures, "peak_flops", job->nodes[0]->peak_flops);
        fields_put_number(&figures, "memory_limit_bytes", job->nodes[0]->memory_limit_bytes);
    }
    row->wasted_core_s = add_losses(&figures, diagnosis, false, row->core_s);
    row->wasted_gpu_s = add_losses(&figures, diagnosis, true, row->gpus * row->duration_s);
    row->findings = arena_text(arena, buffer_text(&ids));
    row->figures = bytes_keep(arena, &figures);
    arena->failed |= ids.failed;
    buffer_release(&ids);
}
