#include "analysis/curves.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/activity.h"
#include "analysis/selection.h"

/* Curves, rows and counts take 20 bytes a cell, so this holds the analysis to about 40 MB. */
enum {
    MAX_CELLS = 2 << 20,
    MAX_BINS = 1 << 20,
    MIN_BINS = 2048
};

/* A change of less than this share of a metric's level changes nothing for the job. */
static const double NEGLIGIBLE_SHARE = 0.03;

static bool has_own_cpu(const struct series **examples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (examples[i]->metric == METRIC_CPU_USER && examples[i]->scope == SERIES_JOB)
            return true;
    return false;
}

static bool is_bystander(const struct job *job, const struct series *series, bool own_cpu)
{
    bool on_link = series->metric >= METRIC_NET_RECEIVE && series->metric <= METRIC_FABRIC_SEND;

    if (series->metric == METRIC_CPU_OTHER)
        return true;
    if (series->scope == SERIES_JOB || !own_cpu)
        return false;
    /* Between the nodes of one job, the traffic is most likely its own. */
    return job->shares_nodes || job->node_count == 1 || !on_link;
}

int curves_prepare(struct study *study, struct error *error)
{
    struct diagnosis *diagnosis = study->diagnosis;
    const struct series **examples;
    size_t count;

    if (job_list_metrics(study->job, &examples, &count) < 0)
        return error_no_memory(error);
    bool own_cpu = has_own_cpu(examples, count);
    diagnosis->curves = arena_alloc(&diagnosis->arena, count, sizeof(*diagnosis->curves));
    for (size_t i = 0; diagnosis->curves && i < count; i++) {
        diagnosis->curves[diagnosis->curve_count++] = (struct curve){
            .name = examples[i]->name,
            .unit = examples[i]->unit,
            .metric = examples[i]->metric,
            .scope = examples[i]->scope,
            .bystander = is_bystander(study->job, examples[i], own_cpu),
        };
    }
    free(examples);
    if (!diagnosis->curves)
        return error_no_memory(error);
    double max_bins = fmax(fmin(MAX_CELLS / fmax((double)count, 1), MAX_BINS), MIN_BINS);
    return grid_for_job(study->job, (size_t)max_bins, &diagnosis->grid, error);
}

/* The sums over nodes behind one curve. */
struct tally {
    float *present; /* nodes with a value, in each bin */
    struct mean avg;
    double covered_s;
};

static void add_totals(struct curve *curve, struct figures *figures, struct tally *tally,
                       const struct series_totals *totals)
{
    curve->dropped += totals->dropped;
    if (!totals->samples)
        return;
    figures->min = fmin(figures->min, totals->lowest);
    figures->max = fmax(figures->max, totals->highest);
    mean_add(&tally->avg, totals->integral / totals->covered_s, 1);
    tally->covered_s += totals->covered_s;
}

static void add_row(struct curve *curve, struct tally *tally, const double *row, size_t length,
                    double weight)
{
    for (size_t bin = 0; bin < length; bin++) {
        if (!isnan(row[bin])) {
            curve->mean[bin] += weight * row[bin];
            tally->present[bin] += (float)weight;
        }
    }
}

/* In place of rows_load(), for a node whose samples are not read. */
static void load_summaries(const struct diagnosis *diagnosis, struct rows *rows,
                           const struct node *node)
{
    rows->node = NULL;
    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        const struct series *series = node_series(node, diagnosis->curves[i].name, NULL);
        rows->totals[i] =
            series ? series->summary : (struct series_totals){.lowest = NAN, .highest = NAN};
    }
}

static double node_average(const struct study *study, const struct rows *rows,
                           enum metric_id metric)
{
    ptrdiff_t curve = diagnosis_curve(study->diagnosis, metric);

    return curve < 0 ? NAN : rows->totals[curve].integral / rows->totals[curve].covered_s;
}

static void study_node(struct study *study, const struct rows *rows, struct node_study *result)
{
    struct diagnosis *diagnosis = study->diagnosis;
    ptrdiff_t memory = diagnosis_curve(diagnosis, METRIC_MEMORY_USED);
    double percent = node_average(study, rows, METRIC_CPU_USER) +
                     or_zero(node_average(study, rows, METRIC_CPU_SYSTEM));
    struct demand demand = result->weight > 0
                               ? activity_demand(study, rows)
                               : (struct demand){percent > 100 ? 1 : percent / 100, NAN};

    result->busy = result->node->status == NODE_RAN_NOTHING ? 0 : demand.busy;
    result->gpu = node_average(study, rows, METRIC_GPU_UTIL) / 100;
    result->load = node_average(study, rows, METRIC_LOAD);
    result->memory_peak_bytes =
        fmax(result->node->memory_peak_bytes, memory < 0 ? NAN : rows->totals[memory].highest);
    study->width = fmax(study->width, demand.width);
    diagnosis->memory_peak_bytes = fmax(diagnosis->memory_peak_bytes, result->memory_peak_bytes);
}

static int read_node(struct study *study, struct rows *rows, struct tally *tallies,
                     struct node_study *node, struct error *error)
{
    struct diagnosis *diagnosis = study->diagnosis;

    if (node->weight == 0)
        load_summaries(diagnosis, rows, node->node);
    else if (rows_load(study, rows, node->node, error) < 0)
        return -1;
    for (size_t i = 0; i < diagnosis->curve_count; i++) {
        add_totals(&diagnosis->curves[i], &diagnosis->whole.figures[i], &tallies[i],
                   &rows->totals[i]);
        if (node->weight > 0 && rows->totals[i].samples)
            add_row(&diagnosis->curves[i], &tallies[i], rows->of_curve[i], diagnosis->grid.length,
                    node->weight);
    }
    study_node(study, rows, node);
    return 0;
}

static bool is_gpu(const struct series *series)
{
    /* Without devices, the node's one series stands for its GPUs. */
    if (series->metric != METRIC_GPU_UTIL || series->device)
        return series->metric == METRIC_GPU_UTIL;
    for (size_t i = 0; i < series->node->series_count; i++)
        if (series->node->series[i]->metric == METRIC_GPU_UTIL && series->node->series[i]->device)
            return false;
    return true;
}

static int study_gpus(struct study *study, struct error *error)
{
    const struct job *job = study->job;
    struct diagnosis *diagnosis = study->diagnosis;
    struct grid one_bin = {0, diagnosis->grid.step_s * (double)diagnosis->grid.length, 1, false};
    size_t series_count = 0;

    for (size_t i = 0; i < job->node_count; i++)
        series_count += job->nodes[i]->series_count;
    if (!(study->gpus = arena_alloc(&study->scratch, series_count, sizeof(*study->gpus))))
        return error_no_memory(error);
    for (size_t i = 0; i < job->node_count; i++) {
        for (size_t j = 0; j < job->nodes[i]->series_count; j++) {
            const struct series *series = job->nodes[i]->series[j];
            double percent = NAN;
            if (is_gpu(series) && grid_resample(&one_bin, series, &percent, NULL, error) < 0)
                return -1;
            if (isnan(percent))
                continue;
            study->gpus[study->gpu_count++] = (struct gpu_study){series, percent / 100};
            diagnosis->gpus += series->device ? 1 : fmax(series->node->gpus, 1);
        }
    }
    return 0;
}

/* A node is unused when it shows no more than an idle system does, while another one works. */
static void find_unused_nodes(struct study *study)
{
    static const double idle_system = 0.03;
    double busiest = 0;

    for (size_t i = 0; i < study->job->node_count; i++) {
        const struct node_study *node = &study->nodes[i];
        double level = fmax(node->busy, node->gpu);
        if (level >= activity_idle_level(node->node))
            busiest = fmax(busiest, level);
    }
    for (size_t i = 0; i < study->job->node_count; i++) {
        struct node_study *node = &study->nodes[i];
        node->unused =
            node->node->status == NODE_RAN_NOTHING ||
            (fmax(node->busy, node->gpu) < fmin(idle_system, busiest / 10) && !(node->load >= 0.8));
    }
    /* A rank that sleeps is still one that the others may wait for. */
    for (size_t i = 0; i < study->job->mpi.process_count; i++) {
        const struct mpi_process *process = &study->job->mpi.processes[i];
        if (process->node && process->rank != MPI_NONE)
            study->nodes[process->node->index].unused = false;
    }
    for (size_t i = 0; i < study->job->node_count; i++) {
        study->expected_nodes += study->nodes[i].node->status != NODE_RAN_NOTHING;
        study->used_nodes += !study->nodes[i].unused;
    }
}

/* Each rank needs its core, also one that mostly sleeps. */
static void widen_to_ranks(struct study *study)
{
    const struct mpi_launch *launch = study->diagnosis->mpi.main_launch;
    double cores = 0;

    for (size_t i = 0; i < study->job->node_count; i++)
        cores += study->nodes[i].unused ? 0 : study->nodes[i].node->cores;
    if (launch && cores > 0 && !isnan(study->width))
        study->width = fmax(study->width, fmin((double)launch->rank_count / cores, 1));
}

static void total_cpu(struct study *study)
{
    const struct job *job = study->job;
    struct diagnosis *diagnosis = study->diagnosis;
    struct mean busy_cores = {0};

    diagnosis->working_cores = job->node_count ? 0 : NAN;
    for (size_t i = 0; i < job->node_count; i++) {
        const struct node_study *node = &study->nodes[i];
        mean_add(&busy_cores, node->busy * node->node->cores, 1);
        diagnosis->working_cores += node->unused ? 0 : study->width * node->node->cores;
    }
    if (isnan(study->width))
        study->width = 1;
    diagnosis->whole.busy_cores = mean_of(busy_cores) * (double)job->node_count;
    diagnosis->cpu_s = job->program_count ? 0 : diagnosis->whole.busy_cores * job->duration_s;
    for (size_t i = 0; i < job->program_count; i++)
        diagnosis->cpu_s += job->programs[i].user_s + job->programs[i].system_s;
}

static double negligible_change(const struct study *study, const struct curve *curve, double level)
{
    /* Among metrics that mean nothing to us, nobody can say how small a change may matter. */
    if (curve->metric == METRIC_FOREIGN)
        return study->diagnosis->curves[0].metric == METRIC_FOREIGN ? 0 : NEGLIGIBLE_SHARE * level;

    const struct metric *metric = &metric_catalogue[curve->metric];
    bool of_cores = metric->scale == SCALE_CORE_PERCENT || curve->metric == METRIC_CPU_IOWAIT;
    return fmax(metric->negligible * (of_cores ? study->width : 1), NEGLIGIBLE_SHARE * level);
}

static void finish_curve(struct study *study, size_t index, const struct tally *tally)
{
    struct diagnosis *diagnosis = study->diagnosis;
    struct curve *curve = &diagnosis->curves[index];
    struct figures *figures = &diagnosis->whole.figures[index];
    double expected_s = diagnosis->whole.end_s * (double)study->expected_nodes;

    for (size_t bin = 0; bin < diagnosis->grid.length; bin++)
        curve->mean[bin] = tally->present[bin] > 0 ? curve->mean[bin] / tally->present[bin] : NAN;
    figures->avg = mean_of(tally->avg);
    figures->coverage = tally->covered_s > 0 ? fmin(tally->covered_s / expected_s, 1) : 0;
    curve->negligible = negligible_change(study, curve, fabs(or_zero(figures->avg)));
}

static struct tally *allocate(struct study *study)
{
    struct diagnosis *diagnosis = study->diagnosis;
    size_t count = diagnosis->curve_count, length = diagnosis->grid.length;
    struct tally *tallies = arena_alloc(&study->scratch, count, sizeof(*tallies));
    struct figures *figures = arena_alloc(&diagnosis->arena, count, sizeof(*figures));

    diagnosis->whole.figures = figures;
    for (size_t i = 0; tallies && figures && i < count; i++) {
        figures[i].min = figures[i].max = NAN;
        tallies[i].present = arena_alloc(&study->scratch, length, sizeof(float));
        diagnosis->curves[i].mean = arena_alloc(&diagnosis->arena, length, sizeof(double));
    }
    return study->scratch.failed || diagnosis->arena.failed ? NULL : tallies;
}

int curves_measure(struct study *study, struct rows *rows, struct error *error)
{
    struct diagnosis *diagnosis = study->diagnosis;
    struct tally *tallies = allocate(study);

    if (!tallies || selection_choose(study) < 0)
        return error_no_memory(error);
    diagnosis->whole.end_s = or_zero(study->job->duration_s);
    diagnosis->whole.end_bin = diagnosis->grid.length;
    diagnosis->memory_peak_bytes = study->width = NAN;
    for (size_t i = 0; i < study->job->node_count; i++)
        if (read_node(study, rows, tallies, &study->nodes[i], error) < 0)
            return -1;
    find_unused_nodes(study);
    widen_to_ranks(study);
    total_cpu(study);
    for (size_t i = 0; i < diagnosis->curve_count; i++)
        finish_curve(study, i, &tallies[i]);
    return study_gpus(study, error);
}
