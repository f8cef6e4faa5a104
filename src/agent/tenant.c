#include "agent/tenant.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/identity.h"
#include "base/clock.h"
#include "base/text.h"
#include "collect/perf/counters.h"
#include "collect/scan.h"
#include "store/description.h"

/* How long a job has processes before it is measured even though none has said which job it is.
 * Nothing is lost by waiting: a new cgroup's totals start at zero. */
static const int64_t ANONYMOUS_NS = SECOND_NS;
/* A cgroup that stood empty for longer was not made for the processes that it has now. */
static const int64_t SET_UP_NS = 10 * SECOND_NS;
/* A kill for lack of memory is why a job ended, if that comes within Slurm's usual KillWait. */
static const int64_t OOM_ENDS_NS = 30 * SECOND_NS;
/* The share of a core that reading one job's hardware counters may take. */
static const double COUNTERS_BUDGET_CORES = 2e-4;

enum {
    FIRST_COUNTER = JOB_VALUE_COUNT,
    FIRST_GPU = FIRST_COUNTER + COUNTER_CHANNEL_COUNT,
};

static bool is_of_gpu(const struct channel *channel)
{
    return channel->device && text_starts_with(channel->name, "gpu_");
}

struct tenant *tenant_create(struct premises *premises, const struct place *place, const char *node,
                             bool is_fresh, int64_t now_ns)
{
    struct tenant *tenant = calloc(1, sizeof(*tenant));

    if (!tenant)
        return NULL;
    *tenant = (struct tenant){
        .premises = premises,
        .name = strdup(place->name),
        .is_fresh = is_fresh,
        .seen_ns = now_ns,
        .memo = {.id = place->is_opaque ? NULL : strdup(place->name),
                 .node = strdup(node),
                 .inode = place->inode,
                 .memory_peak_bytes = NAN},
        .uid = place->uid,
        .channel_count = FIRST_GPU,
    };
    grant_clear(&tenant->grant);
    for (size_t i = 0; i < premises->node.machine_count; i++)
        tenant->channel_count += is_of_gpu(&premises->node.channels[i]);
    if (job_meter_open(&tenant->meter, &premises->finder, &premises->census, place) == 0 &&
        tenant->name && tenant->memo.node)
        return tenant;
    tenant_destroy(tenant);
    return NULL;
}

void tenant_destroy(struct tenant *tenant)
{
    if (!tenant)
        return;
    job_meter_close(&tenant->meter);
    if (tenant->counters)
        counters_destroy(tenant->counters);
    stream_close(&tenant->stream);
    grant_release(&tenant->grant);
    free(tenant->channels);
    free(tenant->values);
    free(tenant->bases);
    free(tenant->memo.id);
    free(tenant->memo.node);
    free(tenant->user);
    free(tenant->name);
    free(tenant);
}

/* Without a cpuset of its own, the job's CPUs are taken to be hardware threads, as Slurm counts
 * them by default. */
static double find_cores(const struct tenant *tenant, double *threads_per_core)
{
    const struct cores *node = &tenant->premises->node.cores;
    const struct job_limits *limits = &tenant->meter.limits;
    bool is_confined = limits->cpus > 0 && limits->cpus != node->cpus;

    *threads_per_core = is_confined ? limits->cpus / limits->cores : node->cpus / node->physical;
    double cores = is_confined ? limits->cores
                               : fmin(ceil(tenant->grant.cpus / *threads_per_core), node->physical);
    return fmin(cores, limits->quota_cores);
}

static int64_t unix_us_of(const struct tenant *tenant, int64_t time_ns)
{
    return llround(tenant->memo.start_unix_s * 1e6) + (time_ns - tenant->memo.start_ns) / 1000;
}

static void open_stream(struct tenant *tenant, int64_t origin_ns)
{
    const struct node_meter *node = &tenant->premises->node;
    struct channel *next = tenant->channels + FIRST_GPU;

    tenant->cores = find_cores(tenant, &tenant->threads_per_core);
    job_meter_channels(tenant->channels, tenant->cores);
    for (int i = 0; i < COUNTER_CHANNEL_COUNT; i++)
        tenant->channels[FIRST_COUNTER + i] = counters_channel((enum counter_channel)i);
    for (size_t i = 0; i < node->machine_count; i++) {
        if (is_of_gpu(&node->channels[i])) {
            *next = node->channels[i];
            next++->scope = SERIES_JOB;
        }
    }
    stream_close(&tenant->stream);
    stream_open(&tenant->stream, tenant->channels, tenant->channel_count, origin_ns,
                unix_us_of(tenant, origin_ns));
}

static bool is_member(void *context, pid_t pid)
{
    const struct members *members = context;
    const struct process *process;

    HASH_FIND_INT(members->processes, &pid, process);
    return process;
}

static void read_gpus(struct tenant *tenant, double *values)
{
    const struct node_meter *node = &tenant->premises->node;

    if (tenant->channel_count == FIRST_GPU)
        return;
    tenant->gpus |= machine_gpus_used(node->machine, is_member, &tenant->meter.members);
    for (size_t i = 0; i < node->machine_count; i++) {
        size_t device = node->channels[i].device_index;
        if (is_of_gpu(&node->channels[i]))
            *values++ = device < 64 && tenant->gpus >> device & 1 ? node->values[i] : NAN;
    }
}

/* False if the job cannot be measured any more. */
static bool measure(struct tenant *tenant, int64_t now_ns, bool is_ending, double *values)
{
    for (size_t i = FIRST_COUNTER; i < tenant->channel_count; i++)
        values[i] = NAN;
    if (!job_meter_read(&tenant->meter, now_ns, tenant->cores, is_ending, values))
        return false;
    identity_learn(tenant);
    if (tenant->counters)
        counters_read(tenant->counters, is_ending ? INFINITY : COUNTERS_BUDGET_CORES,
                      values + FIRST_COUNTER);
    read_gpus(tenant, values + FIRST_GPU);
    tenant->memo.memory_peak_bytes =
        fmax(tenant->memo.memory_peak_bytes, values[VALUE_MEMORY_USED]);
    return true;
}

static void record(struct tenant *tenant, int64_t now_ns, bool is_ending, const double *raw)
{
    for (size_t i = 0; i < tenant->channel_count; i++) {
        if (tenant->channels[i].kind != SERIES_COUNTER) {
            /* The job has let go of its memory by now, yet the sample stands for time when it ran.
             */
            tenant->values[i] = is_ending ? fmax(tenant->values[i], raw[i]) : raw[i];
            continue;
        }
        if (isnan(tenant->bases[i]))
            tenant->bases[i] = raw[i];
        tenant->values[i] = raw[i] - tenant->bases[i];
    }
    stream_add(&tenant->stream, now_ns, tenant->values);
}

/* A row for a moment at which the job had used nothing yet, of what the first sample has. */
static void record_zeros(struct tenant *tenant, int64_t time_ns, const double *first)
{
    for (size_t i = 0; i < tenant->channel_count; i++)
        tenant->values[i] = i < JOB_VALUE_COUNT && !isnan(first[i]) ? 0 : NAN;
    stream_add(&tenant->stream, time_ns, tenant->values);
}

static void start_counters(struct tenant *tenant)
{
    const struct premises *premises = tenant->premises;
    char folder[PATH_MAX];
    struct cpu_list cpus;

    if (premises->skips_counters || tenant->meter.home != HIERARCHY_UNIFIED ||
        !(tenant->counters = counters_create(premises->census.root)))
        return;
    if (!job_meter_cpus(&tenant->meter, &cpus))
        cpus = premises->node.cores.allowed;
    snprintf(folder, sizeof(folder), "%s%s", premises->finder.mounts[HIERARCHY_UNIFIED],
             tenant->meter.path);
    counters_add_cgroup(tenant->counters, folder, &cpus);
}

static void begin(struct tenant *tenant, int64_t now_ns)
{
    struct memo *memo = &tenant->memo;
    int64_t start_ns = identity_oldest_ns(tenant, now_ns);
    double raw[tenant->channel_count];

    if (tenant->is_fresh && start_ns - tenant->seen_ns < SET_UP_NS)
        start_ns = smaller(start_ns, tenant->seen_ns);
    /* A process that was taken in may be much older than the job. */
    if (tenant->is_fresh)
        start_ns = larger(start_ns, tenant->seen_ns - SET_UP_NS);
    memo->restarts = tenant->grant.restarts;
    if (!journal_recall(&tenant->premises->journal, memo)) {
        memo->start_ns = start_ns;
        memo->start_unix_s =
            round((double)(clock_unix_ns() - (moment_now_ns() - start_ns)) / 1e6) / 1e3;
    }
    /* Version 1 has several cgroups for a job, and one may outlast the one that was measured. */
    if (identity_oldest_ns(tenant, now_ns) < memo->end_ns)
        tenant->is_fresh = false;
    /* Between two steps a job has no cgroup on the node, and so uses nothing. */
    bool is_back = tenant->is_fresh && memo->end_ns && memo->end_ns + MILLISECOND_NS < start_ns;
    start_ns = larger(start_ns, memo->end_ns + MILLISECOND_NS);
    int64_t origin_ns = is_back            ? memo->end_ns + MILLISECOND_NS
                        : tenant->is_fresh ? start_ns
                                           : now_ns;

    job_meter_survey(&tenant->meter);
    start_counters(tenant);
    open_stream(tenant, smaller(origin_ns, now_ns));
    for (size_t i = 0; i < tenant->channel_count; i++) {
        tenant->bases[i] = tenant->is_fresh && i < JOB_VALUE_COUNT ? 0 : NAN;
        tenant->values[i] = NAN;
    }
    memo->end_ns = 0;
    tenant->state = JOB_RUNNING;
    tenant->tenancy = TENANT_RUNNING;
    tenant->has_news = true;
    if (!measure(tenant, now_ns, false, raw))
        return;
    if (is_back)
        record_zeros(tenant, origin_ns, raw);
    if (tenant->is_fresh && start_ns < now_ns)
        record_zeros(tenant, start_ns, raw);
    record(tenant, now_ns, false, raw);
    members_post_sentinels(&tenant->meter.members, &tenant->premises->census, tenant);
}

/* Slurm's own processes come before a job's, and stay after them. */
static bool is_occupied(const struct members *members)
{
    size_t strangers = 0;

    for (const struct process *process = members->processes; process; process = process->hh.next)
        strangers += process->stranger;
    return members->listed > strangers;
}

void tenant_look(struct tenant *tenant, int64_t now_ns)
{
    tenant->looked_ns = now_ns;
    job_meter_look(&tenant->meter);
    if (!is_occupied(&tenant->meter.members)) {
        tenant->occupied_ns = 0;
        return;
    }
    if (!tenant->occupied_ns)
        tenant->occupied_ns = now_ns;
    identity_learn(tenant);
    int64_t since_ns = tenant->is_fresh
                           ? tenant->occupied_ns
                           : smaller(tenant->occupied_ns, identity_oldest_ns(tenant, now_ns));
    if (!tenant->grant.id && now_ns - since_ns < ANONYMOUS_NS)
        return;

    if (!tenant->memo.id)
        tenant->memo.id = strdup(tenant->grant.id ? tenant->grant.id : tenant->name);
    if (!tenant->channels)
        tenant->channels = calloc(tenant->channel_count, sizeof(*tenant->channels));
    if (!tenant->values)
        tenant->values = calloc(tenant->channel_count, sizeof(*tenant->values));
    if (!tenant->bases)
        tenant->bases = calloc(tenant->channel_count, sizeof(*tenant->bases));
    if (tenant->memo.id && tenant->channels && tenant->values && tenant->bases)
        begin(tenant, now_ns);
}

static void restart_stream(struct tenant *tenant, int64_t origin_ns)
{
    struct buffer note = {0};

    batch_writer_begin(&tenant->premises->writer, tenant->premises->cluster, tenant->memo.node);
    tenant_describe(tenant, &note);
    tenant_put(tenant, bytes_of(&note));
    buffer_release(&note);
    open_stream(tenant, origin_ns);
}

/* Shares of the job's cores are stored with one factor, so other cores take another stream. */
static void follow_cores(struct tenant *tenant)
{
    double threads_per_core;

    if (find_cores(tenant, &threads_per_core) == tenant->cores)
        return;
    int64_t origin_ns = tenant->stream.last_ns + MILLISECOND_NS;
    restart_stream(tenant, origin_ns);
    stream_add(&tenant->stream, origin_ns, tenant->values);
}

void tenant_sample(struct tenant *tenant, int64_t now_ns, bool is_ending)
{
    struct members *members = &tenant->meter.members;
    double raw[tenant->channel_count];
    bool knew_grant = tenant->grant.id, was_suspended = tenant->meter.is_suspended;
    bool measured = measure(tenant, now_ns, is_ending, raw);

    tenant->looked_ns = now_ns;
    if (measured && !knew_grant && tenant->grant.id) {
        tenant->memo.restarts = tenant->grant.restarts;
        follow_cores(tenant);
    }
    /* Within one stream, a counter's rate would reach across the gap. */
    if (measured && was_suspended && !tenant->meter.is_suspended)
        restart_stream(tenant, now_ns);
    if (measured)
        record(tenant, now_ns, is_ending || !members->listed, raw);
    if (members->listed)
        members_post_sentinels(members, &tenant->premises->census, tenant);
    else if (!tenant->is_removed)
        tenant_end(tenant, now_ns);
}

void tenant_survey(struct tenant *tenant)
{
    struct job_limits before = tenant->meter.limits;

    job_meter_survey(&tenant->meter);
    /* Limits are never lifted. They cannot be read while the cgroup is being removed. */
    if (isnan(tenant->meter.limits.cpus) > isnan(before.cpus))
        tenant->meter.limits = before;
    follow_cores(tenant);
}

void tenant_end(struct tenant *tenant, int64_t end_ns)
{
    int64_t oom_ns = tenant->meter.oom_ns;

    tenant->state = oom_ns && end_ns - oom_ns < OOM_ENDS_NS ? JOB_OUT_OF_MEMORY : JOB_UNKNOWN;
    tenant->memo.end_ns = larger(end_ns, tenant->stream.last_ns);
    tenant->memo.is_left_behind = !tenant->is_removed;
    tenant->tenancy = TENANT_ENDED;
    tenant->has_news = true;
    members_dismiss_sentinels(&tenant->meter.members);
    journal_remember(&tenant->premises->journal, &tenant->memo);
}

static void describe_node(const struct tenant *tenant, struct buffer *note)
{
    const struct node_meter *whole = &tenant->premises->node;
    double limit_bytes = tenant->meter.limits.memory_bytes;
    struct node node;

    node_forget_figures(&node);
    node.cores = tenant->cores;
    node.threads_per_core = tenant->threads_per_core;
    node.sockets = fmin(ceil(whole->cores.sockets * tenant->cores / whole->cores.physical),
                        whole->cores.sockets);
    node.gpus = tenant->gpus ? __builtin_popcountll(tenant->gpus) : tenant->grant.gpus;
    if (isnan(node.gpus) && tenant->grant.id)
        node.gpus = 0;
    /* Where Slurm enforces no limit, it writes the node's memory into the cgroup. */
    if (!(limit_bytes < 0.95 * whole->memory_total_bytes) && !isnan(tenant->grant.memory_bytes))
        limit_bytes = tenant->grant.memory_bytes;
    node.memory_limit_bytes = limit_bytes;
    node.memory_total_bytes = whole->memory_total_bytes;
    node.memory_peak_bytes = tenant->memo.memory_peak_bytes;
    description_put_node(note, &node);
}

static void describe_gaps(const struct tenant *tenant, struct buffer *note)
{
    for (int i = 0; i < COUNTER_CHANNEL_COUNT; i++) {
        const char *reason = "the agent counts only for jobs in cgroups of version 2";

        if (tenant->counters)
            reason = counters_why_not(tenant->counters, (enum counter_channel)i);
        else if (tenant->premises->skips_counters)
            reason = "the agent is told to skip the hardware counters";
        if (i == COUNTER_FLOPS || i == COUNTER_IPC || i == COUNTER_CACHE_MISSES)
            note_put_unavailable(note, metric_find(tenant->channels[FIRST_COUNTER + i].name),
                                 reason);
    }
    for (int i = VALUE_IO_READ; !tenant->meter.members.io_readable && i <= VALUE_DISK_WRITE; i++)
        note_put_unavailable(note, metric_find(tenant->channels[i].name),
                             "the agent may not read the job's /proc/PID/io");
}

void tenant_describe(const struct tenant *tenant, struct buffer *note)
{
    const struct grant *grant = &tenant->grant;
    const struct memo *memo = &tenant->memo;
    bool ended = tenant->tenancy == TENANT_ENDED;
    double duration_s = seconds_of(
        (ended ? memo->end_ns : larger(tenant->stream.last_ns, memo->start_ns)) - memo->start_ns);
    struct job job = {
        .id = memo->id,
        .name = grant->name,
        .partition = grant->partition,
        .account = grant->account,
        .user = tenant->user,
        .scheduler = "Slurm",
        .start_unix_s = memo->start_unix_s,
        .duration_s = duration_s,
        .state = tenant->state,
        .exit_code = NAN,
        .signal = NAN,
        .complete = ended,
        .time_limit_s = grant->time_limit_s,
        .memory_is_default = grant->memory_is_default,
        .shares_nodes =
            tenant->shares_node || tenant->cores < tenant->premises->node.cores.physical,
    };

    fields_put_text(note, "source", "agent");
    description_put_job(note, &job);
    describe_node(tenant, note);
    fields_put_integer(note, "ended", ended);
    /* On the job's own clock, which no step of the wall clock moves. */
    fields_put_number(note, "as_of_unix_s", (double)unix_us_of(tenant, moment_now_ns()) / 1e6);
    if (tenant->meter.suspended_s > 0)
        fields_put_number(note, "suspended_s", tenant->meter.suspended_s);
    fields_put_text(note, "alias", grant->alias);
    fields_put_text(note, "node_list", grant->node_list);
    describe_gaps(tenant, note);
}

void tenant_put(struct tenant *tenant, struct bytes note)
{
    struct batch_writer *writer = &tenant->premises->writer;

    batch_put_note(&writer->out, note);
    stream_put(&tenant->stream, tenant->memo.id, writer);
    stream_clear(&tenant->stream);
}
