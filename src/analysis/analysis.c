#include "analysis/analysis.h"

#include <stdlib.h>

#include "analysis/character.h"
#include "analysis/curves.h"
#include "analysis/io/timing.h"
#include "analysis/mpi/account.h"
#include "analysis/rules/engine.h"
#include "analysis/shares.h"
#include "analysis/staging.h"
#include "analysis/verdict.h"

static int run_steps(struct study *study, struct job *job, const struct rules *rules,
                     struct error *error)
{
    struct rows rows;

    if (mpi_survey(study->diagnosis, &study->mpi, error) < 0)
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
    verdict_conclude(study);
    return study->diagnosis->arena.failed || study->scratch.failed ? error_no_memory(error) : 0;
}

struct diagnosis *analysis_diagnose(struct job *job, const struct rules *rules, struct error *error)
{
    struct study study = {.job = job, .diagnosis = calloc(1, sizeof(*study.diagnosis))};

    if (!study.diagnosis) {
        error_format(error, "out of memory");
        return NULL;
    }
    study.diagnosis->job = job;
    int status = run_steps(&study, job, rules, error);
    mpi_survey_release(&study.mpi);
    arena_release(&study.scratch);
    if (status < 0) {
        diagnosis_destroy(study.diagnosis);
        return NULL;
    }
    return study.diagnosis;
}
