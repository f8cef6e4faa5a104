#include "analysis/verdict.h"

#include <math.h>
#include <string.h>

#include "base/buffer.h"
#include "base/hostlist.h"
#include "base/units.h"
#include "model/cluster.h"

enum firmness verdict_firmness(const struct study *study)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    double duration_s = study->job->duration_s;

    if (isnan(duration_s) && diagnosis->io.has_areas)
        return FIRMNESS_FULL;
    if (!(duration_s >= 2) || (diagnosis->stage_count && diagnosis->grid.length < 2))
        return FIRMNESS_NONE;
    /* Below about ten seconds, starting and ending are much of any job. */
    if (duration_s < 9.5 || (diagnosis->stage_count && diagnosis->grid.length < 5))
        return FIRMNESS_TENTATIVE;
    return FIRMNESS_FULL;
}

static void add_blame(struct buffer *out, const struct finding *finding)
{
    const struct finding *cause = finding_root_cause(finding);

    if (cause->blame || finding->blame)
        buffer_add(out, cause->blame ? cause->blame : finding->blame);
    else
        buffer_printf(out, "\"%s\"", cause->title);
}

static bool costs_time(const struct finding *finding)
{
    /* A rule has a verdict of its own where it cannot say that the time would be won back. */
    return finding->lost_s > 0 && !finding->wastes_allocation &&
           !finding_root_cause(finding)->verdict;
}

/* "lost 49 of its 120 minutes to this and that" */
static void add_loss(struct buffer *out, const struct diagnosis *diagnosis)
{
    const struct finding *first = &diagnosis->findings[0], *second = first + 1;
    bool both =
        diagnosis->finding_count > 1 && second->severity > SEVERITY_NOTE && costs_time(second);
    double lost_s =
        finding_root_cause(first)->lost_s + (both ? finding_root_cause(second)->lost_s : 0);
    struct time_unit unit = units_time_unit(diagnosis->job->duration_s);

    struct time_unit lost_unit = units_time_unit(lost_s);
    if (lost_s >= 0.95 * diagnosis->job->duration_s)
        buffer_add(out,
                   lost_s >= 0.999 * diagnosis->job->duration_s ? "lost all" : "lost nearly all");
    else if (lost_s < unit.length_s)
        buffer_printf(out, "lost %s %s", units_number(lost_s / lost_unit.length_s).text,
                      lost_unit.plural);
    else
        buffer_printf(out, "lost %s", units_number(lost_s / unit.length_s).text);
    buffer_printf(out, " of its %s %s to ",
                  units_number(diagnosis->job->duration_s / unit.length_s).text, unit.plural);
    add_blame(out, first);
    if (both) {
        buffer_add(out, " and ");
        add_blame(out, second);
    }
}

static void add_main_activity(struct buffer *out, const struct diagnosis *diagnosis)
{
    static const char *const phrases[ACTIVITY_COUNT] = {[ACTIVITY_COMPUTE] = "computed",
                                                        [ACTIVITY_IO] = "read or wrote",
                                                        [ACTIVITY_MPI] = "communicated",
                                                        [ACTIVITY_IDLE] = "was idle"};
    const double *shares = diagnosis->whole.shares;
    ptrdiff_t gpu = diagnosis_curve(diagnosis, METRIC_GPU_UTIL);
    enum activity largest = 0;

    if (gpu >= 0 && diagnosis->whole.figures[gpu].avg >= 1) {
        buffer_printf(out, "kept its GPUs busy for %s of its %s",
                      units_value(diagnosis->whole.figures[gpu].avg, "%").text,
                      units_duration(diagnosis->job->duration_s).text);
        return;
    }
    for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
        largest = shares[activity] > shares[largest] ? activity : largest;
    bool queued = largest == ACTIVITY_IDLE && diagnosis->whole.queued_share > shares[largest] / 2;
    buffer_printf(out, "%s for %s of its %s", queued ? "waited for a core" : phrases[largest],
                  units_percent(queued ? diagnosis->whole.queued_share : shares[largest]).text,
                  units_duration(diagnosis->job->duration_s).text);
}

static void add_clean_accounts(struct buffer *out, const struct study *study)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    const struct job *job = study->job;
    double busy_share = diagnosis->whole.busy_cores / job_cores(job);
    ptrdiff_t gpu = diagnosis_curve(diagnosis, METRIC_GPU_UTIL);

    if (job->accounts->never_ran == 1)
        buffer_add(out, job->state == JOB_UNKNOWN ? "has not started" : "never ran");
    else if (isnan(job->duration_s))
        buffer_add(out, "cannot be judged, because its accounts do not say how long it ran");
    else if (verdict_firmness(study) != FIRMNESS_FULL)
        buffer_add(out, "is too short to judge: a verdict needs about 10 s");
    else if (gpu >= 0)
        buffer_printf(out, "kept its GPUs busy for %s of its %s",
                      units_value(diagnosis->whole.figures[gpu].avg, "%").text,
                      units_duration(job->duration_s).text);
    else if (isnan(busy_share))
        buffer_add(out, "shows no fault in its accounts, but they do not have its CPU use");
    else
        buffer_printf(out, "kept %s of its CPUs busy for %s%s", units_percent(busy_share).text,
                      units_duration(job->duration_s).text,
                      busy_share >= 0.8 ? ", and its accounts show no waste" : "");
}

/* What follows "This job ". */
static void add_judgement(struct buffer *out, const struct study *study)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    const struct finding *top = diagnosis->finding_count ? diagnosis->findings : NULL;
    bool measured = !isnan(diagnosis->whole.shares[0]);
    enum firmness firmness = verdict_firmness(study);

    if (top && top->severity > SEVERITY_NOTE) {
        if (costs_time(top))
            add_loss(out, diagnosis);
        else if (top->verdict || finding_root_cause(top)->verdict)
            buffer_add(out, top->verdict ? top->verdict : finding_root_cause(top)->verdict);
        else
            buffer_printf(out, "needs a look: %s", top->title);
    } else if (study->totals) {
        add_clean_accounts(out, study);
    } else if (!measured && firmness != FIRMNESS_NONE &&
               !isnan(diagnosis->whole.shares[ACTIVITY_IO]) && diagnosis->io.has_files) {
        buffer_printf(out, "spent %s of its %s on file I/O%s",
                      units_percent(diagnosis->whole.shares[ACTIVITY_IO]).text,
                      units_duration(study->job->duration_s).text,
                      firmness == FIRMNESS_TENTATIVE ? ", but is too short for a firm verdict"
                                                     : "; the rest was not measured");
    } else if (!measured && diagnosis->io.has_areas) {
        buffer_add(out, "shows no fault in its use of the storage areas");
    } else if (!diagnosis->stage_count && study->job->duration_s >= 2) {
        buffer_add(out, "cannot be judged, because it has no usable samples");
    } else if (firmness == FIRMNESS_NONE) {
        buffer_printf(out, "is too short to judge: %s",
                      study->job->duration_s >= 2 ? "it has one sample"
                                                  : "a verdict needs about 10 s");
    } else if (!measured) {
        buffer_add(out, "shows no fault in what was measured, but its CPU use is unknown");
    } else {
        add_main_activity(out, diagnosis);
        if (firmness == FIRMNESS_TENTATIVE)
            buffer_add(out, study->job->duration_s < 9.5
                                ? ", but is too short for a firm verdict"
                                : ", in too few samples for a firm verdict");
        else if (diagnosis->gpus == 0 && diagnosis->working_cores <= 0.8 * job_cores(study->job))
            buffer_printf(out, ", but on only %s of its %s cores",
                          units_number(diagnosis->working_cores).text,
                          units_number(job_cores(study->job)).text);
        else if (!top || diagnosis->whole.shares[ACTIVITY_COMPUTE] >= 0.75)
            buffer_add(out, top && top->lost_s > 0 ? ", with no serious waste"
                                                   : ", with no sign of waste");
    }
}

static bool leads_with_limit(const struct diagnosis *diagnosis)
{
    return diagnosis->finding_count && strcmp(diagnosis->findings[0].id, "hit-limit") == 0;
}

static const char *make_verdict(const struct study *study)
{
    const struct job *job = study->job;
    const struct diagnosis *diagnosis = study->diagnosis;
    struct buffer text = {0};

    if (job->state == JOB_RUNNING)
        buffer_add(&text, "So far, this job ");
    else if (job->state == JOB_INTERRUPTED)
        buffer_add(&text, "Until its recording broke off, this job ");
    else if (job->state == JOB_FAILED)
        buffer_add(&text, "This job failed; it ");
    else if (job->state == JOB_CANCELLED)
        buffer_add(&text, "This job was cancelled; it ");
    else if (job->state == JOB_KILLED)
        buffer_add(&text, "This job was stopped early; it ");
    else if (job->state == JOB_TIMEOUT && !leads_with_limit(diagnosis))
        buffer_add(&text, "This job ran out of time; it ");
    else if (job->state == JOB_OUT_OF_MEMORY && !leads_with_limit(diagnosis))
        buffer_add(&text, "This job ran out of memory; it ");
    else if (study->measured_share < 0.8)
        buffer_printf(&text, "Going by the %s of it that was measured, this job ",
                      units_percent(study->measured_share).text);
    else
        buffer_add(&text, "This job ");
    add_judgement(&text, study);
    study->diagnosis->arena.failed |= text.failed;
    const char *verdict = arena_printf(&study->diagnosis->arena, "%s.", buffer_text(&text));
    buffer_release(&text);
    return verdict;
}

static bool uses_llio(const struct diagnosis *diagnosis)
{
    for (size_t i = 0; i < diagnosis->io.areas.count; i++) {
        const struct io_entry *area = &diagnosis->io.areas.items[i];
        if (area->own || (area->type && strstr(area->type, "llio")))
            return true;
    }
    return false;
}

/* No process fits into so little. */
static bool has_unitless_memory(const struct diagnosis *diagnosis)
{
    return diagnosis->memory_peak_bytes > 0 && diagnosis->memory_peak_bytes < 4096;
}

static void warn_of_nodes(struct diagnosis *diagnosis, enum node_status status, const char *what)
{
    const struct job *job = diagnosis->job;
    const char **names = arena_alloc(&diagnosis->arena, job->node_count, sizeof(*names));
    struct buffer list = {0};
    size_t count = 0;

    for (size_t i = 0; names && i < job->node_count; i++)
        if (job->nodes[i]->status == status)
            names[count++] = job->nodes[i]->name;
    hostlist_format(&list, names, count);
    if (count)
        diagnosis->warnings.items[diagnosis->warnings.count++] =
            arena_printf(&diagnosis->arena, "%s: %s.", what, buffer_text(&list));
    buffer_release(&list);
}

static void collect_warnings(struct study *study)
{
    enum {
        MOST_OWN = 7
    };
    struct diagnosis *diagnosis = study->diagnosis;
    const struct job *job = diagnosis->job;
    struct text_list *list = &diagnosis->warnings;

    list->items =
        arena_alloc(&diagnosis->arena, job->warning_count + diagnosis->curve_count + MOST_OWN,
                    sizeof(*list->items));
    if (!list->items)
        return;
    if (uses_llio(diagnosis))
        list->items[list->count++] = "With LLIO's asynchronous close, close() can return before "
                                     "the data is written out, which hides I/O time.";
    if (!study->totals)
        warn_of_nodes(diagnosis, NODE_UNMEASURED, "Could not be measured, and may have worked");
    else if (!job_finished(job) && job->state != JOB_FAILED && !isnan(job->accounts->cpu_s))
        list->items[list->count++] = "Slurm can miss the CPU time of processes that it kills.";
    if (job->complete || job->state == JOB_NODE_FAIL)
        warn_of_nodes(diagnosis, NODE_CUT_SHORT, "Measured for only part of the job");
    if (study->read_nodes < study->expected_nodes && diagnosis->stage_count)
        list->items[list->count++] =
            arena_printf(&diagnosis->arena,
                         "Stages rest on %zu of the nodes, the most unusual among them; whole-job "
                         "figures rest on all.",
                         study->read_nodes);
    if (study->io.peer_wait_s > 0)
        list->items[list->count++] = arena_printf(
            &diagnosis->arena,
            "Opens that took %s in all seem to wait for named pipes, and were not counted as lost.",
            units_duration(study->io.peer_wait_s).text);
    if (study->mpi.overflowed)
        list->items[list->count++] = "So many messages or states were open at once that some were "
                                     "given up. Their times and waits are missing.";
    if (has_unitless_memory(diagnosis))
        list->items[list->count++] = "memory_used was read as bytes. If it is not, give its unit "
                                     "in the heading: memory_used (GB).";
    for (size_t i = 0; i < job->warning_count; i++)
        list->items[list->count++] = job->warnings[i];
    for (const struct curve *curve = diagnosis->curves;
         curve < diagnosis->curves + diagnosis->curve_count; curve++)
        if (curve->dropped)
            list->items[list->count++] = arena_printf(
                &diagnosis->arena, "Dropped %zu impossible value%s of %s%s.", curve->dropped,
                curve->dropped == 1 ? "" : "s", curve->name,
                curve->metric == METRIC_CPU_USER ? ", which is in percent of all the job's cores"
                                                 : "");
}

static double time_saved_s(const struct finding *findings, size_t count)
{
    double saved_s = 0;

    for (const struct finding *finding = findings; count--; finding++)
        saved_s += costs_time(finding) ? finding_root_cause(finding)->lost_s
                                       : time_saved_s(finding->causes, finding->cause_count);
    return saved_s;
}

static double round_up(double value, double step)
{
    return fmax(ceil(value / step), 1) * step;
}

static double time_request_s(double time_s)
{
    return round_up(time_s, time_s < 600 ? 60 : time_s < 3600 ? 300 : time_s < 36000 ? 900 : 3600);
}

static double memory_request_bytes(const struct diagnosis *diagnosis, double peak_bytes)
{
    ptrdiff_t swap = diagnosis_curve(diagnosis, METRIC_SWAP);
    double bytes =
        1.2 * (peak_bytes + (swap < 0 ? 0 : or_zero(diagnosis->whole.figures[swap].max)));

    if (isnan(bytes) || has_unitless_memory(diagnosis))
        return NAN;
    return round_up(bytes, bytes < 0x1p32 ? 100 * 0x1p20 : 0x1p30);
}

static double if_fewer(double needed, double given)
{
    return needed < given ? needed : NAN;
}

/* With a margin for the spread between runs, and in steps that people would type. */
static struct request next_request(const struct study *study)
{
    const struct diagnosis *diagnosis = study->diagnosis;
    const struct job *job = study->job;
    /* No fix wins back all that was lost, and a limit that is too short costs the whole run. */
    double saved_s = 0.8 * (job->duration_s - diagnosis->expected_duration_s);
    double time_s = 1.25 * (job->duration_s - saved_s), used_gpus = 0;
    double cores = ceil(diagnosis->working_cores / (double)study->used_nodes - 1e-6);
    bool whole_machine =
        !job->id && diagnosis->curve_count && diagnosis->curves[0].scope == SERIES_NODE;

    /* A run that was cut short does not show what a whole one needs. */
    if (whole_machine || !job_finished(job) ||
        (!diagnosis->stage_count && !diagnosis->io.has_files) ||
        verdict_firmness(study) != FIRMNESS_FULL || study->measured_share < 0.8)
        return (struct request){NAN, NAN, NAN, NAN, NAN};
    for (size_t i = 0; i < study->gpu_count; i++)
        used_gpus += study->gpus[i].busy >= 0.01;
    return (struct request){
        .time_s = time_request_s(time_s),
        .memory_bytes = memory_request_bytes(diagnosis, diagnosis->memory_peak_bytes),
        .cores =
            used_gpus > 0 ? NAN : if_fewer(cores, 0.85 * job_cores(job) / (double)job->node_count),
        .nodes = if_fewer((double)study->used_nodes, (double)job->node_count),
        .gpus = if_fewer(used_gpus, (double)study->gpu_count) * diagnosis->gpus /
                (double)study->gpu_count,
    };
}

/* The tasks of an array share one request, which must suit the largest. */
static struct request next_request_by_accounts(const struct study *study)
{
    const struct job *job = study->job;
    const struct totals *totals = study->totals;
    struct request next = {NAN, NAN, NAN, NAN, NAN};
    double duration_s = job->duration_s, peak_bytes = study->diagnosis->memory_peak_bytes;
    bool is_array = job->runs.kind == RUNS_ARRAY;

    if (job->state != JOB_COMPLETED || verdict_firmness(study) != FIRMNESS_FULL)
        return next;
    for (size_t i = 0; is_array && i < job->runs.count; i++) {
        const struct job_run *run = &job->runs.items[i];
        if (run->state == JOB_TIMEOUT || run->state == JOB_OUT_OF_MEMORY ||
            run->state == JOB_RUNNING)
            return next;
        duration_s = fmax(duration_s, run->duration_s);
        peak_bytes = fmax(peak_bytes, run->memory_peak_bytes);
    }
    next.time_s = time_request_s(1.25 * duration_s);
    next.memory_bytes = memory_request_bytes(study->diagnosis, peak_bytes);
    /* It did run within its limit, whatever its tasks' peaks add up to. */
    if (totals->account->memory_peak_is_bound == 1)
        next.memory_bytes = if_fewer(next.memory_bytes, totals->node.memory_limit_bytes);
    if (is_array)
        return next;
    next.nodes =
        if_fewer(round(totals->used_share * totals->account->nodes), totals->account->nodes);
    next.cores = totals_look_serial(totals) && study->diagnosis->gpus == 0 ? 1 : NAN;
    next.gpus = account_average(totals->account, METRIC_GPU_UTIL) < 1 ? 0 : NAN;
    return next;
}

void verdict_conclude(struct study *study)
{
    struct diagnosis *diagnosis = study->diagnosis;

    diagnosis->verdict = make_verdict(study);
    collect_warnings(study);
    diagnosis->expected_duration_s =
        study->job->duration_s - time_saved_s(diagnosis->findings, diagnosis->finding_count);
    if (diagnosis->expected_duration_s < 0)
        diagnosis->expected_duration_s = 0;
    diagnosis->next = study->totals ? next_request_by_accounts(study) : next_request(study);

    /* The scheduler would refuse more. */
    const struct partition *home = study->job->home;
    if (home && home->time_limit_s >= study->job->duration_s &&
        home->time_limit_s < diagnosis->next.time_s)
        diagnosis->next.time_s = home->time_limit_s;
}
