/* One figure a line, so that tables of different shapes fit one file. */
#include <math.h>

#include "base/clock.h"
#include "centre/system.h"

struct sheet_of_figures {
    FILE *out;
    struct buffer line;
    /* What the next figures are about. */
    const char *table, *name, *metric;
    double unix_s;
};

static void about(struct sheet_of_figures *sheet, const char *table, const char *name,
                  const char *metric, double unix_s)
{
    *sheet = (struct sheet_of_figures){sheet->out, sheet->line, table, name, metric, unix_s};
}

static void put(struct sheet_of_figures *sheet, const char *figure, double value)
{
    if (!isfinite(value))
        return;
    answer_add_text(&sheet->line, sheet->table);
    answer_add_text(&sheet->line, sheet->name);
    answer_add_text(&sheet->line, sheet->metric);
    answer_add_text(&sheet->line, clock_format_utc(sheet->unix_s).text);
    answer_add_text(&sheet->line, figure);
    answer_add_number(&sheet->line, value);
    answer_end_line(&sheet->line, sheet->out);
}

static const char *metric_name(size_t resource)
{
    return metric_catalogue[resources[resource].metric].name;
}

static void put_waste(struct sheet_of_figures *sheet, const struct waste *waste,
                      enum currency currency)
{
    const char *given = currency == CURRENCY_CORES ? "core_hours" : "gpu_hours";
    const char *wasted = currency == CURRENCY_CORES ? "wasted_core_hours" : "wasted_gpu_hours";

    about(sheet, "all", "", "", NAN);
    put(sheet, given, waste->all.given_s[currency] / 3600);
    put(sheet, wasted, spending_wasted_s(&waste->all, currency) / 3600);
    for (enum waste_key key = 0; key < WASTE_KEY_COUNT; key++) {
        for (size_t i = 0; i < waste->ranked[currency][key].count; i++) {
            const struct spending *spending = waste->ranked[currency][key].items[i];
            about(sheet, system_waste_name(key), spending->named.name, "", NAN);
            put(sheet, given, spending->given_s[currency] / 3600);
            put(sheet, wasted, spending->wasted_s[currency] / 3600);
        }
    }
    for (size_t i = 0; i < waste->worst[currency].count; i++) {
        const struct ranked_job *job = &waste->worst[currency].jobs[i];
        about(sheet, "jobs", job->id, "", job->start_unix_s);
        put(sheet, given, job->value / 3600);
        put(sheet, wasted, job->score / 3600);
    }
}

static void put_history(struct sheet_of_figures *sheet, const struct history *history)
{
    for (enum allocation what = 0; what < ALLOCATION_COUNT; what++) {
        size_t count = history_summarise(history, what).max > 0 ? history->step_count : 0;
        for (size_t step = 0; step < count; step++) {
            about(sheet, "allocated", "", system_allocation_name(what),
                  history_step_start(history, step));
            put(sheet, "mean", history_allocated(history, what, step));
        }
    }
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        for (enum history_source source = 0; source < HISTORY_SOURCE_COUNT; source++) {
            size_t count = history_whole(history, i, source).weight > 0 ? history->step_count : 0;
            for (size_t step = 0; step < count; step++) {
                const struct history_step *it = &history->steps[i][source][step];
                if (!(it->weight > 0))
                    continue;
                about(sheet, "resources", system_source_name(source), metric_name(i),
                      history_step_start(history, step));
                put(sheet, "mean", it->sum / it->weight);
                put(sheet, "max", it->max);
                if (system_has_total(i))
                    put(sheet, "total", it->total / history_step_length(history, step));
            }
        }
    }
}

static void put_peak(struct sheet_of_figures *sheet, const struct peak *peak)
{
    about(sheet, "peaks", peak->at.spot.node, metric_name(peak->resource), peak->start_unix_s);
    put(sheet, peak->is_total ? "total" : "value", peak->value);
    put(sheet, "limit", peak->limit);
    put(sheet, "saturated", peak->is_saturated);
    for (size_t i = 0; i < peak->jobs.count; i++) {
        about(sheet, "peak_jobs", peak->jobs.jobs[i].id, sheet->metric, peak->start_unix_s);
        put(sheet, "rank", (double)(i + 1));
        put(sheet, "value", peak->jobs.jobs[i].value);
    }
}

int system_write_csv(const struct system *system, FILE *out, struct error *error)
{
    struct sheet_of_figures sheet = {.out = out};
    char hour_name[16];

    fputs("table,name,metric,time,figure,value\n", out);
    about(&sheet, "all", "", "", NAN);
    put(&sheet, "jobs", (double)system->waste.all.jobs);
    for (enum currency currency = 0; currency < CURRENCY_COUNT; currency++)
        put_waste(&sheet, &system->waste, currency);
    for (size_t i = 0; i < system->peaks.count; i++)
        put_peak(&sheet, &system->peaks.items[i]);
    for (size_t i = 0; i < system->outliers.count; i++) {
        const struct outlier *item = &system->outliers.items[i];
        about(&sheet, "outliers", item->job->id, metric_name(item->resource),
              item->job->start_unix_s);
        put(&sheet, item->is_per_core ? "value_per_core" : "value", item->value);
        put(&sheet, "median", item->usual);
    }
    for (size_t i = 0; i < system->laggards.slow.count; i++) {
        const struct laggard *node = system->laggards.slow.items[i];
        about(&sheet, "slow_nodes", node->named.name, "", NAN);
        put(&sheet, "slow_jobs", (double)node->slow_jobs);
        put(&sheet, "compared_jobs", (double)node->compared_jobs);
        put(&sheet, "speed", node->share_sum / (double)node->slow_jobs);
    }
    for (int hour = 0; system->rhythm.days >= RHYTHM_FEWEST_DAYS && hour < 24; hour++) {
        snprintf(hour_name, sizeof(hour_name), "%02d:00", hour);
        about(&sheet, "day", hour_name,
              system->rhythm.source == HISTORY_OF_NODES ? "cpu_user" : "allocated_cores", NAN);
        put(&sheet, "mean", system->rhythm.means[hour]);
        put(&sheet, "quiet", system->rhythm.is_quiet[hour]);
    }
    put_history(&sheet, &system->history);
    bool failed = sheet.line.failed;
    buffer_release(&sheet.line);
    return failed ? error_no_memory(error) : 0;
}
