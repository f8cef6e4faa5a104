/* Writes a job as a folder with meta.json and data.json. The schema wants whole seconds and even
 * steps, so the series are resampled. */
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/json.h"
#include "base/output.h"
#include "formats/clustercockpit/archive.h"
#include "formats/description.h"
#include "model/grid.h"

enum {
    MAX_STEPS = 1000000
};

/* The schema demands these, measured or not. */
static const enum metric_id required[] = {METRIC_CPU_USER, METRIC_LOAD, METRIC_MEMORY_USED,
                                          METRIC_FLOPS, METRIC_MEMORY_BANDWIDTH};

struct statistics {
    double sum, count, lowest, highest;
};

/* A metric as the archive has it. */
struct entry {
    const char *name, *own_name, *unit;
    enum metric_id metric;
    bool in_giga;
    struct statistics over_nodes;
};

struct writer {
    const struct job *job;
    struct json json;
    struct grid grid;
    double *values;
    struct entry *entries;
    size_t entry_count;
};

static int add_entry(struct writer *writer, enum metric_id id, const char *name, const char *unit)
{
    struct entry *entry = ARRAY_APPEND(writer->entries, writer->entry_count);

    if (entry)
        *entry = (struct entry){
            .name = id == METRIC_FOREIGN ? name : archive_metric_name(id),
            .own_name = name,
            .unit = unit,
            .metric = id,
            .in_giga = id == METRIC_MEMORY_USED || id == METRIC_FLOPS ||
                       id == METRIC_MEMORY_BANDWIDTH || id == METRIC_GPU_MEMORY,
            .over_nodes = {.lowest = NAN, .highest = NAN},
        };
    return entry ? 0 : -1;
}

static int list_entries(struct writer *writer)
{
    const struct series **metrics;
    size_t count;
    int status = job_list_metrics(writer->job, &metrics, &count);

    for (size_t i = 0; status == 0 && i < count; i++)
        status = add_entry(writer, metrics[i]->metric, metrics[i]->name, metrics[i]->unit);
    for (size_t i = 0; status == 0 && i < ARRAY_LENGTH(required); i++) {
        const struct metric *metric = &metric_catalogue[required[i]];
        size_t index = 0;
        while (index < count && metrics[index]->metric != required[i])
            index++;
        if (index == count)
            status = add_entry(writer, required[i], metric->name, metric->unit);
    }
    free(metrics);
    return status;
}

/* A unit that the schema lacks is written as none, with the true one beside it. */
static void write_unit(struct json *json, const struct entry *entry)
{
    static const char *const bases[] = {"B", "B/s", "F/s", "Hz", "W", "J", "°C", ""};
    const char *base = strcmp(entry->unit, "flop/s") == 0 ? "F/s" : entry->unit;
    bool allowed = false;

    for (size_t i = 0; i < ARRAY_LENGTH(bases); i++)
        allowed |= strcmp(bases[i], base) == 0;
    json_open_object(json, "unit");
    json_text(json, "base", entry->metric == METRIC_IPC ? "IPC" : allowed ? base : "");
    if (!allowed)
        json_text(json, OWN_PREFIX "base", base);
    if (entry->in_giga)
        json_text(json, "prefix", "G");
    json_close_object(json);
}

static void write_statistics(struct json *json, const struct statistics *statistics)
{
    bool measured = statistics->count > 0;

    json_number(json, "avg", measured ? statistics->sum / statistics->count : 0);
    json_number(json, "min", measured ? statistics->lowest : 0);
    json_number(json, "max", measured ? statistics->highest : 0);
}

/* Writes the values in hand, unless all are missing. */
static struct statistics write_series(struct writer *writer, const struct entry *entry,
                                      const struct node *node, const char *device)
{
    double divisor = (entry->in_giga ? 1e9 : 1) * archive_thread_factor(entry->metric, node);
    struct statistics statistics = {.lowest = NAN, .highest = NAN};
    struct json *json = &writer->json;

    for (size_t i = 0; i < writer->grid.length; i++) {
        double value = writer->values[i] /= divisor;
        if (!isnan(value))
            statistics = (struct statistics){statistics.sum + value, statistics.count + 1,
                                             fmin(statistics.lowest, value),
                                             fmax(statistics.highest, value)};
    }
    if (statistics.count == 0)
        return statistics;
    json_open_object(json, NULL);
    json_text(json, "hostname", node->name);
    if (device)
        json_text(json, "id", device);
    json_open_object(json, "statistics");
    write_statistics(json, &statistics);
    json_close_object(json);
    json_open_array(json, "data");
    for (size_t i = 0; i < writer->grid.length; i++)
        json_number(json, NULL, writer->values[i]);
    json_close_array(json);
    json_close_object(json);
    return statistics;
}

static void open_scope(struct writer *writer, const struct entry *entry, const char *scope)
{
    json_open_object(&writer->json, scope);
    write_unit(&writer->json, entry);
    json_number(&writer->json, "timestep", writer->grid.step_s);
    json_open_array(&writer->json, "series");
}

static void close_scope(struct writer *writer)
{
    json_close_array(&writer->json);
    json_close_object(&writer->json);
}

static int write_node_scope(struct writer *writer, struct entry *entry, struct error *error)
{
    struct statistics *all = &entry->over_nodes;

    open_scope(writer, entry, "node");
    for (size_t i = 0; i < writer->job->node_count; i++) {
        const struct node *node = writer->job->nodes[i];
        if (grid_resample_node(&writer->grid, node, entry->own_name, writer->values, NULL, error) <
            0)
            return -1;
        struct statistics one = write_series(writer, entry, node, NULL);
        if (one.count > 0)
            *all =
                (struct statistics){all->sum + one.sum / one.count, all->count + 1,
                                    fmin(all->lowest, one.lowest), fmax(all->highest, one.highest)};
    }
    close_scope(writer);
    return 0;
}

/* The schema knows no devices but GPUs. */
static bool is_on_gpu(const struct series *series, const struct entry *entry)
{
    return series->device && series->node->gpus > 0 && !strcmp(series->name, entry->own_name) &&
           !node_series(series->node, series->name, NULL);
}

static int write_accelerator_scope(struct writer *writer, const struct entry *entry,
                                   struct error *error)
{
    bool opened = false;

    for (size_t i = 0; i < writer->job->node_count; i++) {
        const struct node *node = writer->job->nodes[i];
        for (size_t j = 0; j < node->series_count; j++) {
            if (!is_on_gpu(node->series[j], entry))
                continue;
            if (!opened)
                open_scope(writer, entry, "accelerator");
            opened = true;
            if (grid_resample(&writer->grid, node->series[j], writer->values, NULL, error) < 0)
                return -1;
            write_series(writer, entry, node, node->series[j]->device);
        }
    }
    /* The schema demands this scope of these two, even with nothing in it. */
    if (!opened && entry->metric != METRIC_GPU_UTIL && entry->metric != METRIC_GPU_MEMORY)
        return 0;
    if (!opened)
        open_scope(writer, entry, "accelerator");
    close_scope(writer);
    return 0;
}

static int write_data(struct writer *writer, struct error *error)
{
    for (size_t i = 0; i < writer->entry_count; i++) {
        json_open_object(&writer->json, writer->entries[i].name);
        if (write_node_scope(writer, &writer->entries[i], error) < 0 ||
            write_accelerator_scope(writer, &writer->entries[i], error) < 0)
            return -1;
        json_close_object(&writer->json);
    }
    return 0;
}

static const char *state_name(const struct job *job)
{
    switch (job->state) {
    case JOB_UNKNOWN:
        return "completed";
    case JOB_KILLED:
        return "failed";
    case JOB_RUNNING:
    case JOB_INTERRUPTED:
        return "stopped";
    default:
        return job_state_name(job->state);
    }
}

static const char *or_unknown(const char *text)
{
    return text ? text : "unknown";
}

static void write_identity(struct json *json, const struct job *job)
{
    double threads = 0, gpus = 0;

    for (size_t i = 0; i < job->node_count; i++) {
        threads += ceil(job->nodes[i]->cores * fmax(job->nodes[i]->threads_per_core, 1));
        gpus += fmax(job->nodes[i]->gpus, 0);
    }
    json_integer(json, "jobId", job->id ? strtoll(job->id, NULL, 10) : 0);
    json_text(json, "user", or_unknown(job->user));
    json_text(json, "project", or_unknown(job->account));
    json_text(json, "cluster", or_unknown(job->cluster));
    json_text(json, "subCluster", "main");
    if (job->partition)
        json_text(json, "partition", job->partition);
    json_number(json, "numNodes", (double)job->node_count);
    if (threads > 0)
        json_number(json, "numHwthreads", threads);
    if (gpus > 0)
        json_number(json, "numAcc", ceil(gpus));
    /* The older and the newer schema each demand one of these two. */
    json_integer(json, "exclusive", !job->shares_nodes);
    json_text(json, "shared", job->shares_nodes ? "multi_user" : "none");
    json_text(json, "jobState", state_name(job));
    json_number(json, "startTime", fmax(floor(job->start_unix_s), 1));
    json_number(json, "duration", fmax(round(job->duration_s), 1));
    if (job->time_limit_s > 0 && isfinite(job->time_limit_s))
        json_number(json, "walltime", ceil(job->time_limit_s));
}

static void write_resources(struct json *json, const struct job *job, struct buffer *text)
{
    json_open_array(json, "resources");
    for (size_t i = 0; i < job->node_count; i++) {
        buffer_clear(text);
        for (size_t j = 0; j < node_figure_count; j++) {
            double value = *node_figure(job->nodes[i], &node_figures[j]);
            if (isfinite(value))
                buffer_printf(text, "%s%s=%.15g", text->length ? " " : "", node_figures[j].name,
                              value);
        }
        json_open_object(json, NULL);
        json_text(json, "hostname", job->nodes[i]->name);
        json_text(json, "configuration", buffer_text(text));
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_metadata(struct writer *writer, struct buffer *text)
{
    struct json *json = &writer->json;
    char key[64];

    json_open_object(json, "metaData");
    if (writer->job->name)
        json_text(json, "jobName", writer->job->name);
    for (size_t i = 0; i < JOB_FIELD_COUNT; i++) {
        snprintf(key, sizeof(key), OWN_PREFIX "%s", job_fields[i].name);
        if (job_field_get(writer->job, &job_fields[i], text))
            json_text(json, key, buffer_text(text));
    }
    buffer_clear(text);
    for (size_t i = 0; i < writer->entry_count; i++)
        if (writer->entries[i].over_nodes.count == 0)
            buffer_printf(text, "%s%s", text->length ? " " : "", writer->entries[i].name);
    if (text->length)
        json_text(json, OWN_PREFIX "unmeasured", buffer_text(text));
    json_close_object(json);
}

static int write_meta(struct writer *writer, struct error *error)
{
    struct json *json = &writer->json;
    struct buffer text = {0};

    write_identity(json, writer->job);
    write_resources(json, writer->job, &text);
    write_metadata(writer, &text);
    json_open_object(json, "statistics");
    for (size_t i = 0; i < writer->entry_count; i++) {
        json_open_object(json, writer->entries[i].name);
        write_unit(json, &writer->entries[i]);
        write_statistics(json, &writer->entries[i].over_nodes);
        json_close_object(json);
    }
    json_close_object(json);
    int status = text.failed ? error_no_memory(error) : 0;
    buffer_release(&text);
    return status;
}

static int write_file(struct writer *writer, const char *path, enum json_style style,
                      int (*write_members)(struct writer *, struct error *), struct error *error)
{
    struct output output;
    struct error unused;

    if (output_open(&output, path, error) < 0)
        return -1;
    json_start(&writer->json, output.stream, style);
    json_open_object(&writer->json, NULL);
    int status = write_members(writer, error);
    json_close_object(&writer->json);
    status |= json_finish(&writer->json, status < 0 ? &unused : error);
    return output_close(&output, status, error);
}

/* meta.json comes last, so that a folder which has it is whole. */
static int write_folder(struct writer *writer, const char *folder, struct arena *arena,
                        struct error *error)
{
    const char *meta = arena_printf(arena, "%s/meta.json", folder);
    const char *data = arena_printf(arena, "%s/data.json", folder);
    const char *taken[] = {meta, data, arena_printf(arena, "%s.gz", meta),
                           arena_printf(arena, "%s.gz", data)};
    struct stat unused;

    if (arena->failed)
        return error_no_memory(error);
    for (size_t i = 0; i < ARRAY_LENGTH(taken); i++)
        if (lstat(taken[i], &unused) == 0)
            return error_set(error, "%s already holds a job; remove it or name another folder",
                             folder);
    bool made = mkdir(folder, 0777) == 0;
    if (!made && errno != EEXIST)
        return error_errno(error, "cannot make the folder %s", folder);
    if (write_file(writer, data, JSON_COMPACT, write_data, error) == 0 &&
        write_file(writer, meta, JSON_INDENTED, write_meta, error) == 0)
        return 0;
    unlink(data);
    if (made)
        rmdir(folder);
    return -1;
}

int archive_write(const struct job *job, const char *path, struct error *error)
{
    struct writer writer = {.job = job};
    struct arena arena = {0};

    if (!job->node_count)
        return error_set(error, "cannot write %s: the job has no nodes", path);
    if (grid_for_job(job, MAX_STEPS, &writer.grid, error) < 0)
        return -1;
    writer.grid.step_s = fmax(round(writer.grid.step_s), 1);
    writer.grid.length = (size_t)fmax(ceil(job->duration_s / writer.grid.step_s - 1e-6), 1);
    writer.values = arena_alloc(&arena, writer.grid.length, sizeof(*writer.values));
    int status = writer.values && list_entries(&writer) == 0
                     ? write_folder(&writer, path, &arena, error)
                     : error_no_memory(error);
    free(writer.entries);
    arena_release(&arena);
    return status;
}
