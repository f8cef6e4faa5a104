/* The server's own counters, and the state of each cluster, in Prometheus's text format. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "centre/runs.h"
#include "centre/settle.h"
#include "centre/tasks.h"
#include "server/routes.h"

enum gauge {
    GAUGE_NODES,
    GAUGE_REPORTING,
    GAUGE_RUNNING,
    GAUGE_RUNNING_CORES,
    GAUGE_ENDED,
    GAUGE_CORE_S,
    GAUGE_WASTED_CORE_S,
    GAUGE_WASTED_GPU_S,
    GAUGE_COUNT
};

static const struct {
    const char *name, *help;
} gauges[GAUGE_COUNT] = {
    {"sonde_nodes", "Nodes that have ever reported."},
    {"sonde_nodes_reporting", "Nodes that have described themselves in the last 15 minutes."},
    {"sonde_jobs_running", "Jobs that are running."},
    {"sonde_cores_allocated", "The cores of those jobs."},
    {"sonde_day_jobs", "Jobs that ended in the last 24 hours."},
    {"sonde_day_core_seconds", "What those jobs were given."},
    {"sonde_day_wasted_core_seconds", "What their findings cost."},
    {"sonde_day_wasted_gpu_seconds", "What their findings cost of GPUs."},
};

struct census {
    double now_s;
    struct tally {
        const char *cluster;
        double values[GAUGE_COUNT];
    } * tallies;
    size_t count;
    struct arena arena;
};

static double *values_of(struct census *census, const char *cluster)
{
    for (size_t i = 0; i < census->count; i++)
        if (strcmp(census->tallies[i].cluster, cluster) == 0)
            return census->tallies[i].values;

    struct tally *tally = ARRAY_APPEND(census->tallies, census->count);
    if (tally)
        tally->cluster = arena_text(&census->arena, cluster);
    return tally ? tally->values : NULL;
}

static int node_cb(const void *stored, void *context, struct error *error)
{
    const struct node_row *row = stored;
    struct census *census = context;
    double *values = values_of(census, row->cluster);

    if (!values)
        return error_no_memory(error);
    values[GAUGE_NODES]++;
    values[GAUGE_REPORTING] += census->now_s - row->heard_unix_s < RUN_SILENCE_S;
    return 0;
}

static int job_cb(const void *stored, void *context, struct error *error)
{
    const struct job_row *row = stored;
    double *values = values_of(context, row->cluster);

    if (!values)
        return error_no_memory(error);
    if (strcmp(row->state, job_state_name(JOB_RUNNING)) == 0) {
        values[GAUGE_RUNNING]++;
        values[GAUGE_RUNNING_CORES] += fmax(row->cores, 0);
        return 0;
    }
    values[GAUGE_ENDED]++;
    values[GAUGE_CORE_S] += fmax(row->core_s, 0);
    values[GAUGE_WASTED_CORE_S] += row->wasted_core_s;
    values[GAUGE_WASTED_GPU_S] += row->wasted_gpu_s;
    return 0;
}

static int take_census(struct centre *centre, struct census *census, struct error *error)
{
    const struct db_query nodes = {&node_table, .columns = "cluster,heard_unix_s"};
    const struct db_query jobs = {
        &job_table,
        .columns = "cluster,state,cores,core_s,wasted_core_s,wasted_gpu_s",
        .where = {{"start_unix_ms", DB_AT_LEAST,
                   .integer = llround((census->now_s - SETTLE_LONGEST_JOB_S) * 1e3)},
                  {"end_unix_s", DB_ABOVE, .number = census->now_s - 86400, .or_next = true},
                  {"state", DB_EQUALS, .text = job_state_name(JOB_RUNNING)}},
    };

    return db_select(centre->db, &nodes, node_cb, census, error) < 0
               ? -1
               : db_select(centre->db, &jobs, job_cb, census, error);
}

static void add_label(struct buffer *out, const char *text)
{
    while (*text) {
        size_t bytes = text_character_bytes(text);
        if (!bytes || *text == '\n' || *text == '"' || *text == '\\')
            buffer_printf(out, bytes ? "\\%c" : "?", *text == '\n' ? 'n' : *text);
        else
            buffer_append(out, text, bytes);
        text += bytes ? bytes : 1;
    }
}

static void add_heading(struct buffer *out, const char *name, const char *type, const char *help)
{
    buffer_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_counters(struct buffer *out, const struct counters *counters, long waiting)
{
    const struct {
        const char *name, *help;
        unsigned long long value;
    } rows[] = {
        {"sonde_samples_total", "Samples that this server has stored.", counters->samples},
        {"sonde_received_bytes_total", "The bytes that they came in.", counters->batch_bytes},
        {"sonde_store_failures_total", "Requests and tasks that the store failed.",
         counters->store_failures},
        {"sonde_refused_access_total", "Requests with no right to be made.",
         counters->refused_access},
        {"sonde_refused_rate_total", "Requests past a rate limit.", counters->refused_rate},
        {"sonde_refused_content_total", "Requests with a malformed body.",
         counters->refused_content},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(rows); i++) {
        add_heading(out, rows[i].name, "counter", rows[i].help);
        buffer_printf(out, "%s %llu\n", rows[i].name, rows[i].value);
    }
    add_heading(out, "sonde_jobs_waiting", "gauge", "Jobs that wait to be listed or analysed.");
    buffer_printf(out, "sonde_jobs_waiting %ld\n", waiting);
}

void route_metrics(struct service *service, struct centre *centre, struct http_request *request)
{
    struct census census = {.now_s = centre_now_s()};
    struct buffer *out = &request->reply.body;
    struct error error;
    long waiting = tasks_count_before(centre, TASK_JOB, INFINITY, &error);

    request->reply.content_type = "text/plain; version=0.0.4; charset=utf-8";
    if (waiting < 0 || take_census(centre, &census, &error) < 0) {
        routes_fail(service, request, &error);
    } else {
        add_counters(out, &service->counters, waiting);
        for (size_t i = 0; i < GAUGE_COUNT; i++) {
            add_heading(out, gauges[i].name, "gauge", gauges[i].help);
            for (size_t j = 0; j < census.count; j++) {
                buffer_printf(out, "%s{cluster=\"", gauges[i].name);
                add_label(out, census.tallies[j].cluster);
                buffer_printf(out, "\"} %.12g\n", census.tallies[j].values[i]);
            }
        }
    }
    free(census.tallies);
    arena_release(&census.arena);
}
