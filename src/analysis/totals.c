#include "analysis/totals.h"

#include <math.h>

#include "analysis/study.h"
#include "model/cluster.h"

/* The load average takes minutes to follow a job's start. */
static const double LOAD_SETTLES_S = 600;

static void share_evenly(const struct job *job, struct totals *totals)
{
    const struct account *account = totals->account;
    /* To take all for one node changes no share of the allocation. */
    double nodes = isnan(account->nodes) ? 1 : account->nodes;

    node_forget_figures(&totals->node);
    totals->node.cores = account_cores(account) / nodes;
    totals->node.threads_per_core = account->threads_per_core;
    totals->node.gpus = account->gpus / nodes;
    totals->node.memory_limit_bytes = account->memory_limit_bytes / account->nodes;
    if (job->home)
        hardware_describe_node(&job->home->node, &totals->node);
}

static double busy_threads(const struct account *account, double duration_s)
{
    double cores = account_cores(account), user = account_average(account, METRIC_CPU_USER);

    if (!isnan(account->cpu_s))
        return duration_s > 0 ? account->cpu_s / duration_s : NAN;
    if (!isnan(user))
        return cores * (user + or_zero(account_average(account, METRIC_CPU_SYSTEM))) / 100;
    /* The load is the whole node's, whoever shares it. */
    return duration_s >= LOAD_SETTLES_S && account->shares_nodes == 0
               ? account_average(account, METRIC_LOAD) * account->nodes
               : NAN;
}

static void measure_cores(struct study *study, struct totals *totals)
{
    const struct account *account = totals->account;
    struct diagnosis *diagnosis = study->diagnosis;
    double cores = account_cores(account), duration_s = study->job->duration_s;
    double busy = busy_threads(account, duration_s);
    double used_share = account->nodes_used / account->nodes;

    /* More CPU time than the steps' nodes can give was spent on others. */
    totals->used_share =
        used_share < 1 && !(busy > 1.05 * used_share * account->cpus) ? used_share : 1;
    /* One busy thread makes a full core. */
    busy = isnan(busy + cores) ? NAN : fmin(busy, cores * totals->used_share);
    double share = busy / (cores * totals->used_share);
    totals->busy_cores = share * totals->node.cores;
    totals->may_be_threads = isnan(account->threads_per_core) && fmod(totals->node.cores, 2) == 0 &&
                             share >= 0.45 && share <= 0.505;
    diagnosis->whole.busy_cores = busy;
    diagnosis->cpu_s = isnan(account->cpu_s) ? busy * duration_s : account->cpu_s;
}

bool totals_look_serial(const struct totals *totals)
{
    return totals->node.cores >= 2 && totals->busy_cores >= 0.85 && totals->busy_cores <= 1.05 &&
           !totals->may_be_threads;
}

static double average_of(const struct study *study, const struct totals *totals,
                         enum metric_id metric)
{
    const struct account *account = totals->account;
    double value = account_average(account, metric);

    if ((metric == METRIC_CPU_USER || metric == METRIC_CPU_SYSTEM) && !isnan(account->cpu_s)) {
        double kernel = account->system_s / (account->user_s + account->system_s);
        value = 100 * account->cpu_s / study->job->duration_s / account_cores(account) *
                (metric == METRIC_CPU_SYSTEM ? kernel : 1 - or_zero(kernel));
    }
    if (study->job->home && hardware_rules_out(&study->job->home->node, metric, value))
        return NAN;
    return isfinite(value) && value <= metric_highest(metric, &totals->node) ? value : NAN;
}

static int add_averages(struct study *study, const struct totals *totals)
{
    struct diagnosis *diagnosis = study->diagnosis;
    double values[METRIC_COUNT];
    size_t count = 0;

    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        bool may_be_known = id <= METRIC_CPU_SYSTEM || !isnan(totals->account->averages[id]);
        values[id] = may_be_known ? average_of(study, totals, id) : NAN;
        count += isnan(values[id]) ? 0 : 1;
    }
    diagnosis->curves = arena_alloc(&diagnosis->arena, count, sizeof(*diagnosis->curves));
    diagnosis->whole.figures = arena_alloc(&diagnosis->arena, count, sizeof(struct figures));
    if (!diagnosis->curves || !diagnosis->whole.figures)
        return -1;
    for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
        if (isnan(values[id]))
            continue;
        const struct metric *metric = &metric_catalogue[id];
        diagnosis->whole.figures[diagnosis->curve_count] = (struct figures){
            NAN, NAN, values[id], 1, .band = metric_band(id, values[id], &totals->node)};
        diagnosis->curves[diagnosis->curve_count++] = (struct curve){
            metric->name, metric->unit, id, SERIES_JOB, .negligible = metric->negligible};
    }
    return 0;
}

int totals_measure(struct study *study, struct totals *totals)
{
    struct diagnosis *diagnosis = study->diagnosis;
    const struct account *account = study->job->accounts;

    *totals = (struct totals){.account = account};
    study->totals = totals;
    study->measured_share = 1;
    diagnosis->whole = (struct stage){.end_s = study->job->duration_s,
                                      .period = {.length_s = NAN},
                                      .shares = {NAN, NAN, NAN, NAN},
                                      .queued_share = NAN};
    share_evenly(study->job, totals);
    measure_cores(study, totals);
    diagnosis->working_cores = NAN;
    diagnosis->memory_peak_bytes = account->memory_peak_bytes;
    diagnosis->gpus = or_zero(account->gpus);
    return add_averages(study, totals);
}
