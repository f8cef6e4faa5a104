/* From ClusterCockpit's metrics, scopes and units to the job's series. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/bounds.h"
#include "formats/clustercockpit/archive.h"
#include "formats/clustercockpit/tree.h"
#include "formats/unit.h"

/* Of several names for one metric the first that a job has is used, and the first is written. */
static const struct mapping {
    const char *name;
    enum metric_id metric;
    bool per_thread; /* usually measured for each hardware thread, and so the job's own */
} mappings[] = {
    {"cpu_user", METRIC_CPU_USER, true},
    {"cpu_system", METRIC_CPU_SYSTEM, true},
    {"cpu_iowait", METRIC_CPU_IOWAIT, true},
    {"cpu_load", METRIC_LOAD, false},
    {"load_one", METRIC_LOAD, false},
    {"flops_any", METRIC_FLOPS, true},
    {"ipc", METRIC_IPC, true},
    {"mem_used", METRIC_MEMORY_USED, false},
    {"mem_available", METRIC_MEMORY_FREE, false},
    {"mem_bw", METRIC_MEMORY_BANDWIDTH, false},
    {"io_read", METRIC_IO_READ, false},
    {"fs_read_bw", METRIC_IO_READ, false},
    {"lustre_read_bw", METRIC_IO_READ, false},
    {"io_write", METRIC_IO_WRITE, false},
    {"fs_write_bw", METRIC_IO_WRITE, false},
    {"lustre_write_bw", METRIC_IO_WRITE, false},
    {"eth_read_bw", METRIC_NET_RECEIVE, false},
    {"net_bytes_in", METRIC_NET_RECEIVE, false},
    {"eth_write_bw", METRIC_NET_SEND, false},
    {"net_bytes_out", METRIC_NET_SEND, false},
    {"ib_recv", METRIC_FABRIC_RECEIVE, false},
    {"ic_read_bw", METRIC_FABRIC_RECEIVE, false},
    {"ib_xmit", METRIC_FABRIC_SEND, false},
    {"ic_write_bw", METRIC_FABRIC_SEND, false},
    {"acc_utilization", METRIC_GPU_UTIL, false},
    {"acc_used", METRIC_GPU_UTIL, false},
    {"nv_util", METRIC_GPU_UTIL, false},
    {"acc_mem_used", METRIC_GPU_MEMORY, false},
    {"nv_fb_mem_used", METRIC_GPU_MEMORY, false},
    {"node_power", METRIC_POWER, false},
    {"rapl_power", METRIC_POWER, false},
    {"cpu_power", METRIC_POWER, false},
};

/* In order of preference. "cpu" is the older name of "hwthread". */
static const char *const scopes[] = {"accelerator", "node",     "socket", "memoryDomain",
                                     "core",        "hwthread", "cpu"};

enum {
    FIRST_THREAD_SCOPE = 4
};

/* How one of the archive's metrics enters the job. */
struct plan {
    const char *name, *unit;
    enum metric_id metric;
    double factor;
    bool averaged, per_device;
    enum series_scope scope;
};

const char *archive_metric_name(enum metric_id id)
{
    for (size_t i = 0; i < ARRAY_LENGTH(mappings); i++)
        if (mappings[i].metric == id)
            return mappings[i].name;
    return metric_catalogue[id].name;
}

enum metric_id archive_find_metric(const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(mappings); i++)
        if (strcmp(mappings[i].name, name) == 0)
            return mappings[i].metric;
    return metric_find(name);
}

double archive_thread_factor(enum metric_id id, const struct node *node)
{
    bool is_cpu_time = id == METRIC_CPU_USER || id == METRIC_CPU_SYSTEM || id == METRIC_CPU_IOWAIT;

    return is_cpu_time ? fmax(node->threads_per_core, 1) : 1;
}

static bool is_at(const struct archive_metric *metric, const char *name, const char *scope)
{
    return metric->series_count && !strcmp(metric->name, name) && !strcmp(metric->scope, scope);
}

/* The first scope that the metric has among those from `first` on, or NULL. */
static const char *best_scope(const struct archive *archive, const char *name, size_t first)
{
    for (size_t i = first; i < ARRAY_LENGTH(scopes); i++)
        for (size_t j = 0; j < archive->metric_count; j++)
            if (is_at(&archive->metrics[j], name, scopes[i]))
                return scopes[i];
    return NULL;
}

static const struct mapping *find_mapping(const struct archive *archive, const char *name)
{
    for (size_t i = 0; i < ARRAY_LENGTH(mappings); i++) {
        if (strcmp(mappings[i].name, name) != 0)
            continue;
        for (size_t j = 0; j < i; j++)
            if (mappings[j].metric == mappings[i].metric &&
                best_scope(archive, mappings[j].name, 0))
                return NULL;
        const char *own_name = metric_catalogue[mappings[i].metric].name;
        return strcmp(own_name, name) != 0 && best_scope(archive, own_name, 0) ? NULL
                                                                               : &mappings[i];
    }
    return NULL;
}

static void plan_unit(struct archive *archive, const struct archive_metric *metric,
                      struct plan *plan)
{
    struct job *job = archive->job;
    const char *base = metric->unit_base ? metric->unit_base : "";
    const char *text = arena_printf(&job->arena, "%s%s", metric->unit_prefix, base);
    struct unit unit = {text, 1};
    bool known = unit_parse(text, &unit);

    if (!known && !*base && unit_parse(arena_printf(&archive->arena, "%sB", text), &unit))
        unit.base = "", known = true;
    plan->unit = known ? unit.base : text;
    plan->factor = known ? unit.factor : 1;
    if (plan->metric == METRIC_FOREIGN)
        return;
    const char *expected = metric_catalogue[plan->metric].unit;
    if (known && !strcmp(unit.base, "B/s") && !strcmp(expected, "B")) {
        job_warn(job, "%s is labelled %s, which was read as an amount and not a rate.",
                 metric->name, text);
    } else if (!known || (*unit.base && isnan(unit_factor_to_metric(text, plan->metric)))) {
        plan->metric = METRIC_FOREIGN;
        plan->name = arena_printf(&archive->arena, "%s (%s)", metric->name, text);
        job_warn(job, "%s is not in that metric's unit, so no rule uses it.", plan->name);
        return;
    } else if (!metric->unit_base && *expected) {
        job_warn(job, "%s has no unit, and was read as %s.", metric->name, expected);
    }
    plan->unit = expected;
}

/* A node's value of something measured on threads or GPUs covers only those of the job. */
static bool is_jobs_own(const struct archive *archive, const char *name,
                        const struct mapping *mapping)
{
    const char *native = tree_text(archive_metric_config(archive, name), "scope");

    if (!archive->job->shares_nodes || best_scope(archive, name, FIRST_THREAD_SCOPE) ||
        !strcmp(best_scope(archive, name, 0), "accelerator"))
        return true;
    if (native)
        return !strcmp(native, "hwthread") || !strcmp(native, "core") || !strcmp(native, "cpu") ||
               !strcmp(native, "accelerator");
    return mapping && mapping->per_thread;
}

static bool is_averaged(const struct archive *archive, const char *name, const struct plan *plan)
{
    const char *aggregation = tree_text(archive_metric_config(archive, name), "aggregation");

    if (plan->metric != METRIC_FOREIGN)
        return metric_catalogue[plan->metric].averaged;
    if (aggregation)
        return strcmp(aggregation, "avg") == 0;
    return !strchr(plan->unit, '/') &&
           !(*plan->unit && !plan->unit[1] && strchr("BWJ", *plan->unit));
}

static struct plan make_plan(struct archive *archive, const struct archive_metric *metric)
{
    const struct mapping *mapping = find_mapping(archive, metric->name);
    struct plan plan = {.metric = mapping ? mapping->metric : metric_find(metric->name)};

    plan.name = mapping ? metric_catalogue[plan.metric].name : metric->name;
    plan_unit(archive, metric, &plan);
    plan.averaged = is_averaged(archive, metric->name, &plan);
    plan.per_device = strcmp(metric->scope, "accelerator") == 0;
    plan.scope = is_jobs_own(archive, metric->name, mapping) ? SERIES_JOB : SERIES_NODE;
    return plan;
}

/* Keeps the parts that have a value at the index, and gives their number. */
static size_t drop_ended(struct archive_series **parts, size_t count, size_t index)
{
    size_t kept = 0;

    for (size_t i = 0; i < count; i++)
        if (index < parts[i]->length)
            parts[kept++] = parts[i];
    return kept;
}

/* Combines a node's sockets or cores. As for devices, a sum is the mean of those present times
 * their number, so that one missing sample makes no dip. */
static int fill_series(struct series *series, struct archive_series **parts, size_t count,
                       bool averaged)
{
    for (size_t index = 0, left = count; (left = drop_ended(parts, left, index)); index++) {
        double sum = 0, present = 0;
        for (size_t i = 0; i < left; i++) {
            if (!isnan(parts[i]->values[index])) {
                sum += parts[i]->values[index];
                present++;
            }
        }
        double value = present > 0 ? sum / present * (averaged ? 1 : (double)count) : NAN;
        if (series->metric == METRIC_CPU_IOWAIT && value <= 100)
            value = fmin(value, 100 / series->factor);
        /* Each file system adds to the sum. */
        if (index >= series->sample_count) {
            if (series_append(series, (double)index * series->step_s, value) < 0)
                return -1;
        } else {
            series->samples[index].value += value;
        }
    }
    return 0;
}

static int add_parts(struct job *job, const struct archive_metric *metric, const struct plan *plan,
                     struct archive_series **parts, size_t count, struct error *error)
{
    struct node *node = bounded_node(job, parts[0]->hostname, error);
    const char *device = !plan->per_device ? NULL : parts[0]->id ? parts[0]->id : "0";

    struct series *series = node ? bounded_series(job, node, plan->name, device, error) : NULL;

    if (!series)
        return -1;
    double factor = plan->factor * archive_thread_factor(plan->metric, node);
    if (series->sample_count && (!text_starts_with(metric->name, "fs_") ||
                                 series->step_s != metric->step_s || series->factor != factor)) {
        job_warn(job, "The archive holds %s more than once; the first was used.", metric->name);
        return 0;
    }
    series->unit = plan->unit;
    series->scope = plan->scope;
    series->step_s = metric->step_s;
    series->factor = factor;
    if (fill_series(series, parts, count, plan->averaged) < 0)
        return error_no_memory(error);
    return 0;
}

/* By host, and otherwise as in the file. */
static int compare_hosts(const void *left, const void *right)
{
    const struct archive_series *a = *(struct archive_series *const *)left;
    const struct archive_series *b = *(struct archive_series *const *)right;
    int order = strcmp(a->hostname, b->hostname);

    return order ? order : (a > b) - (a < b);
}

static int add_metric(struct archive *archive, const struct archive_metric *metric,
                      struct error *error)
{
    size_t count = metric->series_count;
    struct archive_series **parts = arena_alloc(&archive->arena, count, sizeof(*parts));
    struct plan plan = make_plan(archive, metric);
    bool combined = !plan.per_device && strcmp(metric->scope, "node") != 0;

    if (!parts)
        return error_no_memory(error);
    if (!(metric->step_s > 0 && metric->step_s < 1e9))
        return error_set(error, "%s has no valid timestep", metric->name);
    for (size_t i = 0; i < count; i++)
        if (!(parts[i] = &metric->series[i])->hostname)
            return error_set(error, "a series of %s has no hostname", metric->name);
    qsort(parts, count, sizeof(*parts), compare_hosts);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1;
             combined && end < count && !strcmp(parts[end]->hostname, parts[first]->hostname);)
            end++;
        if (add_parts(archive->job, metric, &plan, parts + first, end - first, error) < 0)
            return -1;
    }
    return 0;
}

/* The memory in cluster.json is only the top of a chart's axis, and some sites set it lower. */
static void check_memory_total(struct node *node)
{
    const struct series *used = node_series(node, "memory_used", NULL);

    for (size_t i = 0; used && i < used->sample_count; i++)
        if (used->samples[i].value * used->factor > 1.1 * node->memory_total_bytes)
            node->memory_total_bytes = NAN;
}

int archive_add_series(struct archive *archive, struct error *error)
{
    struct job *job = archive->job;
    double end_s = 0;

    for (size_t i = 0; i < archive->metric_count; i++) {
        const struct archive_metric *metric = &archive->metrics[i];
        const char *scope = best_scope(archive, metric->name, 0);
        if (!scope && metric->series_count)
            job_warn(job, "%s has the unknown scope '%s' and was left out.", metric->name,
                     metric->scope);
        if (scope && is_at(metric, metric->name, scope) && add_metric(archive, metric, error) < 0)
            return -1;
    }
    for (size_t i = 0; i < job->node_count; i++) {
        check_memory_total(job->nodes[i]);
        for (size_t j = 0; j < job->nodes[i]->series_count; j++) {
            const struct series *series = job->nodes[i]->series[j];
            end_s = fmax(end_s, series->step_s * (double)series->sample_count);
        }
    }
    if (isnan(job->duration_s))
        job->duration_s = end_s;
    return 0;
}
