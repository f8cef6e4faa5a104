#include <math.h>

#include "centre/system.h"

enum {
    CHART_DIGITS = 4
};

static void put_metric(struct json *json, size_t resource)
{
    const struct metric *metric = &metric_catalogue[resources[resource].metric];

    json_text(json, "metric", metric->name);
    json_text(json, "title", metric->title);
    json_text(json, "unit", metric->unit);
}

static void put_waste(struct json *json, const struct waste *waste, enum currency currency)
{
    bool of_cores = currency == CURRENCY_CORES;

    json_open_object(json, of_cores ? "cores" : "gpus");
    for (enum waste_key key = 0; key < WASTE_KEY_COUNT; key++) {
        json_open_array(json, system_waste_name(key));
        for (size_t i = 0; i < waste->ranked[currency][key].count; i++) {
            const struct spending *spending = waste->ranked[currency][key].items[i];
            json_open_object(json, NULL);
            answer_put_name(json, "name", spending->named.name);
            answer_put_spending(json, spending);
            json_close_object(json);
        }
        json_close_array(json);
    }
    json_open_array(json, "jobs");
    for (size_t i = 0; i < waste->worst[currency].count; i++) {
        const struct ranked_job *job = &waste->worst[currency].jobs[i];
        json_open_object(json, NULL);
        answer_put_job(json, job);
        json_number(json, of_cores ? "core_hours" : "gpu_hours", job->value / 3600);
        json_number(json, of_cores ? "wasted_core_hours" : "wasted_gpu_hours", job->score / 3600);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static void put_allocated(struct json *json, const struct history *history)
{
    json_open_object(json, "allocated");
    for (enum allocation what = 0; what < ALLOCATION_COUNT; what++) {
        struct allocation_summary summary = history_summarise(history, what);
        if (!(summary.max > 0))
            continue;
        json_open_object(json, system_allocation_name(what));
        json_number(json, "mean", summary.mean);
        json_number(json, "max", summary.max);
        json_open_array(json, "means");
        for (size_t step = 0; step < history->step_count; step++)
            json_rounded(json, NULL, history_allocated(history, what, step), CHART_DIGITS + 2);
        json_close_array(json);
        json_close_object(json);
    }
    json_close_object(json);
}

static void put_resource(struct json *json, const struct history *history, size_t resource,
                         enum history_source source)
{
    static const char *const keys[] = {"means", "maxima", "totals"};
    struct history_step whole = history_whole(history, resource, source);
    const struct history_step *steps = history->steps[resource][source];

    if (!(whole.weight > 0))
        return;
    json_open_object(json, NULL);
    put_metric(json, resource);
    json_text(json, "source", system_source_name(source));
    if (source == HISTORY_OF_JOBS)
        json_integer(json, "jobs", (int64_t)history->jobs_with[resource]);
    json_rounded(json, "mean", whole.sum / whole.weight, 6);
    json_rounded(json, "max", whole.max, 6);
    for (size_t list = 0; list < (system_has_total(resource) ? 3U : 2U); list++) {
        json_open_array(json, keys[list]);
        for (size_t i = 0; i < history->step_count; i++) {
            const double values[] = {steps[i].sum / steps[i].weight, steps[i].max,
                                     steps[i].total / history_step_length(history, i)};
            json_rounded(json, NULL, steps[i].weight > 0 ? values[list] : NAN, CHART_DIGITS);
        }
        json_close_array(json);
    }
    json_close_object(json);
}

static void put_rhythm(struct json *json, const struct rhythm *rhythm)
{
    json_open_object(json, "day");
    json_text(json, "basis", rhythm->source == HISTORY_OF_NODES ? "cpu_user" : "allocated_cores");
    json_integer(json, "days", (int64_t)rhythm->days);
    json_open_array(json, "means");
    for (size_t hour = 0; rhythm->days && hour < 24; hour++)
        json_rounded(json, NULL, rhythm->means[hour], CHART_DIGITS);
    json_close_array(json);
    json_close_object(json);
    if (rhythm->days < RHYTHM_FEWEST_DAYS) {
        json_null(json, "quiet_hours");
        return;
    }
    json_open_array(json, "quiet_hours");
    for (int hour = 0; hour < 24; hour++)
        if (rhythm->is_quiet[hour])
            json_integer(json, NULL, hour);
    json_close_array(json);
}

static void put_jobs(struct json *json, const struct ranking *ranking, const char *value_key)
{
    json_open_array(json, "jobs");
    for (size_t i = 0; i < ranking->count; i++) {
        json_open_object(json, NULL);
        answer_put_job(json, &ranking->jobs[i]);
        json_rounded(json, value_key, ranking->jobs[i].value, 6);
        json_close_object(json);
    }
    json_close_array(json);
}

static void put_peak(struct json *json, const struct peak *peak)
{
    json_open_object(json, NULL);
    put_metric(json, peak->resource);
    json_text(json, "source", system_source_name(peak->source));
    json_bool(json, "is_total", peak->is_total);
    answer_put_time(json, "start", peak->start_unix_s);
    json_number(json, "duration_s", peak->length_s);
    json_rounded(json, "value", peak->value, 6);
    json_rounded(json, "limit", peak->limit, 6);
    json_bool(json, "saturated", peak->is_saturated);
    json_integer(json, "times", (int64_t)peak->times);
    json_text(json, "node", peak->at.spot.node);
    put_jobs(json, &peak->jobs, "value");
    json_close_object(json);
}

static void put_outliers(struct json *json, const struct outliers *outliers)
{
    if (!outliers->had_peers) {
        json_null(json, "outliers");
        return;
    }
    json_open_array(json, "outliers");
    for (const struct outlier *item = outliers->items; item < outliers->items + outliers->count;
         item++) {
        json_open_object(json, NULL);
        answer_put_job(json, item->job);
        answer_put_name(json, "partition", item->partition);
        json_number(json, "core_hours", item->job->value / 3600);
        put_metric(json, item->resource);
        json_bool(json, "per_core", item->is_per_core);
        json_rounded(json, "value", item->value, 6);
        json_rounded(json, "median", item->usual, 2);
        json_integer(json, "peers", (int64_t)item->peers);
        json_close_object(json);
    }
    json_close_array(json);
}

static void put_laggards(struct json *json, const struct laggards *laggards)
{
    json_integer(json, "compared_jobs", (int64_t)laggards->compared_jobs);
    if (laggards->compared_jobs < LAGGARD_FEWEST_JOBS) {
        json_null(json, "slow_nodes");
        return;
    }
    json_open_array(json, "slow_nodes");
    for (size_t i = 0; i < laggards->slow.count; i++) {
        const struct laggard *node = laggards->slow.items[i];
        json_open_object(json, NULL);
        answer_put_name(json, "cluster", node->named.cluster);
        json_text(json, "name", node->named.name);
        json_integer(json, "slow_jobs", (int64_t)node->slow_jobs);
        json_integer(json, "compared_jobs", (int64_t)node->compared_jobs);
        json_rounded(json, "speed", node->share_sum / (double)node->slow_jobs, 3);
        json_bool(json, "several_users", node->has_several_users);
        put_jobs(json, &node->jobs, "speed");
        json_close_object(json);
    }
    json_close_array(json);
}

int system_write_json(const struct system *system, FILE *out, struct error *error)
{
    const struct history *history = &system->history;
    struct json json;

    answer_open(&json, out, system->filter);
    answer_put_time(&json, "from", history->from_unix_s);
    answer_put_time(&json, "until", history->to_unix_s);
    answer_put_spending(&json, &system->waste.all);
    json_open_object(&json, "waste");
    for (enum currency currency = 0; currency < CURRENCY_COUNT; currency++)
        put_waste(&json, &system->waste, currency);
    json_close_object(&json);
    json_open_array(&json, "peaks");
    for (size_t i = 0; i < system->peaks.count; i++)
        put_peak(&json, &system->peaks.items[i]);
    json_close_array(&json);
    put_outliers(&json, &system->outliers);
    put_laggards(&json, &system->laggards);
    put_rhythm(&json, &system->rhythm);
    answer_put_time(&json, "first_step", history->step_count ? history->first_unix_s : NAN);
    json_number(&json, "step_s", history->step_s);
    put_allocated(&json, history);
    json_open_array(&json, "resources");
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        for (enum history_source source = 0; source < HISTORY_SOURCE_COUNT; source++)
            put_resource(&json, history, i, source);
    json_close_array(&json);
    json_close_object(&json);
    return json_finish(&json, error);
}
