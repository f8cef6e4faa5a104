/* The job's description from meta.json, and its nodes' from cluster.json. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"
#include "formats/bounds.h"
#include "formats/clustercockpit/archive.h"
#include "formats/clustercockpit/tree.h"
#include "formats/description.h"
#include "formats/number.h"
#include "formats/unit.h"

static const double MAX_TIME_S = 1e10; /* the year 2286 */

static enum job_state read_state(const char *name)
{
    static const struct {
        const char *name;
        enum job_state state;
    } others[] = {{"canceled", JOB_CANCELLED},  {"stopped", JOB_CANCELLED},
                  {"preempted", JOB_CANCELLED}, {"deadline", JOB_TIMEOUT},
                  {"boot_fail", JOB_NODE_FAIL}, {"suspended", JOB_RUNNING}};

    for (size_t i = 0; name && i < ARRAY_LENGTH(others); i++)
        if (strcmp(others[i].name, name) == 0)
            return others[i].state;
    return name ? job_state_find(name) : JOB_UNKNOWN;
}

static const char *keep_text(struct job *job, yajl_val object, const char *key)
{
    yajl_val member = tree_member(object, key);
    const char *text = YAJL_IS_NUMBER(member) ? member->u.number.r : tree_text(object, key);

    return text && *text ? arena_text(&job->arena, text) : NULL;
}

static void read_times(struct job *job, yajl_val meta)
{
    double limit_s = if_positive(tree_number(meta, "walltime"));

    job->start_unix_s = if_positive(tree_number(meta, "startTime"));
    job->duration_s = if_positive(tree_number(meta, "duration"));
    if (isnan(job->duration_s))
        job->duration_s = if_positive(tree_number(meta, "stopTime") - job->start_unix_s);
    /* Schedulers let a job overrun by minutes, but not by multiples. */
    if (job->duration_s > 1.25 * limit_s + 300)
        job_warn(job,
                 "The walltime of %.0f s is far below the duration, so it was not taken for "
                 "the time limit.",
                 limit_s);
    else
        job->time_limit_s = limit_s;
}

static void read_description(struct job *job, yajl_val meta)
{
    const char *shared = tree_text(meta, "shared");
    double exclusive = tree_number(meta, "exclusive");

    job->id = keep_text(job, meta, "jobId");
    job->name = keep_text(job, tree_member(meta, "metaData"), "jobName");
    job->cluster = keep_text(job, meta, "cluster");
    job->partition = keep_text(job, meta, "partition");
    job->user = keep_text(job, meta, "user");
    job->account = keep_text(job, meta, "project");
    job->scheduler = tree_text(tree_member(meta, "metaData"), "slurmInfo") ? "slurm" : "batch";
    job->state = read_state(tree_text(meta, "jobState"));
    job->complete = job->state != JOB_RUNNING;
    job->shares_nodes = shared ? strcmp(shared, "none") != 0 : exclusive == 0 || exclusive == 2;
    read_times(job, meta);
}

yajl_val archive_metric_config(const struct archive *archive, const char *name)
{
    return tree_named(tree_member(archive->cluster, "metricConfig"), name);
}

static yajl_val find_subcluster(const struct archive *archive)
{
    yajl_val list = tree_member(archive->cluster, "subClusters");
    const char *name = tree_text(archive->meta, "subCluster");

    if (!list) {
        list = tree_member(archive->cluster, "partitions");
        name = tree_text(archive->meta, "partition");
    }
    yajl_val named = tree_named(list, name);
    return named ? named : tree_length(list) == 1 ? tree_item(list, 0) : NULL;
}

/* The factor of a unit given as a string or as {"prefix", "base"}. */
static double unit_factor(yajl_val owner)
{
    const char *prefix = tree_text(tree_member(owner, "unit"), "prefix");
    const char *whole = tree_text(owner, "unit");
    struct unit unit;
    char text[16];

    snprintf(text, sizeof(text), "%sB", prefix ? prefix : "");
    return unit_parse(whole ? whole : text, &unit) ? unit.factor : NAN;
}

double archive_read_peak(yajl_val subcluster, const char *key)
{
    yajl_val peak = tree_member(subcluster, key);

    return if_positive(YAJL_IS_OBJECT(peak) ? tree_number(peak, "value") * unit_factor(peak)
                                            : tree_number(subcluster, key) * 1e9);
}

/* Sites give a node's memory as the peak of mem_used. */
static double read_memory_bytes(const struct archive *archive, yajl_val subcluster)
{
    yajl_val config = archive_metric_config(archive, "mem_used");
    yajl_val own = tree_named(tree_member(config, "subClusters"), tree_text(subcluster, "name"));
    double peak = tree_number(own, "peak");

    return if_positive((peak > 0 ? peak : tree_number(config, "peak")) * unit_factor(config));
}

static size_t hwthread_at(yajl_val list, size_t index)
{
    yajl_val item = tree_item(list, index);
    long long id = YAJL_IS_INTEGER(item) ? item->u.number.i : -1;

    return id >= 0 && id < MAX_HWTHREADS ? (size_t)id : MAX_HWTHREADS;
}

/* How many of the topology's cores or sockets hold any of the hardware threads, or NaN. */
static double count_groups(yajl_val groups, yajl_val hwthreads)
{
    bool used[MAX_HWTHREADS + 1] = {0};
    double count = 0;

    for (size_t i = 0; i < tree_length(hwthreads); i++)
        used[hwthread_at(hwthreads, i)] = true;
    used[MAX_HWTHREADS] = false;
    for (size_t i = 0; i < tree_length(groups); i++) {
        yajl_val group = tree_item(groups, i);
        bool any = false;
        for (size_t j = 0; j < tree_length(group); j++)
            any |= used[hwthread_at(group, j)];
        count += any;
    }
    return if_positive(count);
}

static double per_node(const struct archive *archive, const char *key)
{
    return if_positive(tree_number(archive->meta, key) /
                       (double)tree_length(tree_member(archive->meta, "resources")));
}

static void read_cores(const struct archive *archive, yajl_val subcluster, yajl_val resource,
                       struct node *node)
{
    yajl_val topology = tree_member(subcluster, "topology");
    yajl_val hwthreads = tree_member(resource, "hwthreads");
    double sockets = if_positive(tree_number(subcluster, "socketsPerNode"));
    double all_cores = if_positive(sockets * tree_number(subcluster, "coresPerSocket"));
    double smt = if_positive(tree_number(subcluster, "threadsPerCore"));
    double threads = if_positive((double)tree_length(hwthreads));

    if (isnan(threads) && (archive->job->shares_nodes || isnan(all_cores)))
        threads = per_node(archive, "numHwthreads");
    if (threads > 0) {
        node->cores = count_groups(tree_member(topology, "core"), hwthreads);
        if (isnan(node->cores))
            node->cores = ceil(threads / fmax(smt, 1));
        node->threads_per_core = isnan(smt) ? NAN : threads / node->cores;
        node->sockets = count_groups(tree_member(topology, "socket"), hwthreads);
    } else if (!archive->job->shares_nodes) {
        node->cores = all_cores;
        node->threads_per_core = smt;
        node->sockets = sockets;
    }
    double share = node->cores / all_cores;
    node->peak_flops = share * archive_read_peak(subcluster, "flopRateSimd");
    node->peak_memory_bytes_per_s = share * archive_read_peak(subcluster, "memoryBandwidth");
}

static double count_gpus(const struct archive *archive, yajl_val subcluster, yajl_val resource)
{
    double listed = (double)tree_length(tree_member(resource, "accelerators"));
    yajl_val installed = tree_member(tree_member(subcluster, "topology"), "accelerators");

    if (listed > 0)
        return listed;
    if (per_node(archive, "numAcc") > 0 || archive->job->shares_nodes)
        return per_node(archive, "numAcc");
    return if_positive((double)tree_length(installed));
}

static double read_figure(const char *text)
{
    double value = strtod(text, NULL);

    return value == 0 ? 0 : if_positive(value);
}

/* Sonde writes a node's figures as "cores=8 sockets=1". */
static void read_own_figures(struct node *node, const char *text)
{
    node_forget_figures(node);
    for (; text && *text; text += strcspn(text, " "), text += strspn(text, " ")) {
        for (size_t i = 0; i < node_figure_count; i++) {
            size_t length = strlen(node_figures[i].name);
            if (text_starts_with(text, node_figures[i].name) && text[length] == '=')
                *node_figure(node, &node_figures[i]) = read_figure(text + length + 1);
        }
    }
}

static bool is_own(const struct archive *archive)
{
    return tree_text(tree_member(archive->meta, "metaData"), OWN_PREFIX "job_duration");
}

int archive_describe_job(struct archive *archive, struct error *error)
{
    struct job *job = archive->job;
    yajl_val resources = tree_member(archive->meta, "resources");
    yajl_val subcluster = find_subcluster(archive);

    if (tree_number(archive->meta, "startTime") > MAX_TIME_S ||
        tree_number(archive->meta, "stopTime") > MAX_TIME_S ||
        tree_number(archive->meta, "duration") > MAX_TIME_S)
        return error_set(error,
                         "the job's startTime, stopTime or duration is too large to be in seconds");
    if (!is_own(archive))
        read_description(job, archive->meta);
    for (size_t i = 0; i < tree_length(resources); i++) {
        yajl_val resource = tree_item(resources, i);
        const char *hostname = tree_text(resource, "hostname");
        if (!hostname)
            return error_set(error, "entry %zu of the job's resources has no hostname", i + 1);
        struct node *node = bounded_node(job, hostname, error);
        if (!node)
            return -1;
        read_cores(archive, subcluster, resource, node);
        node->gpus = count_gpus(archive, subcluster, resource);
        node->memory_total_bytes = subcluster ? read_memory_bytes(archive, subcluster) : NAN;
        if (is_own(archive))
            read_own_figures(node, tree_text(resource, "configuration"));
    }
    if (!subcluster && !is_own(archive))
        job_warn(job, "%s, so the nodes' hardware is unknown%s.",
                 archive->cluster ? "cluster.json lacks the job's sub-cluster"
                                  : "There is no cluster.json above the job",
                 isnan(job_cores(job)) ? "" : " and hardware threads count as cores");
    return 0;
}

void archive_restore_own_fields(struct archive *archive)
{
    for (size_t i = 0; i < JOB_FIELD_COUNT; i++) {
        char key[64];
        snprintf(key, sizeof(key), OWN_PREFIX "%s", job_fields[i].name);
        const char *text = tree_text(tree_member(archive->meta, "metaData"), key);
        if (text && !job_field_set(archive->job, &job_fields[i], text))
            job_warn(archive->job, "%s in meta.json is damaged.", key);
    }
}
