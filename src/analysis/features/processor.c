/* Features of the cores' time, and of its spread over the nodes. */
#include <math.h>
#include <stdlib.h>

#include "analysis/features/feature.h"
#include "analysis/mpi/account.h"

enum {
    COMPUTING = PIECE_BIT(USER) | PIECE_BIT(KERNEL),
    IDLE = PIECE_BIT(STOPPED) | PIECE_BIT(SLACK),
    WAITING = IDLE | PIECE_BIT(IO) | PIECE_BIT(NETWORK),
};

static double node_busy(const struct scope *scope, const struct node_study *node)
{
    return scope_usage(scope, node, offsetof(struct usage, busy));
}

/* GPU use alone also gives shares of time, but says nothing about the cores. */
static double cpu_percent(const struct scope *scope, int piece_bits)
{
    return isnan(node_busy(scope, NULL)) ? NAN : scope_percent(scope, piece_bits);
}

static double computing(const struct scope *scope, int piece_bits)
{
    return scope_share(scope, PIECE_BIT(UNKNOWN)) > 0 ? NAN : scope_percent(scope, piece_bits);
}

static double kernel_percent(const struct scope *scope, int piece_bits)
{
    return isnan(scope_average(scope, METRIC_CPU_SYSTEM)) ? NAN : scope_percent(scope, piece_bits);
}

static double queued_percent(const struct scope *scope, int piece_bits)
{
    return isnan(scope_average(scope, METRIC_CPU_OTHER)) ? NAN : scope_percent(scope, piece_bits);
}

/* Bin by bin, so that a burst of too many threads does not make up for a sleep. */
static double ready_of_waiting(const struct scope *scope, int unused)
{
    const struct study *study = scope->study;
    const struct diagnosis *diagnosis = study->diagnosis;
    double sum = 0, bins = 0;

    (void)unused;
    if (!study_has_own_load(study) || diagnosis_curve(diagnosis, METRIC_CPU_OTHER) >= 0 ||
        !(study->job->nodes[0]->cores > 0))
        return NAN;
    const double *load = diagnosis->curves[diagnosis_curve(diagnosis, METRIC_LOAD)].mean;
    for (size_t i = 0; i < scope->stage_count; i++) {
        const struct stage *stage = scope_stage(scope, i);
        for (size_t bin = stage->first_bin; bin < stage->end_bin; bin++) {
            if (isnan(load[bin]))
                continue;
            sum += fmin(load[bin] / study->job->nodes[0]->cores, study->width);
            bins++;
        }
    }
    double share =
        (sum / bins - node_busy(scope, NULL)) / study->width / scope_share(scope, WAITING);
    return isfinite(share) ? 100 * fmin(fmax(share, 0), 1) : NAN;
}

static double stopped_of_waiting(const struct scope *scope, int unused)
{
    (void)unused;
    return 100 * scope_share(scope, PIECE_BIT(STOPPED)) / fmax(scope_share(scope, WAITING), 1e-9);
}

enum cores {
    BUSY,
    WORKING,
    UNUSED_SHARE,
    GRANTED_UNUSED_SHARE
};

/* On each used node. */
static double cores(const struct scope *scope, int what)
{
    const struct study *study = scope->study;
    double each = job_cores(study->job) / (double)study->job->node_count;

    if (isnan(node_busy(scope, NULL) * each))
        return NAN;
    if (what == GRANTED_UNUSED_SHARE && !study->job->scheduler)
        return 0;
    if (what == BUSY)
        return node_busy(scope, NULL) * each;
    return what == WORKING ? study->width * each : 100 * (1 - study->width);
}

/* Threads that queue for a core count, since other work may be holding them back. */
static double working_cores_load(const struct scope *scope, int unused)
{
    (void)unused;
    return 100 * fmax(cores(scope, BUSY), scope_average(scope, METRIC_LOAD)) /
           cores(scope, WORKING);
}

static double per_kernel_second(const struct scope *scope, int metric)
{
    const struct job *job = scope->study->job;
    double kernel_cores =
        scope_average(scope, METRIC_CPU_SYSTEM) / 100 * job_cores(job) / (double)job->node_count;

    return scope_average(scope, metric) / kernel_cores;
}

static double flops_per_core(const struct scope *scope, int unused)
{
    (void)unused;
    return scope_average(scope, METRIC_FLOPS) / cores(scope, BUSY);
}

/* Against the peak of the cores that are busy, and not of the whole node. */
static double flops_of_busy_peak(const struct scope *scope, int metric)
{
    const struct job *job = scope->study->job;

    return job->node_count ? 100 * scope_average(scope, metric) / job->nodes[0]->peak_flops /
                                 node_busy(scope, NULL)
                           : NAN;
}

/* Against the best of the stages that came before. */
static double flops_of_earlier(const struct scope *scope, int metric)
{
    double best = 0;

    for (size_t stage = 0; scope->stage_count && stage < scope->stages[0]; stage++) {
        struct scope earlier = scope_of(scope->study, &stage, 1);
        best = fmax(best, scope_average(&earlier, metric));
    }
    return best >= 10 * metric_catalogue[metric].negligible
               ? 100 * scope_average(scope, metric) / best
               : 100;
}

static double stalled_time(const struct scope *scope, int metric)
{
    return flops_of_earlier(scope, metric) < 2 ? scope_seconds(scope, COMPUTING) : 0;
}

static double crowding(const struct scope *scope, int unused)
{
    (void)unused;
    return scope_usage(scope, NULL, offsetof(struct usage, crowding));
}

static void find_crowded_nodes(const struct scope *scope, int unused, bool *picked)
{
    const struct study *study = scope->study;
    double most = crowding(scope, unused);

    for (size_t i = 0; study->job->node_count > 1 && i < study->job->node_count; i++)
        picked[i] = scope_usage(scope, &study->nodes[i], offsetof(struct usage, crowding)) >=
                    (1 + most) / 2;
}

/* Refilling the caches after a switch takes some tens of microseconds, which pass for user time. */
static double switching_time(const struct scope *scope, int unused)
{
    static const double switch_s = 20e-6;
    double share = scope_average(scope, METRIC_CONTEXT_SWITCHES) * switch_s / cores(scope, WORKING);

    (void)unused;
    return share >= 0.01 ? scope->duration_s * fmin(share, scope_share(scope, PIECE_BIT(USER)) / 4)
                         : 0;
}

static double crowding_time(const struct scope *scope, int unused)
{
    const struct mpi_account *account = mpi_account(scope);

    return fmax(switching_time(scope, unused), account ? account->crowded_s : 0);
}

/* Other work can only be why the job's threads wait if it takes as much CPU as they lack. */
static double queued_for_others(const struct scope *scope, int unused)
{
    double lacking = scope_share(scope, PIECE_BIT(QUEUED)) * scope->study->width;
    double taken = scope_average(scope, METRIC_CPU_OTHER) / 100;

    (void)unused;
    return isnan(taken) ? NAN : taken >= lacking ? 100 : 100 * taken / lacking;
}

static double unused_nodes(const struct scope *scope, int as_percent)
{
    const struct study *study = scope->study;
    double count = (double)(study->job->node_count - study->used_nodes);
    bool measured = false;

    for (size_t i = 0; i < study->job->node_count; i++)
        measured |= !isnan(fmax(study->nodes[i].busy, study->nodes[i].gpu));
    return !measured ? NAN : as_percent ? 100 * count / (double)study->job->node_count : count;
}

static double used_nodes(const struct scope *scope, int unused)
{
    (void)unused;
    return (double)scope->study->used_nodes;
}

enum spread {
    LEAST,
    TYPICAL,
    MOST,
    GAP,
    LEAD
};

/* Of the used nodes' CPU use. With an even split, the busier half counts as typical. */
static double spread(const struct scope *scope, int what)
{
    struct study *study = scope->study;
    double *levels = malloc((study->job->node_count + 1) * sizeof(*levels)), result = NAN;
    size_t count = 0;

    study->scratch.failed |= !levels;
    for (size_t i = 0; levels && i < study->job->node_count; i++)
        if (!study->nodes[i].unused && !isnan(levels[count] = node_busy(scope, &study->nodes[i])))
            count++;
    if (count) {
        qsort(levels, count, sizeof(*levels), compare_doubles);
        double most = levels[count - 1];
        result = what == LEAD  ? (most - levels[count / 2]) / fmax(most - levels[0], 1e-9)
                 : what == GAP ? (most - levels[0]) / fmax(most, study->width / 2)
                               : levels[what == LEAST     ? 0
                                        : what == TYPICAL ? count / 2
                                                          : count - 1];
    }
    free(levels);
    return 100 * result;
}

/* The time by which the average node's work falls short of the busiest one's. */
static double imbalance_time(const struct scope *scope, int unused)
{
    double shortfall = (spread(scope, MOST) / 100 - node_busy(scope, NULL)) / scope->study->width;

    (void)unused;
    return fmin(scope->duration_s * shortfall, scope_seconds(scope, WAITING));
}

static void find_odd_nodes(const struct scope *scope, int unused, bool *picked)
{
    double typical = spread(scope, TYPICAL), range = spread(scope, MOST) - spread(scope, LEAST);

    (void)unused;
    for (size_t i = 0; i < scope->study->job->node_count; i++) {
        const struct node_study *node = &scope->study->nodes[i];
        picked[i] = !node->unused && fabs(100 * node_busy(scope, node) - typical) >= range / 2;
    }
}

static void find_unused_nodes(const struct scope *scope, int wanted, bool *picked)
{
    for (size_t i = 0; i < scope->study->job->node_count; i++)
        picked[i] = wanted == (scope->study->totals
                                   ? scope->study->job->nodes[i]->status == NODE_RAN_NOTHING
                                   : scope->study->nodes[i].unused);
}

#define NO_CORES .or_lacks = "the number of cores is not known"

const struct feature processor_features[] = {
    {"computing", "%", "The share of the working cores' time spent computing, on a core or a GPU.",
     .number = computing, .argument = COMPUTING},
    {"waiting", "%", "The share in which they are idle, or wait for files or the network.",
     .number = cpu_percent, .argument = WAITING},
    {"waiting_time", "s", "That share, as time.", .number = scope_seconds, .argument = WAITING},
    {"stopped", "%", "The share in which nothing at all runs on a node.", .number = cpu_percent,
     .argument = PIECE_BIT(STOPPED)},
    {"stopped_time", "s", "That share, as time.", .number = scope_seconds,
     .argument = PIECE_BIT(STOPPED)},
    {"stopped_of_waiting", "%", "That share, against all waiting.", .number = stopped_of_waiting},
    {"ready_of_waiting", "%",
     "From the agent alone: how much of all waiting is that of threads which lack a core.",
     .number = ready_of_waiting, .needs = METRIC_LOAD, NO_CORES},
    {"kernel", "%", "The share spent in the kernel, file operations aside.",
     .number = kernel_percent, .argument = PIECE_BIT(KERNEL), .needs = METRIC_CPU_SYSTEM},
    {"kernel_time", "s", "That share, as time.", .number = scope_seconds,
     .argument = PIECE_BIT(KERNEL)},
    {"faults_per_kernel_second", "", "Page faults for each second of system time.",
     .number = per_kernel_second, .argument = METRIC_PAGE_FAULTS, .needs = METRIC_PAGE_FAULTS,
     NO_CORES},
    {"switches_per_kernel_second", "", "Context switches for each second of system time.",
     .number = per_kernel_second, .argument = METRIC_CONTEXT_SWITCHES,
     .needs = METRIC_CONTEXT_SWITCHES, NO_CORES},
    {"queued", "%", "The share in which a thread is ready but has no core.",
     .number = queued_percent, .argument = PIECE_BIT(QUEUED), .needs = METRIC_CPU_OTHER},
    {"queued_time", "s", "That share, as time.", .number = scope_seconds,
     .argument = PIECE_BIT(QUEUED)},
    {"queued_for_others", "%", "How much of it other work on the same cores can explain.",
     .number = queued_for_others, .needs = METRIC_CPU_OTHER},
    {"busy_cores", "", "The mean number of busy cores on each used node.", .number = cores,
     .argument = BUSY, NO_CORES},
    {"working_cores", "",
     "The cores that the job works with on each: those that it wants at least 5% of the time.",
     .number = cores, .argument = WORKING, NO_CORES},
    {"working_cores_load", "%", "How much of the time it wants those cores.",
     .number = working_cores_load, NO_CORES},
    {"unused_cores", "%", "The share of a used node's cores beyond those.", .number = cores,
     .argument = UNUSED_SHARE, NO_CORES},
    {"unused_granted_cores", "%",
     "The same under a scheduler, and 0 elsewhere: nobody pays for them there.", .number = cores,
     .argument = GRANTED_UNUSED_SHARE, NO_CORES},
    {"crowding", "", "Runnable threads for each hardware thread, on the most crowded node.",
     .number = crowding, .needs = METRIC_LOAD, NO_CORES},
    {"switching_time", "s", "An estimate of the time that context switches cost.",
     .number = switching_time},
    {"crowding_time", "s", "That, or the time inside MPI that only a lack of cores explains.",
     .number = crowding_time},
    {"running", "%", "The share of the time spent computing or inside MPI.", .number = computing,
     .argument = COMPUTING | PIECE_BIT(MPI)},
    {"flops_per_core", "flop/s", "The flop rate of each busy core.", .number = flops_per_core,
     .needs = METRIC_FLOPS, NO_CORES},
    {"flops_of_busy_peak", "%", "That rate, against a core's peak.", .number = flops_of_busy_peak,
     .argument = METRIC_FLOPS, .needs = METRIC_FLOPS, .or_lacks = "the peak is not known"},
    {"flops_of_earlier", "%", "The flop rate, against the best of the earlier stages.",
     .number = flops_of_earlier, .argument = METRIC_FLOPS, .needs = METRIC_FLOPS},
    {"stalled_time", "s", "The time spent computing, if that is under 2%.", .number = stalled_time,
     .argument = METRIC_FLOPS},
    {"crowded_node_names", "", "Of several nodes, those with most runnable threads.", FEATURE_NODES,
     .pick_nodes = find_crowded_nodes},
    {"used_nodes", "", "Nodes that do any work.", .number = used_nodes},
    {"unused_nodes", "", "Nodes that do none, while others do.", .number = unused_nodes},
    {"unused_nodes_share", "%", "Their share of the nodes.", .number = unused_nodes,
     .argument = true},
    {"unused_node_names", "", "Their names.", FEATURE_NODES, .pick_nodes = find_unused_nodes,
     .argument = true},
    {"least_node_cpu", "%", "The CPU use of the least busy of the used nodes.", .number = spread,
     .argument = LEAST},
    {"typical_node_cpu", "%", "That of the median one.", .number = spread, .argument = TYPICAL},
    {"most_node_cpu", "%", "That of the busiest one.", .number = spread, .argument = MOST},
    {"node_gap", "%", "How far the least busy falls short of the busiest.", .number = spread,
     .argument = GAP},
    {"busiest_node_lead", "%", "How much of that gap lies above the median node.", .number = spread,
     .argument = LEAD},
    {"imbalance_time", "s", "The idle time that comes from the nodes' differences.",
     .number = imbalance_time},
    {"odd_node_names", "", "The nodes whose CPU use is far from the median.", FEATURE_NODES,
     .pick_nodes = find_odd_nodes},
    {0},
};
