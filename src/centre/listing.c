#include "centre/listing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "centre/figures.h"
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
        .fit = fit_name(FIT_UNKNOWN),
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

    if (!job_is_only_accounted(job)) {
        describe_measured(row, job, arena);
    } else if (job->accounts && !isnan(account_cores(job->accounts))) {
        /* The cluster's description may have told the threads of a core. */
        row->cores = account_cores(job->accounts);
        row->core_s = row->cores * row->duration_s;
    }
    row->is_staged = diagnosis_is_staged(diagnosis);
    row->period_s = diagnosis_period_s(diagnosis);
    add_ids(&ids, diagnosis->findings, diagnosis->finding_count);
    row->findings = arena_text(arena, buffer_text(&ids));
    arena->failed |= ids.failed;
    buffer_release(&ids);

    struct footprint footprint;
    figures_read_footprint(row, &footprint);
    footprint_take(&footprint, diagnosis);
    figures_put_footprint(&figures, &footprint);
    const struct use *gpu = footprint_use(&footprint, METRIC_GPU_UTIL);
    row->gpu_percent = gpu ? gpu->mean : NAN;
    row->cpu_percent = footprint.cpu_percent;
    row->wasted_core_s = footprint.wasted_core_s;
    row->wasted_gpu_s = footprint.wasted_gpu_s;
    row->fit = fit_name(footprint.fit);
    row->figures = bytes_keep(arena, &figures);
}
