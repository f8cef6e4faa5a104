#include "report/document.h"

#include <math.h>

#include "base/clock.h"
#include "model/account.h"
#include "report/cases.h"
#include "report/io.h"
#include "report/mpi.h"

static void write_texts(struct json *json, const char *key, struct text_list texts)
{
    json_open_array(json, key);
    for (size_t i = 0; i < texts.count; i++)
        json_text(json, NULL, texts.items[i]);
    json_close_array(json);
}

void document_write_job(struct json *json, const char *key, const struct job *job)
{
    struct date_text start = clock_format_utc(job->start_unix_s);

    json_open_object(json, key);
    json_text(json, "id", job->id);
    json_text(json, "name", job->name);
    json_text(json, "command", job->command);
    json_text(json, "start", start.text[0] ? start.text : NULL);
    json_number(json, "duration_s", job->duration_s);
    json_number(json, "nodes", job_node_total(job));
    json_number(json, "cores", job_cores(job));
    json_number(json, "exit_code", job->exit_code);
    json_bool(json, "complete", job->complete);
    json_text(json, "state", job->state == JOB_UNKNOWN ? NULL : job_state_name(job->state));
    json_text(json, "cluster", job->cluster);
    json_text(json, "partition", job->partition);
    json_text(json, "user", job->user);
    json_text(json, "account", job->account);
    json_text(json, "scheduler", job->scheduler);
    if (job->accounts && job->accounts->alias)
        json_text(json, "alias", job->accounts->alias);
    json_close_object(json);
}

static void write_runs(struct json *json, const struct job_runs *runs)
{
    if (runs->count < 2)
        return;
    json_open_array(json, "runs");
    for (const struct job_run *run = runs->items; run < runs->items + runs->count; run++) {
        struct date_text start = clock_format_utc(run->start_unix_s);
        json_open_object(json, NULL);
        json_text(json, "id", run->id);
        json_text(json, "state", run->state == JOB_UNKNOWN ? NULL : job_state_name(run->state));
        json_text(json, "start", start.text[0] ? start.text : NULL);
        json_number(json, "duration_s", run->duration_s);
        json_number(json, "cores", run->cores);
        json_number(json, "busy_share", run->busy_share);
        json_number(json, "memory_peak_bytes", run->memory_peak_bytes);
        json_text(json, "finding", run->finding);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_shares(struct json *json, const struct stage *stage)
{
    if (isnan(stage->shares[ACTIVITY_IO]))
        return;
    json_open_object(json, "time_shares");
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        json_number(json, activity_name(activity), stage->shares[activity]);
    json_close_object(json);
    json_number(json, "queued_share", stage->queued_share);
}

static void write_resources(struct json *json, const struct diagnosis *diagnosis)
{
    const struct job *job = diagnosis->job;
    double memory_limit_bytes = NAN;

    for (size_t i = 0; i < job->node_count; i++)
        memory_limit_bytes = fmin(memory_limit_bytes, job->nodes[i]->memory_limit_bytes);
    json_open_object(json, "resources");
    json_number(json, "cpu_s", diagnosis->cpu_s);
    json_number(json, "busy_cores", diagnosis->whole.busy_cores);
    json_number(json, "working_cores", diagnosis->working_cores);
    json_number(json, "gpus", diagnosis->gpus > 0 ? diagnosis->gpus : NAN);
    json_number(json, "memory_peak_bytes", diagnosis->memory_peak_bytes);
    json_number(json, "memory_limit_bytes", memory_limit_bytes);
    json_number(json, "time_limit_s", job->time_limit_s);
    json_close_object(json);

    json_open_object(json, "next_request");
    json_number(json, "time_s", diagnosis->next.time_s);
    json_number(json, "memory_bytes", diagnosis->next.memory_bytes);
    json_number(json, "cores", diagnosis->next.cores);
    json_number(json, "nodes", diagnosis->next.nodes);
    json_number(json, "gpus", diagnosis->next.gpus);
    json_close_object(json);
}

static void write_nodes(struct json *json, const struct job *job)
{
    if (!job->node_count || !job->nodes[0]->name[0])
        return;
    json_open_array(json, "nodes");
    for (size_t i = 0; i < job->node_count; i++) {
        const struct node *node = job->nodes[i];
        json_open_object(json, NULL);
        json_text(json, "name", node->name);
        json_text(json, "status", node_status_name(node->status));
        json_number(json, "cores", node->cores);
        json_number(json, "gpus", node->gpus);
        json_number(json, "memory_limit_bytes", node->memory_limit_bytes);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_launch(struct json *json, const struct job_launch *launch, bool all_ranks)
{
    enum {
        MAX_RANKS = 256
    };

    if (!launch->placement_count && !launch->variable_count && !launch->modules)
        return;
    json_open_object(json, "launch");
    json_text(json, "launcher", launcher_name(launch->launcher));
    json_text(json, "modules", launch->modules);
    json_open_object(json, "variables");
    for (size_t i = 0; i < launch->variable_count; i++)
        json_text(json, launch->variables[i].name, launch->variables[i].value);
    json_close_object(json);
    json_number(json, "rank_count", (double)launch->placement_count);
    json_open_array(json, "ranks");
    for (size_t i = 0; i < launch->placement_count && (all_ranks || i < MAX_RANKS); i++) {
        const struct placement *placement = &launch->placements[i];
        json_open_object(json, NULL);
        json_integer(json, "launch", placement->launch);
        json_integer(json, "rank", placement->rank);
        json_text(json, "node", placement->node->name);
        json_integer(json, "pid", placement->pid);
        json_text(json, "cpus", placement->cpus);
        json_number(json, "threads", placement->threads);
        json_number(json, "cpu_s", placement->cpu_s);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void write_programs(struct json *json, const struct job *job)
{
    if (!job->program_count)
        return;
    json_open_array(json, "programs");
    for (size_t i = 0; i < job->program_count; i++) {
        const struct program *program = &job->programs[i];
        json_open_object(json, NULL);
        json_text(json, "name", program->name);
        json_number(json, "cpu_s", program->user_s + program->system_s);
        json_number(json, "user_s", program->user_s);
        json_number(json, "system_s", program->system_s);
        json_number(json, "processes", program->processes);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_shapes(struct json *json, const char *key, unsigned shapes)
{
    json_open_array(json, key);
    for (enum shape shape = 0; shape < SHAPE_COUNT; shape++)
        if (shapes & 1U << shape)
            json_text(json, NULL, shape_name(shape));
    json_close_array(json);
}

static void write_metrics(struct json *json, const struct diagnosis *diagnosis,
                          const struct stage *stage)
{
    if (!diagnosis->curve_count)
        return;
    json_open_object(json, "metrics");
    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct curve *curve = &diagnosis->curves[i];
        const struct figures *figures = &stage->figures[i];
        json_open_object(json, curve->name);
        json_text(json, "unit", curve->unit);
        json_text(json, "scope", curve->scope == SERIES_JOB ? "job" : "node");
        json_number(json, "min", figures->min);
        json_number(json, "avg", figures->avg);
        json_number(json, "max", figures->max);
        json_rounded(json, "coverage", figures->coverage, 4);
        json_text(json, "band", figures->band);
        write_shapes(json, "shapes", figures->shapes);
        if (stage == &diagnosis->whole)
            json_number(json, "dropped", (double)curve->dropped);
        json_close_object(json);
    }
    json_close_object(json);
}

static void write_period(struct json *json, const struct period *period)
{
    json_number(json, "period_s", period->length_s);
    if (isnan(period->length_s))
        return;
    json_open_object(json, "period");
    json_rounded(json, "duty", period->duty, 3);
    write_texts(json, "metrics", period->metrics);
    json_number(json, "nodes", (double)period->nodes);
    json_number(json, "nodes_tried", (double)period->nodes_tried);
    json_close_object(json);
}

static void write_links(struct json *json, const struct diagnosis *diagnosis,
                        const struct stage *stage)
{
    json_open_array(json, "correlations");
    for (size_t i = 0; i < stage->link_count; i++) {
        const struct link *link = &stage->links[i];
        json_open_object(json, NULL);
        json_open_array(json, "metrics");
        json_text(json, NULL, diagnosis->curves[link->first_curve].name);
        json_text(json, NULL, diagnosis->curves[link->second_curve].name);
        json_close_array(json);
        json_rounded(json, "r", link->correlation, 3);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_stage(struct json *json, const struct diagnosis *diagnosis,
                        const struct stage *stage, unsigned parts)
{
    json_open_object(json, NULL);
    json_number(json, "start_s", stage->start_s);
    json_number(json, "end_s", stage->end_s);
    json_text(json, "label", stage_label_name(stage->label));
    json_text(json, "pattern", stage_pattern_name(stage->pattern));
    write_period(json, &stage->period);
    json_number(json, "busy_cores", stage->busy_cores);
    write_shares(json, stage);
    json_open_object(json, "shapes");
    for (size_t i = 0; i < diagnosis->curve_count; i++)
        if (stage->figures[i].shapes)
            write_shapes(json, diagnosis->curves[i].name, stage->figures[i].shapes);
    json_close_object(json);
    if (parts & DOCUMENT_STAGES) {
        write_metrics(json, diagnosis, stage);
        write_links(json, diagnosis, stage);
    }
    json_close_object(json);
}

void document_write_stages(struct json *json, const struct diagnosis *diagnosis, unsigned parts)
{
    if (!diagnosis->stage_count)
        return;
    write_period(json, &diagnosis->whole.period);
    json_open_array(json, "stages");
    for (size_t i = 0; i < diagnosis->stage_count; i++)
        write_stage(json, diagnosis, &diagnosis->stages[i], parts);
    json_close_array(json);
    if (parts & DOCUMENT_STAGES)
        write_links(json, diagnosis, &diagnosis->whole);
}

static void write_where(struct json *json, const struct finding *finding)
{
    json_open_object(json, "where");
    json_open_array(json, "stages");
    for (size_t i = 0; i < finding->stage_count; i++)
        json_integer(json, NULL, (int64_t)finding->stages[i]);
    json_close_array(json);
    write_texts(json, "nodes", finding->nodes);
    json_open_array(json, "ranks");
    for (size_t i = 0; i < finding->rank_count; i++)
        json_integer(json, NULL, finding->ranks[i]);
    json_close_array(json);
    write_texts(json, "files", finding->files);
    write_texts(json, "sites", finding->sites);
    json_close_object(json);
}

static void write_findings(struct json *json, const char *key, const struct finding *findings,
                           size_t count)
{
    json_open_array(json, key);
    for (const struct finding *finding = findings; count--; finding++) {
        json_open_object(json, NULL);
        json_text(json, "id", finding->id);
        json_text(json, "title", finding->title);
        json_text(json, "severity", severity_name(finding->severity));
        json_number(json, "lost_s", finding->lost_s);
        json_number(json, "lost_core_s", finding->lost_core_s);
        json_number(json, "lost_gpu_s", finding->lost_gpu_s);
        json_bool(json, "wastes_allocation", finding->wastes_allocation);
        write_where(json, finding);
        json_open_object(json, "values");
        for (size_t i = 0; i < finding->value_count; i++)
            json_number(json, finding->values[i].name, finding->values[i].value);
        json_close_object(json);
        json_text(json, "evidence", finding->evidence);
        json_text(json, "advice", finding->advice);
        write_findings(json, "causes", finding->causes, finding->cause_count);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_unchecked(struct json *json, const struct diagnosis *diagnosis)
{
    json_open_array(json, "unchecked");
    for (size_t i = 0; i < diagnosis->unchecked_count; i++) {
        json_open_object(json, NULL);
        json_text(json, "id", diagnosis->unchecked[i].id);
        json_text(json, "topic", diagnosis->unchecked[i].topic);
        json_text(json, "reason", diagnosis->unchecked[i].reason);
        json_close_object(json);
    }
    json_close_array(json);
}

static int write_document(struct json *json, const char *key, const struct diagnosis *diagnosis,
                          unsigned parts, struct error *error)
{
    json_open_object(json, key);
    json_integer(json, "schema", DOCUMENT_SCHEMA);
    json_text(json, "verdict", diagnosis->verdict);
    document_write_job(json, "job", diagnosis->job);
    write_runs(json, &diagnosis->job->runs);
    write_shares(json, &diagnosis->whole);
    write_resources(json, diagnosis);
    json_number(json, "expected_duration_s", diagnosis->expected_duration_s);
    write_nodes(json, diagnosis->job);
    write_launch(json, &diagnosis->job->launch, parts & DOCUMENT_RANKS);
    write_programs(json, diagnosis->job);
    write_metrics(json, diagnosis, &diagnosis->whole);
    document_write_stages(json, diagnosis, parts);
    write_findings(json, "findings", diagnosis->findings, diagnosis->finding_count);
    cases_json_write(json, diagnosis);
    write_unchecked(json, diagnosis);
    write_texts(json, "warnings", diagnosis->warnings);
    mpi_json_write(json, diagnosis, parts & DOCUMENT_MPI);
    int status = io_json_write(json, diagnosis, parts & DOCUMENT_IO, error);
    json_close_object(json);
    return status;
}

void document_write(struct json *json, const char *key, const struct diagnosis *diagnosis,
                    unsigned parts)
{
    write_document(json, key, diagnosis, parts & ~(unsigned)DOCUMENT_IO, NULL);
}

int document_write_long(struct json *json, const struct diagnosis *diagnosis, unsigned parts,
                        struct error *error)
{
    return write_document(json, NULL, diagnosis, parts, error);
}
