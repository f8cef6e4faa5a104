#include "formats/cluster.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "base/hostlist.h"
#include "base/text.h"
#include "formats/bounds.h"
#include "formats/cluster/readers.h"
#include "formats/clustercockpit/archive.h"
#include "formats/clustercockpit/tree.h"
#include "formats/number.h"

int cluster_check_partitions(size_t count, struct error *error)
{
    return count > MAX_PARTITIONS
               ? error_set(error, "more than the limit of %d partitions", MAX_PARTITIONS)
               : 0;
}

static void take_subcluster(yajl_val subcluster, struct cluster *cluster)
{
    const char *name = tree_text(subcluster, "name"), *nodes = tree_text(subcluster, "nodes");
    struct partition *type = name && *name ? cluster_partition(cluster, name) : NULL;
    yajl_val topology = tree_member(subcluster, "topology");

    if (!type)
        return;
    type->is_node_type = true;
    if (nodes && strcmp(nodes, "*") != 0 && hostlist_count(nodes) > 0)
        type->node_list = arena_text(&cluster->arena, nodes);
    type->node.sockets = if_positive(tree_number(subcluster, "socketsPerNode"));
    type->node.cores = if_positive(type->node.sockets * tree_number(subcluster, "coresPerSocket"));
    type->node.threads_per_core = if_positive(tree_number(subcluster, "threadsPerCore"));
    type->node.gpus = topology ? (double)tree_length(tree_member(topology, "accelerators")) : NAN;
    type->node.peak_flops = archive_read_peak(subcluster, "flopRateSimd");
    type->node.peak_memory_bytes_per_s = archive_read_peak(subcluster, "memoryBandwidth");
}

static int read_cockpit(struct source *source, struct cluster *cluster, struct error *error)
{
    yajl_val tree = tree_read(source, error), subclusters = tree_member(tree, "subClusters");
    int status = !tree || cluster_check_partitions(tree_length(subclusters), error) < 0
                     ? -1
                     : tree_length(subclusters) > 0;

    cluster->origin = CLUSTER_COCKPIT;
    cluster->name = arena_text(&cluster->arena, tree_text(tree, "name"));
    for (size_t i = 0; status > 0 && i < tree_length(subclusters); i++)
        take_subcluster(tree_item(subclusters, i), cluster);
    yajl_tree_free(tree);
    return status;
}

static int read_whole(struct source *source, struct buffer *text, struct error *error)
{
    char *data;
    size_t length;
    int status;

    while ((status = source_chunk(source, &data, &length, error)) > 0) {
        if (memchr(data, '\0', length))
            return error_set(error, "the file holds a NUL byte: it is damaged, or not text");
        if (text->length + length > MAX_CLUSTER_BYTES)
            return error_set(error,
                             "the description of a cluster is longer than the limit of %d MiB",
                             MAX_CLUSTER_BYTES >> 20);
        buffer_append(text, data, length);
    }
    return text->failed ? error_no_memory(error) : status;
}

static int read_by_content(struct source *source, struct cluster *cluster, struct error *error)
{
    size_t length;
    const char *start = source_ahead(source, &length);
    struct buffer text = {0};

    start += strspn(start, " \t\r\n");
    if (*start == '{')
        return strstr(start, "\"subClusters\"") ? read_cockpit(source, cluster, error) : 0;
    bool is_slurm =
        text_starts_with(start, "NodeName=") || text_starts_with(start, "PartitionName=");
    if (!is_slurm && !cluster_yaml_recognises(start))
        return 0;
    cluster->origin = is_slurm ? CLUSTER_SCONTROL : CLUSTER_EDITED;
    int status = read_whole(source, &text, error);
    if (status == 0)
        status = is_slurm ? cluster_scontrol_read(text.data, cluster, error)
                          : cluster_yaml_read(text.data, cluster, error);
    buffer_release(&text);
    return status < 0 ? -1 : 1;
}

/* Such as half a core. Sonde keeps a description as YAML, in which it would refuse them. */
static void forget_impossible_figures(struct partition *partition)
{
    for (size_t i = 0; i < partition_figure_count; i++) {
        double *figure = &PARTITION_FIGURE(partition, i);
        if (!(*figure >= 0 && *figure < 1e18) ||
            (!*partition_figures[i].unit && *figure != floor(*figure)))
            *figure = NAN;
    }
}

static int read_source(struct source *source, struct cluster *cluster, struct error *error)
{
    struct cluster found = {0};
    int status = read_by_content(source, &found, error);

    for (size_t i = 0; i < found.partition_count; i++)
        forget_impossible_figures(&found.partitions[i]);
    if (status > 0 && found.arena.failed)
        status = error_no_memory(error);
    if (status > 0 && cluster_merge(cluster, &found, error) < 0)
        status = -1;
    if (status > 0)
        cluster->origin = found.origin;
    cluster_release(&found);
    source_close(source);
    return status;
}

int cluster_read(const char *path, struct cluster *cluster, struct error *error)
{
    struct source source;
    struct stat status;

    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
        return 0;
    return source_open(&source, path, error) < 0 ? -1 : read_source(&source, cluster, error);
}

int cluster_read_text(const char *text, struct cluster *cluster, struct error *error)
{
    struct source source;

    return source_open_text(&source, text, error) < 0 ? -1 : read_source(&source, cluster, error);
}
