/* `scontrol show node` and `scontrol show partition`, on one line or many. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "base/text.h"
#include "formats/accounting/entry.h"
#include "formats/bounds.h"
#include "formats/cluster/readers.h"
#include "formats/number.h"

enum {
    MAX_WORDS = 256
};

/* The words of one node or partition. */
struct block {
    const char *words[MAX_WORDS];
    size_t count;
};

/* The first of each key counts, as an operator's reason or comment comes last. */
static const char *value_of(const struct block *block, const char *key)
{
    for (size_t i = 0; i < block->count; i++)
        if (text_starts_with(block->words[i], key))
            return strcmp(block->words[i] + strlen(key), "(null)") ? block->words[i] + strlen(key)
                                                                   : "";
    return "";
}

static double number_of(const struct block *block, const char *key)
{
    double value = NAN;

    return !*number_scan(value_of(block, key), &value) && value < 1e12 ? if_positive(value) : NAN;
}

/* "gpu:a100:4(S:0-1),gpu:2,shard:8" */
static double count_gpus(const char *list)
{
    double total = 0;

    while (*list) {
        size_t length = strcspn(list, ",(");
        const char *colon = memrchr(list, ':', length);
        double count = 1;
        if (text_starts_with(list, "gpu") && strchr(":,(", list[3])) {
            if (colon && number_scan(colon + 1, &count) != list + length)
                count = 1;
            total += count;
        }
        list += length;
        list += *list == '(' ? strcspn(list, ")") : 0;
        list += strspn(list, "),");
    }
    return total;
}

static struct cluster_node node_of(const struct block *block)
{
    struct cluster_node node = {value_of(block, "NodeName="), value_of(block, "Partitions="),
                                hardware_unknown()};
    struct hardware *hardware = &node.hardware;

    hardware->sockets = number_of(block, "Sockets=");
    hardware->cores = hardware->sockets * number_of(block, "CoresPerSocket=");
    /* Slurm may be told to count cores as CPUs, and a job's CPUs are then whole cores. */
    hardware->threads_per_core =
        number_of(block, "CPUTot=") == hardware->cores ? 1 : number_of(block, "ThreadsPerCore=");
    hardware->gpus = count_gpus(value_of(block, "Gres="));
    hardware->memory_bytes = number_of(block, "RealMemory=") * 0x1p20;
    hardware->disk_bytes = number_of(block, "TmpDisk=") * 0x1p20;
    return node;
}

/* Totals over the partition give each node's figures only if they divide evenly. */
static double whole_share(double total, double nodes)
{
    return fmod(total, nodes) == 0 ? total / nodes : NAN;
}

static int take_partition(const struct block *block, struct cluster *cluster, struct error *error)
{
    const char *name = value_of(block, "PartitionName="), *nodes = value_of(block, "Nodes=");
    struct resources totals;

    if (!*name || hostlist_count(nodes) < 0)
        return error_set(error, "partition '%.60s' lacks a name or a valid list of nodes", name);
    struct partition *partition = cluster_partition(cluster, name);
    if (!partition)
        return error_no_memory(error);
    if (cluster_check_partitions(cluster->partition_count, error) < 0)
        return -1;
    partition->node_list = *nodes ? arena_text(&cluster->arena, nodes) : NULL;
    slurm_scan_duration(value_of(block, "MaxTime="), &partition->time_limit_s);
    partition->default_cpu_memory_bytes = number_of(block, "DefMemPerCPU=") * 0x1p20;
    partition->default_node_memory_bytes = number_of(block, "DefMemPerNode=") * 0x1p20;
    if (entry_parse_resources(value_of(block, "TRES="), false, &totals) && totals.nodes > 0) {
        /* A site that does not account for GPUs shows none here. */
        partition->node.gpus = totals.gpus > 0 ? whole_share(totals.gpus, totals.nodes) : NAN;
        partition->node.memory_bytes =
            0x1p20 * whole_share(totals.memory_bytes / 0x1p20, totals.nodes);
    }
    return 0;
}

struct findings {
    struct cluster partitions;
    struct cluster named; /* the partitions of the nodes, which are only counted */
    struct cluster_node *nodes;
    size_t node_count;
};

static int count_partitions(const char *list, struct cluster *named, struct error *error)
{
    for (size_t length; *(list += strspn(list, ",")); list += length) {
        char name[MAX_NAME_BYTES + 1];
        if ((length = strcspn(list, ",")) > MAX_NAME_BYTES)
            return error_set(error, "a partition's name is over the limit of %d bytes",
                             MAX_NAME_BYTES);
        *(char *)mempcpy(name, list, length) = '\0';
        cluster_partition(named, name);
        if (cluster_check_partitions(named->partition_count, error) < 0)
            return -1;
    }
    return 0;
}

static int take_block(const struct block *block, struct findings *found, struct error *error)
{
    if (!block->count)
        return 0;
    if (text_starts_with(block->words[0], "PartitionName="))
        return take_partition(block, &found->partitions, error);
    if (found->node_count == MAX_NODES)
        return error_set(error, "more than the limit of %d nodes", MAX_NODES);
    struct cluster_node *node = ARRAY_APPEND(found->nodes, found->node_count);
    if (!node)
        return error_no_memory(error);
    *node = node_of(block);
    if (hostlist_count(node->name) != 1 || isnan(node->hardware.cores))
        return error_set(error, "node '%.60s' is not described as `scontrol show node` does",
                         node->name);
    return count_partitions(node->partitions, &found->named, error);
}

static int take_blocks(char *text, struct findings *found, struct error *error)
{
    struct block block = {0};

    for (char *line, *lines; (line = strtok_r(text, "\r\n", &lines)); text = NULL) {
        if (text_starts_with(line, "NodeName=") || text_starts_with(line, "PartitionName=")) {
            if (take_block(&block, found, error) < 0)
                return -1;
            block.count = 0;
        }
        for (char *word, *words; block.count < MAX_WORDS && (word = strtok_r(line, " \t", &words));
             line = NULL)
            block.words[block.count++] = word;
    }
    return take_block(&block, found, error);
}

int cluster_scontrol_read(char *text, struct cluster *cluster, struct error *error)
{
    struct findings found = {0};
    int status = take_blocks(text, &found, error);

    /* The partitions know all their nodes, and the nodes know their own figures better. */
    for (size_t i = 0; status == 0 && i < found.partitions.partition_count; i++) {
        const struct partition *source = &found.partitions.partitions[i];
        struct partition *partition = cluster_partition(cluster, source->name);
        if (partition)
            partition->node_list = arena_text(&cluster->arena, source->node_list);
    }
    if (status == 0)
        status = cluster_learn(cluster, found.nodes, found.node_count, error);
    if (status == 0)
        status = found.partitions.arena.failed ? error_no_memory(error)
                                               : cluster_merge(cluster, &found.partitions, error);
    cluster_release(&found.partitions);
    cluster_release(&found.named);
    free(found.nodes);
    return status;
}
