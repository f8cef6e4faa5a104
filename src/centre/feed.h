/* Another monitor's series of whole nodes, as the batches that an agent would have sent. */
#pragma once

#include "base/buffer.h"
#include "model/job.h"

/* Appends the batches of one of the job's nodes. The job only holds the series, and gives their
 * time 0. The same samples always give the same batches. */
int feed_node(const struct job *job, const struct node *node, const char *cluster,
              struct buffer *batches, struct error *error);
