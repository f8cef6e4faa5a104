/* A job of a ClusterCockpit archive: meta.json describes it, data.json holds its series, and
 * cluster.json, in a folder above, describes the nodes. */
#pragma once

#include <stdbool.h>
#include <yajl/yajl_tree.h>

#include "base/arena.h"
#include "formats/source.h"
#include "model/job.h"

/* metaData holds job_fields under this prefix, in the jobs that Sonde writes. */
#define OWN_PREFIX "sonde_"

/* One node's or device's values, a time step apart. */
struct archive_series {
    const char *hostname, *id;
    double *values;
    size_t length;
};

/* One metric at one scope. */
struct archive_metric {
    const char *name, *scope, *unit_prefix, *unit_base;
    double step_s;
    struct archive_series *series;
    size_t series_count;
};

struct archive {
    struct job *job;
    yajl_val meta, cluster; /* NULL where the file is missing */
    struct archive_metric *metrics;
    size_t metric_count;
    struct arena arena;
};

/* data.c */
int archive_read_data(struct archive *archive, struct source *source, struct error *error);

/* meta.c: the job's description, and its nodes with what it had of each. */
int archive_describe_job(struct archive *archive, struct error *error);
/* Restores what the schema has no place for, in a job that Sonde wrote. */
void archive_restore_own_fields(struct archive *archive);
/* The entry of cluster.json's metricConfig, or NULL. */
yajl_val archive_metric_config(const struct archive *archive, const char *name);

/* A sub-cluster's peak rate, or NaN. The older schema gives a bare number of GF/s or GB/s. */
double archive_read_peak(yajl_val subcluster, const char *key);

/* series.c */
int archive_add_series(struct archive *archive, struct error *error);
/* ClusterCockpit's usual name for a metric of the catalogue. */
const char *archive_metric_name(enum metric_id id);
/* The metric that has this name, there or in the catalogue; or METRIC_FOREIGN. */
enum metric_id archive_find_metric(const char *name);
/* The hardware threads that ClusterCockpit averages a metric over, for each core; or 1. */
double archive_thread_factor(enum metric_id id, const struct node *node);

/* write.c */
int archive_write(const struct job *job, const char *path, struct error *error);
