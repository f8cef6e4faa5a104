/* From a job to its diagnosis. */
#pragma once

#include "analysis/rules/rules.h"
#include "model/diagnosis.h"

/* The job must outlive the result, which diagnosis_destroy() releases. */
/* A job that has only a trace gains a series of `mpi_time`. */
struct diagnosis *analysis_diagnose(struct job *job, const struct rules *rules,
                                    struct error *error);
