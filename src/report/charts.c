#include "report/charts.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"

enum {
    VALUE_BYTES = 15, /* at most */
    MAX_VALUES = 1000000,
    MAX_BINS = 4000,   /* a screen's width, with some left for zooming */
    MAX_METRICS = 200, /* each takes a canvas in the browser */
    MAX_NODES = 256,
    MAX_DEVICE_ROWS = 2048,
    TRACE_ARRAYS = 3,
    FEWEST_DIGITS = 4,
    MOST_DIGITS = 7,
};

/* A metric in each bin: its mean, and the extremes that the mean would hide. */
struct trace {
    double mean[MAX_BINS], min[MAX_BINS], max[MAX_BINS];
};

struct candidate {
    const struct node *node;
    double average, peak; /* of the metric in hand */
    double oddness;       /* its greatest distance from the other nodes, from 0 to 2 */
    double mention;       /* by findings */
};

struct charts {
    struct json *json;
    struct error *error;
    const struct diagnosis *diagnosis;
    const struct job *job;
    struct grid grid;
    const struct series **metrics;
    size_t metric_count;
    struct candidate *candidates; /* one for each node */
    size_t values_left;
    size_t device_rows, device_rows_dropped;
    struct trace row, all;
    double nodes_present[MAX_BINS];
};

/* Widens the row's extremes by the samples that are much shorter than a bin. */
static int add_spikes(struct charts *charts, const struct series *series)
{
    const struct grid *grid = &charts->grid;
    struct trace *row = &charts->row;
    double short_s = 0.75 * grid->step_s;
    struct series_cursor cursor;
    struct span span;
    int status;

    if (series->step_s > short_s)
        return 0;
    series_cursor_start(&cursor, series);
    while ((status = series_cursor_next(&cursor, &span, charts->error)) > 0) {
        double middle = ((span.start_s + span.end_s) / 2 - grid->start_s) / grid->step_s;
        if (span.end_s - span.start_s > short_s || !(middle >= 0 && middle < (double)grid->length))
            continue;
        size_t bin = (size_t)middle;
        if (span.value < row->min[bin])
            row->min[bin] = span.value;
        if (span.value > row->max[bin])
            row->max[bin] = span.value;
    }
    return status;
}

/* Follows the filling of the row's means. `series` is NULL for a sum over devices. */
static int find_extremes(struct charts *charts, const struct series *series)
{
    memcpy(charts->row.min, charts->row.mean, charts->grid.length * sizeof(double));
    memcpy(charts->row.max, charts->row.mean, charts->grid.length * sizeof(double));
    return series ? add_spikes(charts, series) : 0;
}

/* Fills the row. Gives 1, or 0 if the node has no value of the metric. */
static int read_node(struct charts *charts, const struct node *node, const char *name,
                     struct series_totals *totals)
{
    int status =
        grid_resample_node(&charts->grid, node, name, charts->row.mean, totals, charts->error);

    if (status <= 0 || !totals->samples)
        return status < 0 ? -1 : 0;
    return find_extremes(charts, node_series(node, name, NULL)) < 0 ? -1 : 1;
}

static void write_values(struct charts *charts, const char *key, const double *values, int digits)
{
    json_open_array(charts->json, key);
    for (size_t bin = 0; bin < charts->grid.length; bin++)
        json_rounded(charts->json, NULL, values[bin], digits);
    json_close_array(charts->json);
    charts->values_left -= MIN(charts->grid.length, charts->values_left);
}

static void write_trace(struct charts *charts, const struct trace *trace)
{
    double lowest = NAN, highest = NAN;
    bool spread = false;

    for (size_t bin = 0; bin < charts->grid.length; bin++) {
        lowest = fmin(lowest, trace->min[bin]);
        highest = fmax(highest, trace->max[bin]);
        spread |= trace->max[bin] - trace->min[bin] > 1e-9 * fabs(trace->mean[bin]);
    }
    /* Small changes to a large value need more digits to show. */
    double lost = highest > lowest ? log10(fabs(highest) / (highest - lowest)) : 0;
    int digits = (int)fmin(FEWEST_DIGITS + fmax(lost, 0), MOST_DIGITS);

    write_values(charts, "mean", trace->mean, digits);
    if (spread) {
        write_values(charts, "min", trace->min, digits);
        write_values(charts, "max", trace->max, digits);
    }
}

static void add_row_to_all(struct charts *charts)
{
    const struct trace *row = &charts->row;
    struct trace *all = &charts->all;

    for (size_t bin = 0; bin < charts->grid.length; bin++) {
        if (isnan(row->mean[bin]))
            continue;
        double nodes = ++charts->nodes_present[bin];
        all->mean[bin] =
            nodes > 1 ? all->mean[bin] + (row->mean[bin] - all->mean[bin]) / nodes : row->mean[bin];
        all->min[bin] = fmin(all->min[bin], row->min[bin]);
        all->max[bin] = fmax(all->max[bin], row->max[bin]);
    }
}

/* Fills `all`, and each candidate's figures. Counts the nodes that have the metric. */
static int read_all_nodes(struct charts *charts, const char *name, size_t *nodes)
{
    for (size_t bin = 0; bin < charts->grid.length; bin++) {
        charts->all.mean[bin] = charts->all.min[bin] = charts->all.max[bin] = NAN;
        charts->nodes_present[bin] = 0;
    }
    for (size_t i = 0; i < charts->job->node_count; i++) {
        struct candidate *candidate = &charts->candidates[i];
        struct series_totals totals;
        int status = read_node(charts, candidate->node, name, &totals);
        if (status < 0)
            return -1;
        candidate->average = status ? totals.integral / totals.covered_s : NAN;
        candidate->peak = status ? totals.highest : NAN;
        if (status)
            add_row_to_all(charts);
        *nodes += (size_t)status;
    }
    return 0;
}

/* A node is odd where its average or, with half the weight, its peak is far from the usual one. */
static void rate_oddness(struct charts *charts, enum metric_id id, size_t nodes)
{
    struct candidate *first = charts->candidates, *end = first + charts->job->node_count;
    double negligible = id == METRIC_FOREIGN ? 0 : metric_catalogue[id].negligible;
    double average = 0, peak = 0, average_scale = 0, peak_scale = 0;

    for (const struct candidate *candidate = first; candidate < end; candidate++) {
        if (isnan(candidate->average))
            continue;
        average += candidate->average / (double)nodes;
        peak += candidate->peak / (double)nodes;
        average_scale = fmax(average_scale, fabs(candidate->average));
        peak_scale = fmax(peak_scale, fabs(candidate->peak));
    }
    for (struct candidate *candidate = first; candidate < end; candidate++) {
        double distance = fmax((fabs(candidate->average - average) - negligible) / average_scale,
                               (fabs(candidate->peak - peak) - negligible) / peak_scale / 2);
        candidate->oddness = fmax(candidate->oddness, distance);
    }
}

static const char *scale_name(enum metric_scale scale, const struct node *node)
{
    static const char *const names[] = {
        [SCALE_CORES] = "cores",
        [SCALE_MEMORY_LIMIT] = "limit",
        [SCALE_MEMORY_TOTAL] = "installed",
        [SCALE_PEAK_FLOPS] = "peak",
        [SCALE_PEAK_BANDWIDTH] = "peak",
        [SCALE_NET_LINK] = "link speed",
        [SCALE_FABRIC_LINK] = "link speed",
    };

    if (scale == SCALE_MEMORY_LIMIT && isnan(node->memory_limit_bytes))
        scale = SCALE_MEMORY_TOTAL;
    return scale < ARRAY_LENGTH(names) ? names[scale] : NULL;
}

/* The scale of the best-equipped node, so that no node is drawn as past a limit that it kept. */
static void write_scale(struct charts *charts, enum metric_id id)
{
    const struct node *largest = charts->job->nodes[0];
    struct json *json = charts->json;

    for (size_t i = 1; i < charts->job->node_count; i++) {
        const struct node *node = charts->job->nodes[i];
        double scale = metric_full_scale(id, largest);
        if (isnan(scale) || metric_full_scale(id, node) > scale)
            largest = node;
    }
    json_number(json, "full_scale", metric_full_scale(id, largest));
    json_text(json, "scale_name", scale_name(metric_catalogue[id].scale, largest));
    json_open_array(json, "bands");
    for (const struct metric_band *band = metric_catalogue[id].bands; band->name; band++) {
        double upper = metric_band_upper(id, band, largest);
        if (isnan(upper))
            break;
        json_open_object(json, NULL);
        json_text(json, "name", band->name);
        json_number(json, "upper", upper);
        json_close_object(json);
    }
    json_close_array(json);
}

static void write_catalogue_entry(struct charts *charts, enum metric_id id)
{
    const struct metric *metric = &metric_catalogue[id];
    struct json *json = charts->json;

    json_open_object(json, "catalogue");
    json_text(json, "title", metric->title);
    json_text(json, "group", metric->group);
    json_text(json, "meaning", metric->meaning);
    json_number(json, "negligible", metric->negligible);
    write_scale(charts, id);
    json_close_object(json);
}

static int write_metric(struct charts *charts, const struct series *example)
{
    struct json *json = charts->json;
    size_t nodes = 0;

    if (read_all_nodes(charts, example->name, &nodes) < 0)
        return -1;
    rate_oddness(charts, example->metric, nodes);
    json_open_object(json, NULL);
    json_text(json, "name", example->name);
    json_text(json, "unit", example->unit ? example->unit : "");
    json_integer(json, "nodes", (int64_t)nodes);
    if (example->metric != METRIC_FOREIGN)
        write_catalogue_entry(charts, example->metric);
    write_trace(charts, &charts->all);
    json_close_object(json);
    return 0;
}

/* The fewer nodes a finding names, the more each of them matters: up to 50 outweigh any oddness. */
static void rate_mentions(struct charts *charts, const struct finding *findings, size_t count)
{
    for (const struct finding *finding = findings; count--; finding++) {
        for (size_t i = 0; i < finding->nodes.count; i++) {
            const struct node *node;
            HASH_FIND_STR(charts->job->nodes_by_name, finding->nodes.items[i], node);
            if (!node)
                continue;
            double *mention = &charts->candidates[node->index].mention;
            *mention = fmax(*mention, 100 / (double)finding->nodes.count);
        }
        rate_mentions(charts, finding->causes, finding->cause_count);
    }
}

static int compare_interest(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    double difference = (b->oddness + b->mention) - (a->oddness + a->mention);

    if (difference != 0)
        return difference > 0 ? 1 : -1;
    return a->node->index > b->node->index ? 1 : -1;
}

static void write_row(struct charts *charts, size_t metric, const char *device)
{
    json_open_object(charts->json, NULL);
    json_integer(charts->json, "metric", (int64_t)metric);
    json_text(charts->json, "device", device);
    write_trace(charts, &charts->row);
    json_close_object(charts->json);
}

static bool rows_fit(const struct charts *charts, size_t rows)
{
    return rows * TRACE_ARRAYS * charts->grid.length <= charts->values_left;
}

/* Writes all of a node's devices of one metric, or none. A lone device is the node's own row. */
static int write_devices(struct charts *charts, const struct node *node, size_t metric, bool wanted)
{
    const char *name = charts->metrics[metric]->name;
    size_t devices = 0;

    for (size_t i = 0; i < node->series_count; i++)
        devices += series_is_device_of(node->series[i], name);
    if (devices < 2)
        return 0;

    if (!wanted || !rows_fit(charts, devices) || charts->device_rows + devices > MAX_DEVICE_ROWS) {
        charts->device_rows_dropped += devices;
        return 0;
    }
    charts->device_rows += devices;
    for (size_t i = 0; i < node->series_count; i++) {
        const struct series *series = node->series[i];
        if (!series_is_device_of(series, name))
            continue;
        if (grid_resample(&charts->grid, series, charts->row.mean, NULL, charts->error) < 0 ||
            find_extremes(charts, series) < 0)
            return -1;
        write_row(charts, metric, series->device);
    }
    return 0;
}

static bool is_of_gpus(const struct series *series)
{
    return series->metric == METRIC_GPU_UTIL || series->metric == METRIC_GPU_MEMORY;
}

/* GPUs come with their node. Cores and other devices come only while more values are left than
 * the `reserved` ones, which the nodes still to come may need. */
static int write_node_rows(struct charts *charts, const struct node *node, size_t reserved)
{
    struct series_totals totals;

    for (size_t i = 0; i < charts->metric_count && charts->job->node_count > 1; i++) {
        int status = read_node(charts, node, charts->metrics[i]->name, &totals);
        if (status < 0)
            return -1;
        if (status)
            write_row(charts, i, NULL);
    }
    for (size_t i = 0; i < charts->metric_count; i++)
        if (is_of_gpus(charts->metrics[i]) && write_devices(charts, node, i, true) < 0)
            return -1;
    for (size_t i = 0; i < charts->metric_count; i++)
        if (!is_of_gpus(charts->metrics[i]) &&
            write_devices(charts, node, i, charts->values_left > reserved) < 0)
            return -1;
    return 0;
}

static int write_nodes(struct charts *charts)
{
    size_t count = charts->job->node_count < MAX_NODES ? charts->job->node_count : MAX_NODES;
    size_t node_values = TRACE_ARRAYS * charts->metric_count * charts->grid.length;
    struct json *json = charts->json;

    rate_mentions(charts, charts->diagnosis->findings, charts->diagnosis->finding_count);
    qsort(charts->candidates, charts->job->node_count, sizeof(*charts->candidates),
          compare_interest);
    json_open_array(json, "nodes");
    for (size_t i = 0; i < count && rows_fit(charts, charts->metric_count); i++) {
        const struct node *node = charts->candidates[i].node;
        json_open_object(json, NULL);
        json_text(json, "name", node->name);
        json_open_array(json, "rows");
        if (write_node_rows(charts, node, (count - i - 1) * node_values) < 0)
            return -1;
        json_close_array(json);
        json_close_object(json);
    }
    json_close_array(json);
    json_integer(json, "device_rows_dropped", (int64_t)charts->device_rows_dropped);
    return 0;
}

/* The bins leave room for all nodes' traces together and for those of a few single nodes. */
static int choose_grid(struct charts *charts, double *sampled_step_s)
{
    enum {
        FEW_NODES = 8,
        FEWEST_BINS = 16,
    };
    size_t nodes = charts->job->node_count < FEW_NODES ? charts->job->node_count : FEW_NODES;
    size_t arrays = TRACE_ARRAYS * (charts->metric_count ? charts->metric_count : 1) * (1 + nodes);
    size_t bins = MAX(MIN(charts->values_left / arrays, MAX_BINS), FEWEST_BINS);
    struct grid finest;

    if (grid_for_job(charts->job, UINT32_MAX, &finest, charts->error) < 0)
        return -1;
    *sampled_step_s = finest.step_s;
    return grid_for_job(charts->job, bins, &charts->grid, charts->error);
}

static int write_charts(struct charts *charts, const char *key)
{
    struct json *json = charts->json;
    size_t listed;
    double sampled_step_s;

    if (job_list_metrics(charts->job, &charts->metrics, &listed) < 0)
        return error_no_memory(charts->error);
    charts->metric_count = listed < MAX_METRICS ? listed : MAX_METRICS;
    if (choose_grid(charts, &sampled_step_s) < 0)
        return -1;

    json_open_object(json, key);
    json_number(json, "start_s", charts->grid.start_s);
    json_number(json, "step_s", charts->grid.step_s);
    json_integer(json, "length", (int64_t)charts->grid.length);
    json_number(json, "sampled_step_s", sampled_step_s);
    json_integer(json, "node_count", (int64_t)charts->job->node_count);
    json_integer(json, "metrics_dropped", (int64_t)(listed - charts->metric_count));
    json_open_array(json, "metrics");
    for (size_t i = 0; i < charts->metric_count; i++)
        if (write_metric(charts, charts->metrics[i]) < 0)
            return -1;
    json_close_array(json);
    if (write_nodes(charts) < 0)
        return -1;
    json_close_object(json);
    return 0;
}

int charts_write(struct json *json, const char *key, const struct diagnosis *diagnosis,
                 size_t most_bytes, struct error *error)
{
    const struct job *job = diagnosis->job;
    struct charts *charts = calloc(1, sizeof(*charts));
    struct candidate *candidates = calloc(job->node_count + 1, sizeof(*candidates));
    int status;

    if (charts && candidates) {
        for (size_t i = 0; i < job->node_count; i++)
            candidates[i].node = job->nodes[i];
        charts->json = json;
        charts->error = error;
        charts->diagnosis = diagnosis;
        charts->job = job;
        charts->candidates = candidates;
        charts->values_left = MIN(most_bytes / VALUE_BYTES, MAX_VALUES);
        status = write_charts(charts, key);
        free(charts->metrics);
    } else {
        status = error_no_memory(error);
    }
    free(candidates);
    free(charts);
    return status;
}
