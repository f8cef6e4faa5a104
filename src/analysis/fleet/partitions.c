#include "analysis/fleet/partitions.h"

#include <math.h>
#include <string.h>

#include "base/units.h"

enum {
    /* As many as a plot can tell apart. */
    MOST_FLOP_SAMPLES = 300
};

static void weigh(struct weighted_mean *mean, double value, double weight)
{
    if (isfinite(value) && weight > 0) {
        mean->sum += value * weight;
        mean->weight += weight;
        mean->jobs++;
    }
}

static bool are_enough(const struct partition_study *study, size_t jobs)
{
    return jobs >= FLEET_FEWEST_JOBS || (jobs && 2 * jobs >= study->spending.jobs);
}

double partition_mean(const struct partition_study *study, struct weighted_mean mean)
{
    return are_enough(study, mean.jobs) ? mean.sum / mean.weight : NAN;
}

double partition_median(const struct partition_study *study, const struct spread *spread)
{
    return are_enough(study, spread->count) ? spread_quantile(spread, 0.5) : NAN;
}

static void count(struct named **table, const char *name, size_t length, struct arena *arena)
{
    struct job_count *item = named_find(table, name, length, sizeof(*item), arena);

    if (item)
        item->jobs++;
}

static void add_uses(struct partition_study *study, const struct footprint *job,
                     struct arena *arena)
{
    const struct use *gpu = footprint_use(job, METRIC_GPU_UTIL);
    const struct use *load = footprint_use(job, METRIC_LOAD);
    const struct use *flops = footprint_use(job, METRIC_FLOPS);
    double node_cores = job->cores / job->nodes;

    weigh(&study->cpu_percent, job->cpu_percent, job->core_s);
    if (gpu)
        weigh(&study->gpu_percent, gpu->mean, job->gpus * job->duration_s);
    if (load)
        weigh(&study->load_per_core, load->mean / node_cores, job->core_s);
    if (!flops || !(node_cores > 0))
        return;
    spread_add(&study->flops, flops->mean / node_cores);
    spread_add(&study->shares_of_peak, flops->mean / flops->limit);
    study->peak_flops = fmax(study->peak_flops, flops->limit / node_cores);
    study->flop_samples.most = MOST_FLOP_SAMPLES;
    ranking_offer(&study->flop_samples, job, job->core_s, flops->mean / node_cores, arena);
}

void partitions_add(struct named **table, const struct footprint *job, struct arena *arena)
{
    struct partition_study *study =
        named_find_in_cluster(table, job->cluster, job->partition, sizeof(*study), arena);

    if (!study)
        return;
    spending_add(&study->spending, job);
    study->fits[job->fit]++;
    study->fit_core_s[job->fit] += job->core_s > 0 ? job->core_s : 0;
    spread_add(&study->waits_s, job->wait_s);
    spread_add(&study->memory_peaks_bytes, job->memory_peak_bytes);
    add_uses(study, job, arena);
    for (const char *id = job->findings; *(id += strspn(id, " ")); id += strcspn(id, " "))
        count(&study->finding_table, id, strcspn(id, " "), arena);
    if (*job->better_partition)
        count(&study->better_table, job->better_partition, strlen(job->better_partition), arena);
}

static const char *judge(const struct partition_study *study, struct arena *arena)
{
    static const char *const faults[FIT_COUNT] = {
        [FIT_UNDERUSED] = "left much of what they were given idle",
        [FIT_OVERLOADED] = "ran more threads than they had cores",
        [FIT_MISPLACED] = "had no use for what is special about it",
    };
    size_t jobs = study->spending.jobs, judged = study->spending.judged_jobs;
    const char *others = "";
    double judged_core_s = 0;

    if (jobs < FLEET_FEWEST_JOBS)
        return arena_printf(arena, "Too few jobs for a conclusion: %zu of the %d needed.", jobs,
                            FLEET_FEWEST_JOBS);
    if (!study->has_enough_jobs)
        return arena_printf(arena,
                            "No conclusion: the use of CPUs or GPUs is known for %zu of its jobs, "
                            "and %d are needed.",
                            judged, FLEET_FEWEST_JOBS);
    for (enum fit fit = FIT_GOOD; fit < FIT_COUNT; fit++) {
        judged_core_s += study->fit_core_s[fit];
        if (fit != FIT_GOOD && study->fits[fit])
            others = arena_printf(arena, "%s; %zu %s", others, study->fits[fit], faults[fit]);
    }
    const char *which = judged < jobs ? " whose use is known" : "";
    if (study->fits[FIT_GOOD] == judged)
        return arena_printf(arena, "All %zu jobs%s fit.", judged, which);
    /* Accounts show that a job took no GPU, but not what one that took some did with them. */
    if (2 * judged < jobs)
        return arena_printf(arena,
                            "The use of %zu of its %zu jobs is not known. Of the rest, %zu fit%s.",
                            jobs - judged, jobs, study->fits[FIT_GOOD], others);
    const char *weight =
        study->fits[FIT_GOOD] && judged_core_s > 0
            ? arena_printf(arena, ", with %s of their core time",
                           units_percent(study->fit_core_s[FIT_GOOD] / judged_core_s).text)
            : "";
    return arena_printf(arena, "Of %zu jobs%s, %zu fit%s%s.", judged, which, study->fits[FIT_GOOD],
                        weight, others);
}

static double count_score(const void *item)
{
    return (double)((const struct job_count *)item)->jobs;
}

static double size_score(const void *item)
{
    return ((const struct partition_study *)item)->spending.given_s[CURRENCY_CORES];
}

struct named_list partitions_finish(struct named *table, struct arena *arena)
{
    struct named_list list = named_sort(table, size_score, arena);

    for (size_t i = 0; i < list.count; i++) {
        struct partition_study *study = list.items[i];
        study->findings = named_sort(study->finding_table, count_score, arena);
        study->better = named_sort(study->better_table, count_score, arena);
        study->has_enough_jobs = study->spending.judged_jobs >= FLEET_FEWEST_JOBS;
        study->verdict = judge(study, arena);
    }
    return list;
}
