#include "analysis/compare.h"

#include <math.h>
#include <string.h>

#include "base/array.h"
#include "base/units.h"

/* Runs of one program differ by about this much from day to day. */
static const double SAME_TIME = 0.03;
/* The POP centre's bound for an acceptable efficiency. */
static const double GOOD_EFFICIENCY = 0.8;
static const double METRIC_CHANGE = 0.1;

/* What matching two stages is worth: nothing unless they do the same, and more for long ones. */
static double likeness(const struct diagnosis *first, size_t i, const struct diagnosis *second,
                       size_t j)
{
    const struct stage *a = &first->stages[i], *b = &second->stages[j];

    if (a->label != b->label)
        return -1;
    return 0.01 + sqrt((a->end_s - a->start_s) / first->whole.end_s * (b->end_s - b->start_s) /
                       second->whole.end_s);
}

/* Aligns the two sequences of stages, keeping their order. */
static void pair_stages(struct compared_run *run, const struct diagnosis *first,
                        struct arena *arena)
{
    const struct diagnosis *second = run->diagnosis;
    size_t rows = first->stage_count, columns = second->stage_count, stride = columns + 1;
    double *best = arena_alloc(arena, (rows + 1) * stride, sizeof(*best)); /* from there on */

    if (!best || !(run->stages = arena_alloc(arena, rows + columns, sizeof(*run->stages))))
        return;
    for (size_t i = rows; i-- > 0;)
        for (size_t j = columns; j-- > 0;)
            best[i * stride + j] =
                fmax(likeness(first, i, second, j) + best[(i + 1) * stride + j + 1],
                     fmax(best[(i + 1) * stride + j], best[i * stride + j + 1]));
    for (size_t i = 0, j = 0; i < rows || j < columns;) {
        struct stage_pair *pair = &run->stages[run->stage_count++];
        if (i < rows && best[i * stride + j] == best[(i + 1) * stride + j])
            pair->before = &first->stages[i++];
        else if (best[i * stride + j] == best[i * stride + j + 1])
            pair->after = &second->stages[j++];
        else
            *pair = (struct stage_pair){&first->stages[i++], &second->stages[j++]};
    }
}

static void list_metrics(struct compared_run *run, const struct diagnosis *first,
                         struct arena *arena)
{
    const struct diagnosis *second = run->diagnosis;

    run->metrics = arena_alloc(arena, first->curve_count, sizeof(*run->metrics));
    for (size_t i = 0; run->metrics && i < first->curve_count; i++) {
        const struct curve *curve = &first->curves[i];
        ptrdiff_t other = diagnosis_curve_named(second, curve->name);
        double before = first->whole.figures[i].avg,
               after = other < 0 ? NAN : second->whole.figures[other].avg;
        double needed = fmax(curve->negligible, METRIC_CHANGE * fmax(fabs(before), fabs(after)));
        if (!curve->bystander && fabs(after - before) > needed)
            run->metrics[run->metric_count++] =
                (struct metric_change){curve->name, curve->unit, before, after};
    }
}

static size_t count_findings(const struct finding *findings, size_t count)
{
    size_t total = count;

    for (size_t i = 0; i < count; i++)
        total += count_findings(findings[i].causes, findings[i].cause_count);
    return total;
}

static void add_findings(struct compared_run *run, const struct finding *findings, size_t count,
                         bool after)
{
    for (const struct finding *finding = findings; count--; finding++) {
        struct finding_pair *pair = run->findings;
        while (pair < run->findings + run->finding_count &&
               !(pair->before && strcmp(pair->before->id, finding->id) == 0))
            pair++;
        run->finding_count += pair == run->findings + run->finding_count;
        *(after ? &pair->after : &pair->before) = finding;
        add_findings(run, finding->causes, finding->cause_count, after);
    }
}

static void pair_findings(struct compared_run *run, const struct diagnosis *first,
                          struct arena *arena)
{
    const struct diagnosis *second = run->diagnosis;
    size_t most = count_findings(first->findings, first->finding_count) +
                  count_findings(second->findings, second->finding_count);

    if (!(run->findings = arena_alloc(arena, most, sizeof(*run->findings))))
        return;
    add_findings(run, first->findings, first->finding_count, false);
    add_findings(run, second->findings, second->finding_count, true);
}

static double size_in_cores(const struct diagnosis *diagnosis)
{
    return job_cores(diagnosis->job);
}

static double size_in_nodes(const struct diagnosis *diagnosis)
{
    return (double)diagnosis->job->node_count;
}

static double size_in_ranks(const struct diagnosis *diagnosis)
{
    return diagnosis->mpi.main_launch ? (double)diagnosis->mpi.main_launch->rank_count : NAN;
}

/* Outside a scheduler every run has the whole machine, and its size is what it uses. */
static double size_in_use(const struct diagnosis *diagnosis)
{
    return diagnosis->job->scheduler ? NAN : diagnosis->working_cores;
}

static void find_sizes(struct comparison *comparison)
{
    static const struct {
        const char *unit;
        double (*of)(const struct diagnosis *diagnosis);
    } measures[] = {{"cores", size_in_cores},
                    {"nodes", size_in_nodes},
                    {"ranks", size_in_ranks},
                    {"working cores", size_in_use}};

    for (size_t m = 0; m < ARRAY_LENGTH(measures) && !comparison->size_unit; m++) {
        bool known = true, differ = false;
        for (size_t i = 0; i < comparison->run_count; i++) {
            double size = measures[m].of(comparison->runs[i].diagnosis);
            known &= size > 0;
            differ |= size != measures[m].of(comparison->runs[0].diagnosis);
        }
        for (size_t i = 0; known && differ && i < comparison->run_count; i++) {
            comparison->runs[i].size = measures[m].of(comparison->runs[i].diagnosis);
            comparison->size_unit = measures[m].unit;
        }
    }
}

static double duration_s(const struct compared_run *run)
{
    return run->diagnosis->job->duration_s;
}

/* The choice is the fastest run that is still efficient. */
static void judge_scaling(struct comparison *comparison)
{
    struct compared_run *runs = comparison->runs, *end = runs + comparison->run_count;
    const struct compared_run *smallest = NULL, *largest = NULL;

    for (const struct compared_run *run = runs; run < end; run++) {
        if (run->finished && run->size > 0) {
            smallest = !smallest || run->size < smallest->size ? run : smallest;
            largest = !largest || run->size > largest->size ? run : largest;
        }
    }
    for (struct compared_run *run = runs; smallest && run < end; run++) {
        if (!run->finished)
            continue;
        run->speedup = duration_s(smallest) / duration_s(run);
        run->efficiency = run->speedup * smallest->size / run->size;
        if (largest != smallest && run->efficiency >= GOOD_EFFICIENCY &&
            (!comparison->choice || duration_s(run) < duration_s(comparison->choice)))
            comparison->choice = run;
    }
}

static const char *make_verdict(struct comparison *comparison)
{
    const struct compared_run *first = &comparison->runs[0],
                              *last = first + comparison->run_count - 1;
    const struct compared_run *choice = comparison->choice;
    const char *subject = comparison->run_count == 2 ? "The second run" : "The last run";
    struct arena *arena = &comparison->arena;

    if (choice && comparison->size_unit)
        return arena_printf(
            arena,
            "Choose %s %.*s: of these runs, that is the fastest with an efficiency of at least %s.",
            units_number(choice->size).text,
            (int)strlen(comparison->size_unit) - (choice->size == 1), comparison->size_unit,
            units_percent(GOOD_EFFICIENCY).text);
    if (!first->finished || !last->finished)
        return arena_printf(arena, "%s did not finish, so the times cannot be compared.",
                            first->finished ? subject : "The first run");
    if (!isfinite(last->slowdown))
        return "The first run has no length, so the times cannot be compared.";
    if (fabs(last->slowdown) < SAME_TIME)
        return arena_printf(arena, "%s took as long as the first, within %s.", subject,
                            units_percent(SAME_TIME).text);
    return arena_printf(arena, "%s took %s %s time: %s against %s.", subject,
                        units_percent(fabs(last->slowdown)).text,
                        last->slowdown > 0 ? "more" : "less", units_duration(duration_s(last)).text,
                        units_duration(duration_s(first)).text);
}

int compare_runs(struct comparison *comparison, struct diagnosis *const *diagnoses,
                 char *const *inputs, size_t count, struct error *error)
{
    *comparison = (struct comparison){.run_count = count};
    if (!(comparison->runs = arena_alloc(&comparison->arena, count, sizeof(*comparison->runs))))
        return error_no_memory(error);
    for (size_t i = 0; i < count; i++) {
        const struct job *job = diagnoses[i]->job;
        struct compared_run *run = &comparison->runs[i];
        *run = (struct compared_run){
            .input = inputs[i],
            .diagnosis = diagnoses[i],
            .finished = job_finished(job),
            .slowdown = job_finished(job) && job_finished(diagnoses[0]->job)
                            ? job->duration_s / diagnoses[0]->job->duration_s - 1
                            : NAN,
            .core_s = job->duration_s * job_cores(job),
            .size = NAN,
            .speedup = NAN,
            .efficiency = NAN,
        };
        if (i == 0)
            continue;
        pair_stages(run, diagnoses[0], &comparison->arena);
        list_metrics(run, diagnoses[0], &comparison->arena);
        pair_findings(run, diagnoses[0], &comparison->arena);
    }
    find_sizes(comparison);
    for (size_t i = 0; comparison->size_unit && strstr(comparison->size_unit, "cores") && i < count;
         i++)
        comparison->runs[i].core_s = comparison->runs[i].size * duration_s(&comparison->runs[i]);
    judge_scaling(comparison);
    comparison->verdict = make_verdict(comparison);
    return comparison->arena.failed ? error_no_memory(error) : 0;
}
