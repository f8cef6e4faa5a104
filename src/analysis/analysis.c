#include "analysis/analysis.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/character.h"
#include "analysis/curves.h"
#include "analysis/features/feature.h"
#include "analysis/fleet/likeness.h"
#include "analysis/io/timing.h"
#include "analysis/mpi/account.h"
#include "analysis/rules/engine.h"
#include "analysis/shares.h"
#include "analysis/staging.h"
#include "analysis/verdict.h"

/* How the job stands to its machine, and to the jobs before it. */
static void note_surroundings(const struct study *study)
{
    struct diagnosis *diagnosis = study->diagnosis;
    const struct node *node = study_first_node(study);

    for (struct curve *curve = diagnosis->curves;
         curve && curve < diagnosis->curves + diagnosis->curve_count; curve++)
        curve->full_scale = node ? metric_full_scale(curve->metric, node) : NAN;
    diagnosis->better_partition = partition_suggest(study);
    likeness_find_cases(diagnosis);
}

static int run_steps(struct study *study, struct job *job, const struct rules *rules,
                     const struct replay_visitor *rider, struct error *error)
{
    struct rows rows;

    if (mpi_survey(study->diagnosis, &study->mpi, rider, error) < 0)
        return -1;
    if (mpi_add_series(job, &study->diagnosis->mpi) < 0)
        return error_no_memory(error);
    if (curves_prepare(study, error) < 0)
        return -1;
    if (rows_create(study, &rows) < 0)
        return error_no_memory(error);
    if (curves_measure(study, &rows, error) < 0 || staging_find(study, &rows, error) < 0 ||
        io_survey(study->diagnosis, &study->io, error) < 0 || hang_find(study, error) < 0)
        return -1;
    io_timing_apply(study);
    mpi_timing_apply(study);
    if (character_describe(study) < 0)
        return error_no_memory(error);
    shares_describe(study);
    if (engine_apply(rules, study) < 0)
        return error_no_memory(error);
    note_surroundings(study);
    verdict_conclude(study);
    return study->diagnosis->arena.failed || study->scratch.failed ? error_no_memory(error) : 0;
}

static int judge_accounts(struct study *study, const struct rules *rules, struct error *error)
{
    struct totals totals;
    bool failed = totals_measure(study, &totals) < 0 || engine_apply(rules, study) < 0;

    if (!failed)
        note_surroundings(study);
    if (!failed && !study->is_brief)
        verdict_conclude(study);
    study->totals = NULL;
    return failed || study->diagnosis->arena.failed || study->scratch.failed
               ? error_no_memory(error)
               : 0;
}

struct diagnosis *analysis_screen(const struct account *account, const struct cluster *cluster,
                                  const struct rules *rules, struct error *error)
{
    struct outlined {
        struct diagnosis diagnosis; /* first, so that diagnosis_destroy() frees all three */
        struct job job;
        struct account account;
    } *all = malloc(sizeof(*all));

    if (!all) {
        error_format(error, "out of memory");
        return NULL;
    }
    all->account = *account;
    account_outline(&all->account, &all->job);
    if (cluster)
        cluster_describe_job(cluster, &all->job);
    all->diagnosis = (struct diagnosis){.job = &all->job,
                                        .expected_duration_s = all->job.duration_s,
                                        .next = {NAN, NAN, NAN, NAN, NAN}};

    struct study study = {.job = &all->job, .diagnosis = &all->diagnosis, .is_brief = true};
    int status = judge_accounts(&study, rules, error);
    arena_release(&study.scratch);
    if (status < 0) {
        diagnosis_destroy(&all->diagnosis);
        return NULL;
    }
    return &all->diagnosis;
}

struct diagnosis *analysis_diagnose_with(struct job *job, const struct rules *rules,
                                         const struct replay_visitor *rider, struct error *error)
{
    struct study study = {.job = job, .diagnosis = calloc(1, sizeof(*study.diagnosis))};

    if (!study.diagnosis) {
        error_format(error, "out of memory");
        return NULL;
    }
    study.diagnosis->job = job;
    int status = job_is_only_accounted(job) ? judge_accounts(&study, rules, error)
                                            : run_steps(&study, job, rules, rider, error);
    mpi_survey_release(&study.mpi);
    arena_release(&study.scratch);
    if (status < 0) {
        diagnosis_destroy(study.diagnosis);
        return NULL;
    }
    return study.diagnosis;
}

struct diagnosis *analysis_diagnose(struct job *job, const struct rules *rules, struct error *error)
{
    return analysis_diagnose_with(job, rules, NULL, error);
}
