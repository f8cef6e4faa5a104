/* Takes a node's samples at their pace, and keeps its part up to date. */
#pragma once

#include "collect/sampler.h"
#include "record/pace.h"
#include "record/scheduler.h"
#include "store/part_writer.h"

struct meter {
    struct part_header header;
    struct part_writer *writer;
    struct sampler *sampler; /* NULL if there can be no samples */
    const struct allocation *allocation;
    struct pace pace;
    double *values;

    /* Ages of the job. */
    int64_t sampled_us, sample_due_us, flush_due_us, description_due_us;
    int64_t cpu_us; /* the recorder's own, up to the last sample */
};

/* Creates the part in `folder`. Release the meter after a failure too. */
int meter_open(struct meter *meter, const char *folder, const struct allocation *allocation,
               double interval_s, struct error *error);
void meter_release(struct meter *meter);

/* Takes the first sample, which sets time 0. After a failure, the part will lack samples. */
int meter_start(struct meter *meter, struct error *error);
int64_t meter_age_us(const struct meter *meter);

void meter_sample(struct meter *meter);
/* Writes out the samples, if that is due. A failure passes with its cause: try again later. */
int meter_flush(struct meter *meter, struct error *error);
/* Takes the last sample, and ends the part with the job's outcome. `status` is wait()'s. */
int meter_end(struct meter *meter, struct job *job, int status, struct error *error);
