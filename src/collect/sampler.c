#include "collect/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "collect/source.h"

extern const struct source cpu_source, waiting_source, scheduler_source, neighbours_source,
    quota_source, node_memory_source, paging_source, memory_source, io_source, disks_source,
    network_source, counters_source, gpu_source;

static const struct source *const sources[] = {
    &cpu_source,         &waiting_source,  &scheduler_source, &neighbours_source, &quota_source,
    &node_memory_source, &paging_source,   &memory_source,    &io_source,         &disks_source,
    &network_source,     &counters_source, &gpu_source,
};

enum {
    SOURCE_COUNT = ARRAY_LENGTH(sources),
    MAX_CHANNELS = SOURCE_COUNT * MAX_SOURCE_CHANNELS,
};

struct sampler {
    struct survey survey;
    int64_t start_ns, last_ns;

    void *states[SOURCE_COUNT];
    const char *reasons[SOURCE_COUNT]; /* NULL for a source in use */

    struct channel channels[MAX_CHANNELS];
    struct counter {
        double origin, total;
    } counters[MAX_CHANNELS];
    size_t channel_count;
};

const char *survey_why_no_cores(const struct survey *survey)
{
    if (survey->tree.unavailable)
        return survey->tree.unavailable;
    return isnan(survey->cores.usable) ? "/proc/PID/status does not show the CPU affinity" : NULL;
}

int64_t survey_recorder_ns(const struct survey *survey, enum tally tally)
{
    return survey->tree.recorder.stat.usage.own[tally];
}

static void add_channels(struct sampler *sampler, const struct source *source)
{
    for (size_t i = 0; i < source->channel_count; i++) {
        const struct source_channel *row = &source->channels[i];

        sampler->counters[sampler->channel_count].origin = NAN;
        sampler->channels[sampler->channel_count++] = (struct channel){
            .name = metric_catalogue[row->metric].name,
            .scope = row->scope,
            .kind = row->kind,
            .factor = row->core_seconds ? 100 / sampler->survey.cores.usable : 1,
            .quantum = row->quantum,
        };
    }
}

static int open_sources(struct sampler *sampler, struct error *error)
{
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        sampler->states[i] = calloc(1, sources[i]->state_bytes + 1);
        if (!sampler->states[i])
            return error_no_memory(error);
        sampler->reasons[i] = sources[i]->open(sampler->states[i], &sampler->survey);
        if (!sampler->reasons[i])
            add_channels(sampler, sources[i]);
    }
    return 0;
}

struct sampler *sampler_create(const struct sampler_options *options, struct error *error)
{
    struct sampler *sampler = calloc(1, sizeof(*sampler));

    if (!sampler) {
        error_format(error, "out of memory");
        return NULL;
    }
    struct survey *survey = &sampler->survey;
    if (root_open(&survey->root, options->root, error) < 0)
        goto failed;
    survey->node_shared_bytes = survey->node_huge_faults = -1;
    survey->tree.find_probe = options->find_probe;
    survey->tree.context = options->context;
    survey->tree.helper = options->helper;
    tree_open(&survey->tree, &survey->root, options->ancestor);
    cgroups_open(&survey->cgroups, &survey->tree);
    cores_find(&survey->cores, &survey->root, options->ancestor, survey->cgroups.quota_cores);
    if (open_sources(sampler, error) < 0)
        goto failed;
    sampler->start_ns = sampler->last_ns = clock_monotonic_ns();
    return sampler;

failed:
    sampler_destroy(sampler);
    return NULL;
}

void sampler_destroy(struct sampler *sampler)
{
    if (!sampler)
        return;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        if (sampler->states[i] && sources[i]->close)
            sources[i]->close(sampler->states[i], &sampler->survey);
        free(sampler->states[i]);
    }
    tree_close(&sampler->survey.tree);
    root_close(&sampler->survey.root);
    free(sampler);
}

const struct channel *sampler_channels(const struct sampler *sampler, size_t *count)
{
    *count = sampler->channel_count;
    return sampler->channels;
}

static double steady_total(struct counter *counter, double value)
{
    if (isnan(value))
        return NAN;
    if (isnan(counter->origin))
        counter->origin = value;
    counter->total = fmax(counter->total, value - counter->origin);
    return counter->total;
}

void sampler_read(struct sampler *sampler, double *values)
{
    struct survey *survey = &sampler->survey;
    int64_t now_ns = clock_monotonic_ns();
    double *next = values;

    survey->interval_s = (double)(now_ns - sampler->last_ns) / 1e9;
    sampler->last_ns = now_ns;
    tree_update(&survey->tree);
    cgroups_check(&survey->cgroups, &survey->tree, (double)(now_ns - sampler->start_ns) / 1e9);

    for (size_t i = 0; i < sampler->channel_count; i++)
        values[i] = NAN;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        if (!sampler->reasons[i]) {
            sources[i]->read(sampler->states[i], survey, next);
            next += sources[i]->channel_count;
        }
    }
    for (size_t i = 0; i < sampler->channel_count; i++)
        if (sampler->channels[i].kind == SERIES_COUNTER)
            values[i] = steady_total(&sampler->counters[i], values[i]);
}

void sampler_leave_out(struct sampler *sampler, int64_t shared_bytes)
{
    struct survey *survey = &sampler->survey;

    survey->own_shared_bytes = shared_bytes;
    if (shared_bytes > survey->highest_own_shared_bytes)
        survey->highest_own_shared_bytes = shared_bytes;
}

void sampler_before_reap(struct sampler *sampler, pid_t pid)
{
    tree_before_reap(&sampler->survey.tree, pid);
}

void sampler_after_reap(struct sampler *sampler, pid_t pid, const struct rusage *usage)
{
    tree_after_reap(&sampler->survey.tree, pid, usage);
}

void sampler_adopt(struct sampler *sampler, pid_t pid, bool fosters)
{
    struct cgroups *cgroups = &sampler->survey.cgroups;

    cgroups->memory.shared = cgroups->accounting.shared = "the job may have processes outside it";
    tree_adopt(&sampler->survey.tree, pid, fosters);
}

void sampler_settle(struct sampler *sampler, pid_t pid)
{
    tree_settle(&sampler->survey.tree, pid);
}

size_t sampler_children(const struct sampler *sampler, pid_t pid, pid_t *children, size_t room)
{
    return tree_children(&sampler->survey.tree, pid, children, room);
}

int sampler_describe(const struct sampler *sampler, struct job *job, struct node *node)
{
    const struct survey *survey = &sampler->survey;

    node->cores = survey->cores.usable;
    node->threads_per_core = survey->cores.cpus / survey->cores.physical;
    node->sockets = survey->cores.sockets;
    for (size_t i = 0; i < SOURCE_COUNT; i++) {
        const struct source *source = sources[i];

        if (sampler->reasons[i])
            for (size_t row = 0; row < source->channel_count; row++)
                job->unavailable[source->channels[row].metric] = sampler->reasons[i];
        else if (source->describe && source->describe(sampler->states[i], survey, job, node) < 0)
            return -1;
    }
    double limit_bytes = survey->cgroups.memory_limit_bytes;
    node->memory_limit_bytes = limit_bytes > node->memory_total_bytes ? NAN : limit_bytes;
    return job->arena.failed ? -1 : 0;
}

struct sampler_io sampler_io(const struct sampler *sampler)
{
    const struct tree *tree = &sampler->survey.tree;
    const int64_t *totals = tree->ledger.totals, *unprobed = tree->ledger.unprobed;

    return (struct sampler_io){
        .bytes = {totals[TALLY_READ_BYTES], totals[TALLY_WRITTEN_BYTES]},
        .unprobed_bytes = {unprobed[TALLY_READ_BYTES], unprobed[TALLY_WRITTEN_BYTES]},
        .disk_written_bytes = totals[TALLY_DISK_WRITTEN_BYTES],
        .busy_s = (double)(totals[TALLY_CPU_NS] + tree->thread_totals.queued_ns) / 1e9,
    };
}

void sampler_each_thread(const struct sampler *sampler,
                         void (*visit)(void *context, pid_t thread, double busy_s), void *context)
{
    const struct tree *tree = &sampler->survey.tree;

    for (const struct process *process = NULL; (process = tree_next(tree, process));) {
        for (size_t i = 0; i < process->thread_count; i++) {
            const struct thread *thread = &process->threads[i];
            if (thread->state != 'Z')
                visit(context, thread->id, (double)(thread->run_ns + thread->queued_ns) / 1e9);
        }
    }
}

bool sampler_saw_oom_kill(const struct sampler *sampler)
{
    return sampler->survey.saw_oom_kill;
}

struct tree *sampler_tree(struct sampler *sampler)
{
    return &sampler->survey.tree;
}

bool sampler_source(const struct sampler *sampler, size_t index, struct source_status *status)
{
    if (index >= SOURCE_COUNT)
        return false;

    const struct source *source = sources[index];
    *status = (struct source_status){.name = source->name, .reason = sampler->reasons[index]};
    if (status->reason)
        status->remedy = source->remedy;
    for (size_t i = 0; i < source->channel_count; i++)
        status->gives[source->channels[i].metric] = true;
    return true;
}

struct cgroup_status sampler_cgroup(const struct sampler *sampler)
{
    const struct cgroups *cgroups = &sampler->survey.cgroups;

    return (struct cgroup_status){
        .version = cgroups->memory.version,
        .path = cgroups->memory.version ? cgroups->memory.path : NULL,
        .shared = cgroups->memory.shared,
        .quota_cores = cgroups->quota_cores,
    };
}
