/* `sonde partitions`. */
#include <math.h>
#include <string.h>

#include "analysis/fleet/partitions.h"
#include "base/array.h"
#include "base/units.h"
#include "centre/answer.h"
#include "centre/figures.h"
#include "centre/machines.h"
#include "centre/question.h"

struct described {
    const struct partition_study *study;
    struct hardware node;
    const char *special; /* NULL without a description */
    double nodes;
    double peak_flops_per_core;
};

struct survey {
    struct named *table;
    struct described *items;
    size_t count;
    struct arena arena;
};

static int job_cb(const void *row, void *context, struct error *error)
{
    struct survey *survey = context;
    struct footprint job;

    figures_read_footprint(row, &job);
    partitions_add(&survey->table, &job, &survey->arena);
    return survey->arena.failed ? error_no_memory(error) : 0;
}

static int describe(struct centre *centre, const struct partition_study *study,
                    struct described *described, struct error *error)
{
    const struct machine *machine = machines_find(centre, study->spending.named.cluster, error);

    if (!machine)
        return -1;
    *described = (struct described){study, hardware_unknown(), NULL, NAN, NAN};
    for (size_t i = 0; i < machine->cluster.partition_count; i++) {
        const struct partition *partition = &machine->cluster.partitions[i];
        if (strcmp(partition->name, study->spending.named.name) != 0)
            continue;
        described->node = partition->node;
        described->special = special_resource_name(cluster_special(&machine->cluster, partition));
        described->nodes = partition->node_count ? (double)partition->node_count : NAN;
    }
    described->peak_flops_per_core = study->peak_flops > 0
                                         ? study->peak_flops
                                         : described->node.peak_flops / described->node.cores;
    return 0;
}

static int take_survey(struct centre *centre, const struct filter *filter, struct survey *survey,
                       struct error *error)
{
    struct db_query query = filter_query(filter);

    query.columns =
        "start_unix_ms,cluster,id,name,partition,user,has_start,duration_s,wait_s,nodes,"
        "cores,gpus,core_s,wasted_core_s,wasted_gpu_s,cpu_percent,fit,findings,figures";
    if (db_select(centre->db, &query, job_cb, survey, error) < 0)
        return -1;
    struct named_list list = partitions_finish(survey->table, &survey->arena);
    survey->items = arena_alloc(&survey->arena, list.count + 1, sizeof(*survey->items));
    if (survey->arena.failed)
        return error_no_memory(error);
    for (; survey->count < list.count; survey->count++)
        if (describe(centre, list.items[survey->count], &survey->items[survey->count], error) < 0)
            return -1;
    return 0;
}

struct measures {
    struct measure {
        const char *key;
        double value;
    } items[9];
};

/* JSON and CSV have the same keys. */
static struct measures measures_of(const struct described *described)
{
    const struct partition_study *study = described->study;

    return (struct measures){{
        {"cpu_percent", partition_mean(study, study->cpu_percent)},
        {"gpu_percent", partition_mean(study, study->gpu_percent)},
        {"load_per_core", partition_mean(study, study->load_per_core)},
        {"median_wait_s", partition_median(study, &study->waits_s)},
        {"median_memory_peak_bytes", partition_median(study, &study->memory_peaks_bytes)},
        {"jobs_with_flops", (double)study->flops.count},
        {"median_flops_per_core", partition_median(study, &study->flops)},
        {"peak_flops_per_core", described->peak_flops_per_core},
        {"median_share_of_peak", partition_median(study, &study->shares_of_peak)},
    }};
}

static void put_counts(struct json *json, const char *key, struct named_list list)
{
    json_open_object(json, key);
    for (size_t i = 0; i < list.count; i++) {
        const struct job_count *item = list.items[i];
        json_integer(json, item->named.name, (int64_t)item->jobs);
    }
    json_close_object(json);
}

static void put_partition(struct json *json, const struct described *described)
{
    const struct partition_study *study = described->study;
    struct measures measures = measures_of(described);

    json_open_object(json, NULL);
    answer_put_name(json, "cluster", study->spending.named.cluster);
    answer_put_name(json, "name", study->spending.named.name);
    answer_put_spending(json, &study->spending);
    put_counts(json, "findings", study->findings);
    json_bool(json, "enough_jobs", study->has_enough_jobs);
    json_text(json, "verdict", study->verdict);
    json_open_object(json, "fit");
    for (size_t fit = 0; fit < FIT_COUNT; fit++) {
        json_open_object(json, fit_name(fit));
        json_integer(json, "jobs", (int64_t)study->fits[fit]);
        json_number(json, "core_hours", study->fit_core_s[fit] / 3600);
        json_close_object(json);
    }
    json_close_object(json);
    put_counts(json, "better_partitions", study->better);
    json_text(json, "special", described->special);
    json_number(json, "nodes", described->nodes);
    json_number(json, "node_cores", described->node.cores);
    json_number(json, "node_gpus", described->node.gpus);
    json_number(json, "node_memory_bytes", described->node.memory_bytes);
    for (size_t i = 0; i < ARRAY_LENGTH(measures.items); i++)
        json_number(json, measures.items[i].key, measures.items[i].value);
    json_open_array(json, "flop_rates");
    for (size_t i = 0; i < study->flop_samples.count; i++) {
        const struct ranked_job *job = &study->flop_samples.jobs[i];
        json_open_object(json, NULL);
        answer_put_job(json, job);
        json_number(json, "core_hours", job->score / 3600);
        json_rounded(json, "flops_per_core", job->value, 6);
        json_close_object(json);
    }
    json_close_array(json);
    json_close_object(json);
}

static int write_json(const struct survey *survey, const struct filter *filter, FILE *out,
                      struct error *error)
{
    struct json json;

    answer_open(&json, out, filter);
    json_open_array(&json, "partitions");
    for (size_t i = 0; i < survey->count; i++)
        put_partition(&json, &survey->items[i]);
    json_close_array(&json);
    json_close_object(&json);
    return json_finish(&json, error);
}

static void add_counts(struct buffer *out, struct named_list list, const char *format,
                       const char *separator)
{
    for (size_t i = 0; i < list.count; i++) {
        const struct job_count *item = list.items[i];
        buffer_add(out, i ? separator : "");
        buffer_printf(out, format, item->named.name, item->jobs);
    }
}

static void add_csv_counts(struct buffer *line, struct named_list list)
{
    struct buffer cell = {0};

    add_counts(&cell, list, "%s=%zu", " ");
    answer_add_text(line, buffer_text(&cell));
    line->failed |= cell.failed;
    buffer_release(&cell);
}

static int write_csv(const struct survey *survey, const struct filter *filter, FILE *out,
                     struct error *error)
{
    static const struct partition_study none;
    struct measures measures = measures_of(&(struct described){.study = &none});
    struct buffer line = {0};

    (void)filter;
    fputs("cluster,name,special,jobs,core_hours,wasted_core_hours,gpu_hours,wasted_gpu_hours,",
          out);
    for (size_t fit = 0; fit < FIT_COUNT; fit++)
        fprintf(out, "%s_jobs,", fit_name(fit));
    for (size_t i = 0; i < ARRAY_LENGTH(measures.items); i++)
        fprintf(out, "%s,", measures.items[i].key);
    fputs("better_partitions,findings,verdict\n", out);
    for (const struct described *item = survey->items; item < survey->items + survey->count;
         item++) {
        const struct spending *spending = &item->study->spending;
        answer_add_text(&line, spending->named.cluster);
        answer_add_text(&line, spending->named.name);
        answer_add_text(&line, item->special);
        answer_add_number(&line, (double)spending->jobs);
        for (enum currency currency = 0; currency < CURRENCY_COUNT; currency++) {
            answer_add_number(&line, spending->given_s[currency] / 3600);
            answer_add_number(&line, spending_wasted_s(spending, currency) / 3600);
        }
        for (size_t fit = 0; fit < FIT_COUNT; fit++)
            answer_add_number(&line, (double)item->study->fits[fit]);
        measures = measures_of(item);
        for (size_t i = 0; i < ARRAY_LENGTH(measures.items); i++)
            answer_add_number(&line, measures.items[i].value);
        add_csv_counts(&line, item->study->better);
        add_csv_counts(&line, item->study->findings);
        answer_add_text(&line, item->study->verdict);
        answer_end_line(&line, out);
    }
    bool failed = line.failed;
    buffer_release(&line);
    return failed ? error_no_memory(error) : 0;
}

enum {
    MARGIN = 12
};

static void add_figure(struct screen *screen, const char *format, double value, const char *unit)
{
    if (isnan(value))
        return;
    screen_add(screen, "%s", screen->line.length ? ", " : "");
    screen_add(screen, format,
               (strcmp(unit, "s") ? units_value(value, unit) : units_duration(value)).text);
}

static void end_figures(struct screen *screen, const char *label)
{
    if (screen->line.length)
        screen_say(screen, label, MARGIN, ".");
}

static void say_partition(struct screen *screen, const struct described *described)
{
    const struct partition_study *study = described->study;
    const struct named *named = &study->spending.named;

    screen_gap(screen);
    screen->emphasis = EMPHASIS_BOLD;
    screen_say(screen, "", 0, "%s%s%s", *named->name ? named->name : "(no partition)",
               *named->cluster ? " on " : "", named->cluster);
    screen_say(screen, "  Fit", MARGIN, "%s", study->verdict);
    add_counts(&screen->line, study->better, "%s for %zu", ", ");
    end_figures(screen, "  Better");
    answer_say_spending(screen, "  Spent", MARGIN, &study->spending);
    add_figure(screen, "%s of them", described->nodes, "");
    add_figure(screen, "%s cores", described->node.cores, "");
    add_figure(screen, "%s GPUs", described->node.gpus > 0 ? described->node.gpus : NAN, "");
    add_figure(screen, "%s", described->node.memory_bytes, "B");
    if (described->special && strcmp(described->special, "none") != 0)
        screen_add(screen, "%sspecial for its %s", screen->line.length ? "; " : "",
                   strcmp(described->special, "gpu") ? described->special : "GPUs");
    end_figures(screen, "  Nodes");
    add_figure(screen, "CPU %s", partition_mean(study, study->cpu_percent), "%");
    add_figure(screen, "GPU %s", partition_mean(study, study->gpu_percent), "%");
    add_figure(screen, "load %s a core", partition_mean(study, study->load_per_core), "");
    end_figures(screen, "  Mean");
    add_figure(screen, "memory %s", partition_median(study, &study->memory_peaks_bytes), "B");
    add_figure(screen, "wait %s", partition_median(study, &study->waits_s), "s");
    add_figure(screen, "%s a core", partition_median(study, &study->flops), "flop/s");
    add_figure(screen, "%s of the peak", 100 * partition_median(study, &study->shares_of_peak),
               "%");
    end_figures(screen, "  Median");
    add_counts(&screen->line, study->findings, "%s %zu", ", ");
    end_figures(screen, "  Findings");
}

static int write_text(const struct survey *survey, const struct filter *filter, FILE *out,
                      struct error *error)
{
    struct screen screen;

    screen_start(&screen, out);
    if (filter->owner)
        screen_say(&screen, "", 0, "This covers only the jobs of %s.", filter->owner);
    if (!survey->count)
        screen_say(&screen, "", 0, "No stored job matches.");
    for (size_t i = 0; i < survey->count; i++)
        say_partition(&screen, &survey->items[i]);
    screen_gap(&screen);
    if (survey->count)
        screen_say(&screen, "", 0,
                   "To list such jobs, give `sonde jobs` a --partition, and a --fit or --finding.");
    return screen_finish(&screen, error);
}

static int answer(struct centre *centre, const struct filter *filter, FILE *out,
                  struct error *error)
{
    static int (*const writers[])(const struct survey *, const struct filter *, FILE *,
                                  struct error *) = {
        [ANSWER_JSON] = write_json, [ANSWER_TEXT] = write_text, [ANSWER_CSV] = write_csv};
    struct survey survey = {0};
    int status = take_survey(centre, filter, &survey, error) < 0
                     ? -1
                     : writers[filter_format(filter)](&survey, filter, out, error);

    arena_release(&survey.arena);
    return status;
}

const struct question partitions_question = {
    .name = "partitions",
    .help = "Tells how well jobs suit their partitions, and where they would do better.\v"
            "Example:\n  sonde partitions --db centre.db --since 30d",
    .parameters = PARAMETERS_OF_SCOPE,
    .answer = answer,
};
