#include "model/grid.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"

/* Span lengths are counted in classes 9% wide, from a microsecond up. */
enum {
    CLASSES_PER_DOUBLING = 8,
    LENGTH_CLASSES = 64 * CLASSES_PER_DOUBLING
};

struct length_class {
    double total_s;
    size_t spans;
};

/* An agent samples slowly on a plateau, and fast where something happens. A grid for the former
 * would lose the latter, so it is finer by up to this much, for a length that enough spans have. */
static const double MOST_REFINED = 16;
enum {
    LEAST_FAST_SPANS = 6
};
/* Such sampling shows by speeding up this much, after two spans of some seconds. */
static const double SPEED_UP = 1.9, SLOW_SPAN_S = 1.9;

static int count_lengths(const struct series *series, struct length_class *classes, bool *speeds_up,
                         struct error *error)
{
    struct series_cursor cursor;
    struct span span;
    double before_s[3] = {0}; /* the latest first */
    int status;

    series_cursor_start(&cursor, series);
    while ((status = series_cursor_next(&cursor, &span, error)) > 0) {
        double length_s = span.end_s - span.start_s;
        double index = round(log2(length_s * 1e6) * CLASSES_PER_DOUBLING);
        struct length_class *class = &classes[(size_t)fmin(fmax(index, 0), LENGTH_CLASSES - 1)];
        class->total_s += length_s;
        class->spans++;
        /* This looks one span back, because a job's end cuts the last one short. */
        *speeds_up |= fmin(before_s[1], before_s[2]) >= fmax(SLOW_SPAN_S, SPEED_UP * before_s[0]);
        before_s[2] = before_s[1];
        before_s[1] = before_s[0];
        before_s[0] = length_s;
    }
    return status;
}

static double refine(const struct length_class *classes, double step_s)
{
    for (size_t i = 0; i < LENGTH_CLASSES; i++) {
        if (classes[i].spans >= LEAST_FAST_SPANS) {
            double fast_s = classes[i].total_s / (double)classes[i].spans;
            return fmin(fmax(fast_s, step_s / MOST_REFINED), step_s);
        }
    }
    return step_s;
}

/* The span length that half of the measured time reaches, or 0. */
static int typical_step(const struct series *series, double *step_s, bool *adapts,
                        struct error *error)
{
    struct length_class classes[LENGTH_CLASSES] = {0};
    double total_s = 0, below_s = 0;
    bool speeds_up = false;

    if ((*step_s = series->step_s) > 0)
        return 0;
    if (count_lengths(series, classes, &speeds_up, error) < 0)
        return -1;
    for (size_t i = 0; i < LENGTH_CLASSES; i++)
        total_s += classes[i].total_s;
    for (size_t i = 0; i < LENGTH_CLASSES && below_s < total_s / 2; i++) {
        below_s += classes[i].total_s;
        if (classes[i].spans)
            *step_s = classes[i].total_s / (double)classes[i].spans;
    }
    if (speeds_up && series->kind != SERIES_LEADING) {
        *step_s = refine(classes, *step_s);
        *adapts = true;
    }
    return 0;
}

/* The finest interval of any series. Nodes are sampled alike, so a few stand for all. */
static int finest_step(const struct job *job, double *finest_s, bool *adapts, struct error *error)
{
    enum {
        MAX_NODES = 4,
        MAX_SERIES_READ = 4
    };

    *finest_s = INFINITY;
    for (size_t i = 0; i < job->node_count && (i < MAX_NODES || isinf(*finest_s)); i++) {
        size_t read = 0;
        for (size_t j = 0; j < job->nodes[i]->series_count; j++) {
            const struct series *series = job->nodes[i]->series[j];
            double step_s;
            if (!(series->step_s > 0) && read >= MAX_SERIES_READ)
                continue;
            if (typical_step(series, &step_s, adapts, error) < 0)
                return -1;
            if (step_s > 0) {
                *finest_s = fmin(*finest_s, step_s);
                read += !(series->step_s > 0);
            }
        }
    }
    return 0;
}

int grid_for_job(const struct job *job, size_t max_length, struct grid *grid, struct error *error)
{
    double duration_s = job->duration_s > 0 ? job->duration_s : 1e-3, step_s;
    bool adapts = false;

    if (finest_step(job, &step_s, &adapts, error) < 0)
        return -1;
    step_s = fmin(step_s, duration_s);
    step_s *= ceil(duration_s / step_s / (double)max_length);
    /* Rounding must not add an empty bin. */
    double length = ceil(duration_s / step_s - 1e-6);
    /* A recorder's last sample comes when the job ends, so nothing is gained by keeping its beat,
     * and a sliver of a last bin would weigh as much as a whole one. */
    if (job->node_count && job->nodes[0]->series_count &&
        job->nodes[0]->series[0]->kind == SERIES_COUNTER) {
        length = round(duration_s / step_s);
        step_s = duration_s / length;
    }
    *grid = (struct grid){0, step_s, (size_t)fmax(fmin(length, (double)max_length), 1), adapts};
    return 0;
}

/* Fills bins from spans that come in order of time. Positions count in bins. */
struct filler {
    double *values;
    size_t bin;
    double sum, covered;
};

static void move_to_bin(struct filler *filler, size_t bin)
{
    for (; filler->bin < bin; filler->bin++) {
        /* Rounding leaves slivers of a span in the bins beside its own. */
        filler->values[filler->bin] = filler->covered > 1e-6 ? filler->sum / filler->covered : NAN;
        filler->sum = filler->covered = 0;
    }
}

static void fill(struct filler *filler, double from, double to, double value)
{
    move_to_bin(filler, (size_t)from);
    while (from < to) {
        double edge = (double)filler->bin + 1;
        double share = (to < edge ? to : edge) - from;
        filler->sum += value * share;
        filler->covered += share;
        if (to >= edge)
            move_to_bin(filler, filler->bin + 1);
        from = edge;
    }
}

int grid_resample(const struct grid *grid, const struct series *series, double *values,
                  struct series_totals *totals, struct error *error)
{
    struct series_totals sums = {.lowest = INFINITY, .highest = -INFINITY};
    struct filler filler = {.values = values};
    struct series_cursor cursor;
    struct span span;
    double bins_per_s = 1 / grid->step_s, length = (double)grid->length, reached = 0;
    int status;

    series_cursor_start(&cursor, series);
    while ((status = series_cursor_next(&cursor, &span, error)) > 0) {
        double from = (span.start_s - grid->start_s) * bins_per_s;
        double to = (span.end_s - grid->start_s) * bins_per_s;
        from = from > reached ? from : reached;
        to = to < length ? to : length;
        if (!(to - from > 1e-9))
            continue;
        fill(&filler, from, to, span.value);
        reached = to;
        sums.integral += span.value * (to - from) * grid->step_s;
        sums.covered_s += (to - from) * grid->step_s;
        sums.lowest = span.value < sums.lowest ? span.value : sums.lowest;
        sums.highest = span.value > sums.highest ? span.value : sums.highest;
        sums.samples++;
    }
    move_to_bin(&filler, grid->length);
    sums.dropped = cursor.dropped;
    if (!sums.samples)
        sums.lowest = sums.highest = NAN;
    if (series->is_thinned && sums.covered_s >= series->summary.covered_s * 0.999) {
        sums.lowest = series->summary.lowest;
        sums.highest = series->summary.highest;
        sums.dropped = series->summary.dropped;
    }
    if (totals)
        *totals = sums;
    return status;
}

/* Takes the mean of the devices present in each bin. A sum is that mean times their number, so that
 * one device's missing sample makes no dip. `scratch` has room for two rows. */
static int combine_devices(const struct grid *grid, const struct node *node, const char *name,
                           double *values, double *scratch, struct series_totals *totals,
                           struct error *error)
{
    double *row = scratch, *present = scratch + grid->length, devices = 0, sum_of_means = 0;
    bool averaged = true;

    memset(values, 0, grid->length * sizeof(*values));
    for (size_t i = 0; i < node->series_count; i++) {
        const struct series *series = node->series[i];
        struct series_totals device;
        if (!series_is_device_of(series, name))
            continue;
        if (grid_resample(grid, series, row, &device, error) < 0)
            return -1;
        totals->dropped += device.dropped;
        if (!device.samples)
            continue;
        averaged = series->metric == METRIC_FOREIGN || metric_catalogue[series->metric].averaged;
        devices++;
        sum_of_means += device.integral / device.covered_s;
        totals->covered_s += device.covered_s;
        totals->samples += device.samples;
        for (size_t bin = 0; bin < grid->length; bin++) {
            values[bin] += isnan(row[bin]) ? 0 : row[bin];
            present[bin] += !isnan(row[bin]);
        }
    }
    for (size_t bin = 0; bin < grid->length; bin++) {
        values[bin] =
            present[bin] > 0 ? values[bin] / present[bin] * (averaged ? 1 : devices) : NAN;
        totals->lowest = fmin(totals->lowest, values[bin]);
        totals->highest = fmax(totals->highest, values[bin]);
    }
    if (devices > 0) {
        totals->covered_s /= devices;
        totals->integral = sum_of_means / (averaged ? devices : 1) * totals->covered_s;
    }
    return 1;
}

int grid_resample_node(const struct grid *grid, const struct node *node, const char *name,
                       double *values, struct series_totals *totals, struct error *error)
{
    const struct series *whole = node_series(node, name, NULL);
    struct series_totals sums = {.lowest = NAN, .highest = NAN};
    int status = 0;

    if (whole)
        return grid_resample(grid, whole, values, totals, error) < 0 ? -1 : 1;
    for (size_t i = 0; i < node->series_count; i++)
        status |= series_is_device_of(node->series[i], name);
    if (status) {
        double *scratch = calloc(2 * grid->length, sizeof(*scratch));
        status = scratch ? combine_devices(grid, node, name, values, scratch, &sums, error)
                         : error_no_memory(error);
        free(scratch);
    } else {
        move_to_bin(&(struct filler){.values = values}, grid->length);
    }
    if (totals)
        *totals = sums;
    return status;
}

static int list_once(const struct series *series, const struct series ***examples, size_t *count)
{
    for (size_t i = 0; i < *count; i++)
        if (strcmp((*examples)[i]->name, series->name) == 0)
            return 0;
    const struct series **slot = ARRAY_APPEND(*examples, *count);
    if (!slot)
        return -1;
    /* Behind every metric that comes no later in the catalogue. */
    for (; slot > *examples && slot[-1]->metric > series->metric; slot--)
        *slot = slot[-1];
    *slot = series;
    return 0;
}

int job_list_metrics(const struct job *job, const struct series ***examples, size_t *count)
{
    *examples = NULL;
    *count = 0;
    for (size_t i = 0; i < job->node_count; i++) {
        for (size_t j = 0; j < job->nodes[i]->series_count; j++) {
            if (list_once(job->nodes[i]->series[j], examples, count) < 0) {
                free(*examples);
                *examples = NULL;
                return -1;
            }
        }
    }
    return 0;
}
