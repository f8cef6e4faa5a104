/* The names of the cluster and of this node, as Slurm has them. Neither is taken from a job's
 * environment, which its user writes. */
#pragma once

#include "collect/root.h"
#include "wire/batch.h"

/* From slurm.conf, or "" while there is none. */
void site_find_cluster(struct root *root, char name[BATCH_MAX_NAME_BYTES]);
/* The host's name without its domain. */
void site_find_host(struct root *root, char name[BATCH_MAX_NAME_BYTES]);
