/* A short description of a cluster: its partitions, and what each of their nodes has. Unknown
 * numbers are NaN. formats/cluster.h reads and writes it. */
#pragma once

#include "model/job.h"

/* What sets a partition apart, and what its jobs should therefore use. */
enum special_resource {
    SPECIAL_UNSTATED, /* see cluster_special() */
    SPECIAL_NONE,
    SPECIAL_GPU,
    SPECIAL_MEMORY,
    SPECIAL_DISK,
    SPECIAL_COUNT
};

/* Of one node. */
struct hardware {
    double cores, threads_per_core, sockets, gpus;
    double memory_bytes, disk_bytes;
    double peak_flops, peak_memory_bytes_per_s;
    double net_link_bytes_per_s, fabric_link_bytes_per_s;
};

struct partition {
    const char *name;
    const char *node_list; /* or NULL */
    long node_count;       /* of that list, as of the last cluster_merge(); or 0 */
    /* A kind of node, which jobs cannot ask for by this name. It describes the jobs that ran on its
     * nodes, and the partitions that are made of them. */
    bool is_node_type;
    enum special_resource special;
    struct hardware node;
    double time_limit_s;
    double default_cpu_memory_bytes, default_node_memory_bytes;
};

/* In order of authority. */
enum cluster_origin {
    CLUSTER_EDITED,
    CLUSTER_SCONTROL,
    CLUSTER_COCKPIT,
    CLUSTER_ORIGIN_COUNT
};

/* A zeroed one is empty. As with a job, a caller checks `arena.failed` once, when it is done. */
struct cluster {
    const char *name; /* NULL suits any job */
    struct partition *partitions;
    size_t partition_count;
    enum cluster_origin origin; /* of the last file that was read into it */
    double usual_memory_bytes;  /* of the largest partition without GPUs, likewise; or 0 */
    struct arena arena;
};

void cluster_release(struct cluster *cluster);

/* Finds the partition, or adds it with nothing known. Earlier results may move. NULL when out of
 * memory. */
struct partition *cluster_partition(struct cluster *cluster, const char *name);

/* A partition's numbers by their names in the written form. */
struct partition_figure {
    const char *name, *unit; /* "", "s", or a unit of the metric catalogue */
    size_t offset;
};
extern const struct partition_figure partition_figures[];
extern const size_t partition_figure_count;
#define PARTITION_FIGURE(partition, i) \
    (*(double *)((char *)(partition) + partition_figures[i].offset))

/* "none", "gpu", "memory" or "disk"; NULL if unstated. */
const char *special_resource_name(enum special_resource special);
/* As stated or else: GPUs if it has any, and memory if it has twice that of the largest partition
 * without GPUs. */
enum special_resource cluster_special(const struct cluster *cluster,
                                      const struct partition *partition);

bool cluster_has_node(const struct cluster *cluster, const struct partition *partition,
                      const char *node);

/* A node as an agent or a scheduler reports it. */
struct cluster_node {
    const char *name;
    const char *partitions; /* with commas between; NULL if unknown */
    struct hardware hardware;
};
struct hardware hardware_unknown(void);
/* From a node that stands for all of itself, and not for one job's share. */
struct hardware hardware_of_node(const struct node *node);

/* Describes the nodes' partitions, and makes node types of those that have none. Where nodes
 * differ, a partition has the least of their GPUs, memory and disk, and its other figures are
 * unknown. Fails only when out of memory. */
int cluster_learn(struct cluster *cluster, const struct cluster_node *nodes, size_t count,
                  struct error *error);

/* Takes from `other` whatever `cluster` does not know, so pass the edited one first. A partition
 * then takes what it still lacks from a node type that has all its nodes. */
int cluster_merge(struct cluster *cluster, const struct cluster *other, struct error *error);

/* Lays the description over a job, after account_describe() or account_outline(): the peaks, cores,
 * links and threads per core that it lacks, whether its memory was the default, and its partition,
 * for `wrong-partition`. Leaves alone a job of another cluster. The description must outlive the
 * job, unchanged. */
void cluster_describe_job(const struct cluster *cluster, struct job *job);

/* Whether a node's mean flop rate or memory bandwidth over a job is further past its peak than a
 * peak is ever understated. Counters that wrapped leave such means in real archives. */
bool hardware_rules_out(const struct hardware *hardware, enum metric_id metric, double mean);

/* Gives a node what it lacks, with the share of the peaks that goes with its cores. */
void hardware_describe_node(const struct hardware *hardware, struct node *node);
