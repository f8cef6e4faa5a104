#include "model/cluster.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/hostlist.h"
#include "model/account.h"
#include "model/numbers.h"

const struct partition_figure partition_figures[] = {
    {"cores", "", offsetof(struct partition, node.cores)},
    {"threads_per_core", "", offsetof(struct partition, node.threads_per_core)},
    {"sockets", "", offsetof(struct partition, node.sockets)},
    {"gpus", "", offsetof(struct partition, node.gpus)},
    {"memory", "B", offsetof(struct partition, node.memory_bytes)},
    {"disk", "B", offsetof(struct partition, node.disk_bytes)},
    {"peak_flops", "flop/s", offsetof(struct partition, node.peak_flops)},
    {"memory_bandwidth", "B/s", offsetof(struct partition, node.peak_memory_bytes_per_s)},
    {"net_link", "B/s", offsetof(struct partition, node.net_link_bytes_per_s)},
    {"fabric_link", "B/s", offsetof(struct partition, node.fabric_link_bytes_per_s)},
    {"time_limit", "s", offsetof(struct partition, time_limit_s)},
    {"default_memory_per_cpu", "B", offsetof(struct partition, default_cpu_memory_bytes)},
    {"default_memory_per_node", "B", offsetof(struct partition, default_node_memory_bytes)},
};
const size_t partition_figure_count = ARRAY_LENGTH(partition_figures);

void cluster_release(struct cluster *cluster)
{
    free(cluster->partitions);
    arena_release(&cluster->arena);
    *cluster = (struct cluster){0};
}

static struct partition *find_partition(const struct cluster *cluster, const char *name)
{
    for (size_t i = 0; name && i < cluster->partition_count; i++)
        if (strcmp(cluster->partitions[i].name, name) == 0)
            return &cluster->partitions[i];
    return NULL;
}

struct partition *cluster_partition(struct cluster *cluster, const char *name)
{
    struct partition *partition = find_partition(cluster, name);

    if (partition)
        return partition;
    if (!(partition = ARRAY_APPEND(cluster->partitions, cluster->partition_count))) {
        cluster->arena.failed = true;
        return NULL;
    }
    partition->name = arena_text(&cluster->arena, name);
    for (size_t i = 0; i < partition_figure_count; i++)
        PARTITION_FIGURE(partition, i) = NAN;
    return partition;
}

const char *special_resource_name(enum special_resource special)
{
    static const char *const names[SPECIAL_COUNT] = {[SPECIAL_NONE] = "none",
                                                     [SPECIAL_GPU] = "gpu",
                                                     [SPECIAL_MEMORY] = "memory",
                                                     [SPECIAL_DISK] = "disk"};

    return names[special];
}

enum special_resource cluster_special(const struct cluster *cluster,
                                      const struct partition *partition)
{
    if (partition->special != SPECIAL_UNSTATED)
        return partition->special;
    if (partition->node.gpus > 0)
        return SPECIAL_GPU;
    /* The system keeps some, so twice the modules give a little less than twice the memory. */
    return cluster->usual_memory_bytes > 0 &&
                   partition->node.memory_bytes >= 1.9 * cluster->usual_memory_bytes
               ? SPECIAL_MEMORY
               : SPECIAL_NONE;
}

/* Done once, as an import asks about them for every job. */
static void count_nodes(struct cluster *cluster)
{
    long most_nodes = -1;

    for (size_t i = 0; i < cluster->partition_count; i++) {
        struct partition *partition = &cluster->partitions[i];
        long nodes = partition->node_list ? hostlist_count(partition->node_list) : 0;
        partition->node_count = nodes;
        if (partition->node.gpus > 0 || isnan(partition->node.memory_bytes) || nodes < most_nodes)
            continue;
        if (nodes > most_nodes || partition->node.memory_bytes < cluster->usual_memory_bytes)
            cluster->usual_memory_bytes = partition->node.memory_bytes;
        most_nodes = nodes;
    }
}

struct hardware hardware_unknown(void)
{
    return (struct hardware){NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
}

struct hardware hardware_of_node(const struct node *node)
{
    return (struct hardware){
        .cores = node->cores,
        .threads_per_core = node->threads_per_core,
        .sockets = node->sockets,
        .gpus = node->gpus,
        .memory_bytes = node->memory_total_bytes,
        .disk_bytes = NAN,
        .peak_flops = node->peak_flops,
        .peak_memory_bytes_per_s = node->peak_memory_bytes_per_s,
        .net_link_bytes_per_s = node->net_link_bytes_per_s,
        .fabric_link_bytes_per_s = node->fabric_link_bytes_per_s,
    };
}

static void agree(double *number, double other)
{
    *number = *number == other ? other : NAN;
}

static void join_hardware(struct hardware *all, const struct hardware *node)
{
    agree(&all->cores, node->cores);
    agree(&all->threads_per_core, node->threads_per_core);
    agree(&all->sockets, node->sockets);
    agree(&all->peak_flops, node->peak_flops);
    agree(&all->peak_memory_bytes_per_s, node->peak_memory_bytes_per_s);
    agree(&all->net_link_bytes_per_s, node->net_link_bytes_per_s);
    agree(&all->fabric_link_bytes_per_s, node->fabric_link_bytes_per_s);
    all->gpus = isnan(all->gpus + node->gpus) ? NAN : fmin(all->gpus, node->gpus);
    all->memory_bytes = fmin(all->memory_bytes, node->memory_bytes);
    all->disk_bytes = fmin(all->disk_bytes, node->disk_bytes);
}

static bool lists(const char *list, const char *name)
{
    size_t length = strlen(name);

    for (const char *at = list; (at = strstr(at, name)); at++)
        if ((at == list || at[-1] == ',') && (!at[length] || at[length] == ','))
            return true;
    return false;
}

/* "72c-256g" or "128c-512g-8gpu", by the memory that is likely installed. */
static const char *type_name(const struct hardware *node, struct arena *arena)
{
    double step_bytes = exp2(floor(log2(fmax(node->memory_bytes, 0x1p32))) - 2);

    return arena_printf(
        arena, node->gpus > 0 ? "%.0fc-%.0fg-%.0fgpu" : "%.0fc-%.0fg", fmax(node->cores, 0),
        ceil(fmax(node->memory_bytes, 0) / step_bytes) * step_bytes / 0x1p30, node->gpus);
}

/* `groups` has each node's partitions or else its type, and `names` is room for as many. */
static void gather_nodes(struct cluster *cluster, struct partition *partition,
                         const struct cluster_node *nodes, const char **groups, const char **names,
                         size_t count)
{
    struct buffer list = {0};
    size_t members = 0;

    for (size_t i = 0; i < count; i++) {
        if (!lists(groups[i], partition->name))
            continue;
        if (!members)
            partition->node = nodes[i].hardware;
        join_hardware(&partition->node, &nodes[i].hardware);
        partition->is_node_type = groups[i] != nodes[i].partitions;
        names[members++] = nodes[i].name;
    }
    hostlist_format(&list, names, members);
    partition->node_list = arena_text(&cluster->arena, list.data);
    cluster->arena.failed |= list.failed;
    buffer_release(&list);
}

int cluster_learn(struct cluster *cluster, const struct cluster_node *nodes, size_t count,
                  struct error *error)
{
    struct cluster learned = {0};
    struct arena *arena = &learned.arena;
    const char **groups = arena_alloc(arena, count, sizeof(*groups));
    const char **names = arena_alloc(arena, count, sizeof(*names));

    for (size_t i = 0; groups && i < count; i++) {
        groups[i] = nodes[i].partitions && *nodes[i].partitions
                        ? nodes[i].partitions
                        : type_name(&nodes[i].hardware, arena);
        for (const char *at = groups[i]; *(at += strspn(at, ",")); at += strcspn(at, ","))
            cluster_partition(&learned, arena_printf(arena, "%.*s", (int)strcspn(at, ","), at));
    }
    for (size_t i = 0; groups && names && !arena->failed && i < learned.partition_count; i++)
        gather_nodes(&learned, &learned.partitions[i], nodes, groups, names, count);
    int status = arena->failed ? error_no_memory(error) : cluster_merge(cluster, &learned, error);
    cluster_release(&learned);
    return status;
}

static void fill_partition(struct partition *partition, const struct partition *other)
{
    for (size_t i = 0; i < partition_figure_count; i++)
        fill_number(&PARTITION_FIGURE(partition, i), PARTITION_FIGURE(other, i));
    if (partition->special == SPECIAL_UNSTATED)
        partition->special = other->special;
}

static bool has_all(const char *list, const char *part)
{
    struct buffer names = {0};
    long count = hostlist_expand(&names, part), held = 0;

    for (const char *name = names.data; held < count && hostlist_holds(list, name); held++)
        name += strlen(name) + 1;
    buffer_release(&names);
    return count > 0 && held == count;
}

/* A cluster of one kind of node need not list them. */
static bool is_only_type(const struct cluster *cluster, const struct partition *type)
{
    for (size_t i = 0; i < cluster->partition_count; i++)
        if (cluster->partitions[i].is_node_type != (&cluster->partitions[i] == type))
            return false;
    return !type->node_list;
}

int cluster_merge(struct cluster *cluster, const struct cluster *other, struct error *error)
{
    cluster->name = cluster->name ? cluster->name : arena_text(&cluster->arena, other->name);
    for (size_t i = 0; i < other->partition_count; i++) {
        const struct partition *source = &other->partitions[i];
        bool is_new = !find_partition(cluster, source->name);
        struct partition *partition = cluster_partition(cluster, source->name);
        if (!partition)
            break;
        fill_partition(partition, source);
        partition->is_node_type = source->is_node_type && (is_new || partition->is_node_type);
        if (!partition->node_list)
            partition->node_list = arena_text(&cluster->arena, source->node_list);
    }
    for (size_t i = 0; i < cluster->partition_count; i++) {
        const struct partition *type = &cluster->partitions[i];
        bool has_every_node = is_only_type(cluster, type);
        for (size_t j = 0; type->is_node_type && j < cluster->partition_count; j++) {
            struct partition *partition = &cluster->partitions[j];
            if (j != i && (has_every_node || (type->node_list && partition->node_list &&
                                              has_all(type->node_list, partition->node_list))))
                fill_partition(partition, type);
        }
    }
    count_nodes(cluster);
    return cluster->arena.failed ? error_no_memory(error) : 0;
}

bool hardware_rules_out(const struct hardware *hardware, enum metric_id metric, double mean)
{
    /* A peak may be that of double precision, and the rate that of single. */
    return (metric == METRIC_FLOPS && mean > 2 * hardware->peak_flops) ||
           (metric == METRIC_MEMORY_BANDWIDTH && mean > 1.25 * hardware->peak_memory_bytes_per_s);
}

void hardware_describe_node(const struct hardware *hardware, struct node *node)
{
    double share = fmin(node->cores / hardware->cores, 1);

    fill_number(&node->threads_per_core, hardware->threads_per_core);
    if (!isnan(node->cores / hardware->cores)) {
        fill_number(&node->peak_flops, share * hardware->peak_flops);
        fill_number(&node->peak_memory_bytes_per_s, share * hardware->peak_memory_bytes_per_s);
        fill_number(&node->sockets, ceil(share * hardware->sockets));
    }
    fill_number(&node->net_link_bytes_per_s, hardware->net_link_bytes_per_s);
    fill_number(&node->fabric_link_bytes_per_s, hardware->fabric_link_bytes_per_s);
}

bool cluster_has_node(const struct cluster *cluster, const struct partition *partition,
                      const char *node)
{
    return partition->node_list ? hostlist_holds(partition->node_list, node)
                                : partition->is_node_type && is_only_type(cluster, partition);
}

static const struct partition *find_node_type(const struct cluster *cluster, const char *node)
{
    for (size_t i = 0; i < cluster->partition_count; i++) {
        const struct partition *type = &cluster->partitions[i];
        if (type->is_node_type && cluster_has_node(cluster, type, node))
            return type;
    }
    return NULL;
}

/* Whole nodes with no names are of the one type that has so many cores. */
static const struct partition *find_type_by_size(const struct cluster *cluster,
                                                 const struct account *account)
{
    const struct partition *found = NULL;

    for (size_t i = 0; account->shares_nodes == 0 && i < cluster->partition_count; i++) {
        const struct partition *type = &cluster->partitions[i];
        double cpus = account->cpus / account->nodes;
        if (!type->is_node_type ||
            (cpus != type->node.cores && cpus != type->node.cores * type->node.threads_per_core))
            continue;
        if (found)
            return NULL;
        found = type;
    }
    return found;
}

static const struct partition *find_home(const struct cluster *cluster, const struct job *job)
{
    const struct partition *named = find_partition(cluster, job->partition);
    char first[HOSTLIST_MAX_NAME_BYTES] = "";

    if (named)
        return named;
    if (job->accounts && job->accounts->node_list)
        hostlist_first(job->accounts->node_list, first);
    const char *node = *first || !job->node_count ? first : job->nodes[0]->name;
    const struct partition *type = find_node_type(cluster, node);
    return type || *node || !job->accounts ? type : find_type_by_size(cluster, job->accounts);
}

/* No more than comes with the cores anyway keeps nothing from other jobs. */
static void judge_memory(const struct partition *home, struct job *job)
{
    struct account *account = job->accounts;
    double free_bytes = home->default_cpu_memory_bytes * account->cpus;

    fill_number(&free_bytes, home->default_node_memory_bytes * account->nodes);
    fill_number(&free_bytes, home->node.memory_bytes * account_cores(account) / home->node.cores);
    if (isnan(account->memory_limit_bytes + free_bytes))
        return;
    account->memory_is_default = account->memory_limit_bytes <= 1.01 * free_bytes;
    job->memory_is_default = account->memory_is_default == 1;
}

void cluster_describe_job(const struct cluster *cluster, struct job *job)
{
    bool is_elsewhere = cluster->name && job->cluster && strcmp(cluster->name, job->cluster) != 0;
    const struct partition *home = is_elsewhere ? NULL : find_home(cluster, job);
    struct account *account = job->accounts;

    if (!home)
        return;
    job->machine = cluster;
    job->home = home;
    if (account) {
        fill_number(&account->threads_per_core, home->node.threads_per_core);
        judge_memory(home, job);
    }
    for (size_t i = 0; i < job->node_count; i++) {
        struct node *node = job->nodes[i];
        const struct partition *type = find_node_type(cluster, node->name);
        /* Until now, the scheduler's CPUs have stood for cores. */
        if (account && isnan(node->threads_per_core) &&
            node->cores == account->cpus / account->nodes)
            node->cores = account_cores(account) / account->nodes;
        if (!job->shares_nodes && node->series_count)
            fill_number(&node->cores, (type ? type : home)->node.cores);
        hardware_describe_node(&home->node, node);
        if (type)
            hardware_describe_node(&type->node, node);
    }
}
