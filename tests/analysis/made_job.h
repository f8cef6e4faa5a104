/* Jobs made to order: ten hours under a scheduler, sampled each minute, on nodes of 32 cores. */
#pragma once

#include "analysis/analysis.h"

enum {
    MINUTES = 600,
    NODE_CORES = 32,
    ALL_NODES = -1
};

/* Healthy to begin with: 97% CPU, and 20 GB of the 48 GB requested. */
struct job *made_job(int nodes);

/* Sets a metric to a level, with 1% of noise, from one minute up to another. A metric that the job
 * lacks is zero elsewhere. */
void made_job_set(struct job *job, int node, const char *metric, int from, int to, double level);
void made_job_set_gpu(struct job *job, int node, const char *device, double percent);

/* `yaml` may be NULL. made_job_release() ends both the diagnosis and the job. */
struct diagnosis *made_job_diagnose(struct job *job, const char *yaml);
void made_job_release(struct diagnosis *diagnosis);

/* Asserts the tree of findings, written like "cpu-underused!(io-bound!) cores-unused", where a "!"
 * marks what is more than a note. */
void assert_findings(const struct diagnosis *diagnosis, const char *expected);
