/* Takes a node's samples at their pace, and keeps its part up to date. */
#pragma once

#include "collect/sampler.h"
#include "record/pace.h"
#include "record/scheduler.h"
#include "record/traffic.h"
#include "record/witness.h"
#include "store/part_writer.h"

struct meter {
    struct part_header header;
    struct part_writer *writer;
    struct sampler *sampler; /* NULL if there can be no samples */
    const struct allocation *allocation;
    struct pace pace;
    const char *skip;        /* see struct sampler_options; set it before the start */
    struct witness *witness; /* NULL without samples */
    struct traffic traffic;  /* has a harvest if the job has probes */
    const char *no_probe_reason, *no_probe_warning;
    double *values; /* the sampler's, and then those that only the probes give */
    size_t value_count, traffic_places[TRAFFIC_CHANNEL_COUNT];

    /* Ages of the job. */
    int64_t sampled_us, sample_due_us, flush_due_us, description_due_us;
    int64_t cpu_us; /* the recorder's own, up to the last sample */
};

/* Creates the part in `folder`. Release the meter after a failure too. */
int meter_open(struct meter *meter, const char *folder, const struct allocation *allocation,
               double interval_s, struct error *error);
/* The same for a run that has its id already. */
int meter_join(struct meter *meter, const char *folder, const char *run_id, bool leads,
               const struct allocation *allocation, double interval_s, struct error *error);
void meter_release(struct meter *meter);

/* Takes the first sample, which sets time 0. After a failure, the part will lack samples. With
 * `probes`, which need no origin, the traffic must have its preload; without, give the reason. */
int meter_start(struct meter *meter, const struct harvest_options *probes, struct error *error);
/* The same for a recorder that is no ancestor of the job, and so has only the probes. */
void meter_start_unsampled(struct meter *meter, const struct harvest_options *probes);
int64_t meter_age_us(const struct meter *meter);

/* Samples and polls the probes, as each is due. Gives the job's age at which to come again. */
int64_t meter_work(struct meter *meter);
/* Writes out what was measured, if that is due. A failure passes with its cause: try again later.
 */
int meter_flush(struct meter *meter, struct error *error);
/* Writes out all that can be had, for a job that goes on unrecorded. */
void meter_abandon(struct meter *meter);
/* Takes the last sample, and ends the part with the job's outcome. `status` is wait()'s. */
int meter_end(struct meter *meter, struct job *job, int status, struct error *error);
