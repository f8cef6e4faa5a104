/* What is known of a job besides its series, as named texts. Exports carry these, so that they
 * read back as the same job. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"
#include "model/job.h"

struct job_field {
    const char *name;
    enum {
        FIELD_TEXT,
        FIELD_NUMBER,
        FIELD_FLAG,
        FIELD_STATE,
        FIELD_NODE_SCOPE, /* the metrics of node scope, each followed by '|' */
    } type;
    size_t offset;
};

enum {
    JOB_FIELD_COUNT = 18
};

extern const struct job_field job_fields[JOB_FIELD_COUNT];

const struct job_field *job_field_find(const char *name);
/* Replaces the buffer's contents. False if the value is unknown, or that of a new job. */
bool job_field_get(const struct job *job, const struct job_field *field, struct buffer *text);
/* False if the text does not suit the field. The job's series must be there already. */
bool job_field_set(struct job *job, const struct job_field *field, const char *text);

/* Sets `gpus` on the nodes that lack it, from their devices with gpu_util. */
void job_count_gpus(struct job *job);
