/* From a job to its diagnosis. */
#pragma once

#include "analysis/rules/rules.h"
#include "model/diagnosis.h"

/* The job must outlive the result, which diagnosis_destroy() releases. */
struct diagnosis *analysis_diagnose(const struct job *job, const struct rules *rules,
                                    struct error *error);
