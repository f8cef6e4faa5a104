/* From a job to its diagnosis. */
#pragma once

#include "analysis/rules/rules.h"
#include "model/account.h"
#include "model/cluster.h"
#include "model/diagnosis.h"

/* The job must outlive the result, which diagnosis_destroy() releases. A job that has only a trace
 * gains a series of `mpi_time`. */
struct diagnosis *analysis_diagnose(struct job *job, const struct rules *rules,
                                    struct error *error);
/* The same, and `rider` is given the trace as the analysis replays it. */
struct diagnosis *analysis_diagnose_with(struct job *job, const struct rules *rules,
                                         const struct replay_visitor *rider, struct error *error);

/* For bulk work, such as an import: call this for each job that has no measurements, instead of
 * account_describe() and analysis_diagnose(). It takes a few microseconds whatever the job's size,
 * and gives the same figures and findings, with their severities, costs and causes. It leaves out
 * the verdict, the next request, the unchecked rules, and each finding's words, values and places.
 * The diagnosis owns its job, which has no nodes: ask job_node_total() and job_cores(). The texts
 * are those of the account and the rules. `cluster` may be NULL. */
struct diagnosis *analysis_screen(const struct account *account, const struct cluster *cluster,
                                  const struct rules *rules, struct error *error);
