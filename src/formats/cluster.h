/* Descriptions of clusters: Sonde's own YAML, the output of `scontrol show node` and `scontrol show
 * partition`, alone or together, and ClusterCockpit's cluster.json. */
#pragma once

#include "base/buffer.h"
#include "model/cluster.h"

/* Adds what `cluster` does not know yet, as cluster_merge() does. Gives 1, 0 if the file is of
 * another kind, or -1 with `cluster` unchanged. The error does not name the path. */
int cluster_read(const char *path, struct cluster *cluster, struct error *error);
int cluster_read_text(const char *text, struct cluster *cluster, struct error *error);

/* Appends the YAML, which reads back as the same description. */
void cluster_write(const struct cluster *cluster, struct buffer *out);
