/* The model's file records, operations, heat and stripes, regrouped as a log has them. */
#pragma once

#include "formats/darshan/builder.h"
#include "model/job.h"

/* Gives all names and records to the builder, and sets the ranks and the mounts of `head`. The
 * caller frees the array of mounts. */
int darshan_gather(const struct job *job, bool reduce, struct darshan_builder *builder,
                   struct darshan_log *head, struct error *error);
