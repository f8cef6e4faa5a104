#include "collect/sampler.h"

#include <math.h>
#include <stdlib.h>

#include "base/array.h"
#include "base/clock.h"
#include "collect/bank.h"
#include "collect/sources/counters.h"
#include "collect/sources/gpu.h"

extern const struct source cpu_source, waiting_source, scheduler_source, neighbours_source,
    quota_source, node_memory_source, paging_source, memory_source, io_source, disks_source,
    network_source, pressure_source, rapl_source, memory_traffic_source, infiniband_source,
    lustre_source, nfs_source;

/* Those with helpers come last, so that these have the others' time to answer in. */
static const struct source *const sources[] = {
    &cpu_source,        &waiting_source,  &scheduler_source,
    &neighbours_source, &quota_source,    &node_memory_source,
    &paging_source,     &memory_source,   &io_source,
    &disks_source,      &network_source,  &pressure_source,
    &rapl_source,       &counters_source, &memory_traffic_source,
    &infiniband_source, &lustre_source,   &nfs_source,
    &gpu_source,
};

/* For each costly source. One that takes a millisecond is read twice a second. */
static const double BUDGET_CORES = 0.002;

struct sampler {
    struct survey survey;
    struct root other_root;
    struct bank bank;
    int64_t start_ns, last_ns;
    bool job_lived; /* at the last sample */
};

const char *survey_why_no_cores(const struct survey *survey)
{
    if (survey->tree.unavailable)
        return survey->tree.unavailable;
    return isnan(survey->cores.usable) ? "/proc/PID/status does not show the CPU affinity" : NULL;
}

int64_t survey_recorder_ns(const struct survey *survey, enum tally tally)
{
    return survey->tree.recorder.stat.usage.own[tally] +
           (tally == TALLY_CPU_NS ? survey->helpers.cpu_ns : 0);
}

int sampler_check_skip(const char *skip, struct error *error)
{
    return bank_check_skip(sources, ARRAY_LENGTH(sources), skip, error);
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
    bool has_other_root = options->hardware_root && *options->hardware_root;
    survey->hardware = has_other_root ? &sampler->other_root : &survey->root;
    if (has_other_root && root_open(survey->hardware, options->hardware_root, error) < 0)
        goto failed;
    survey->has_job = true;
    /* The helpers start before the tree is opened, which keeps them out of the job. */
    if (bank_start(&sampler->bank, survey, sources, ARRAY_LENGTH(sources), options->skip, error) <
        0)
        goto failed;
    survey->tree.bank = &sampler->bank;
    survey->tree.find_probe = options->find_probe;
    survey->tree.context = options->context;
    survey->tree.helper = options->helper;
    tree_open(&survey->tree, &survey->root, options->ancestor);
    cgroups_open(&survey->cgroups, &survey->tree);
    cores_find(&survey->cores, &survey->root, options->ancestor, survey->cgroups.quota_cores);
    if (bank_open(&sampler->bank, error) < 0)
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
    bank_release(&sampler->bank);
    if (sampler->survey.hardware == &sampler->other_root)
        root_close(&sampler->other_root);
    tree_close(&sampler->survey.tree);
    root_close(&sampler->survey.root);
    free(sampler);
}

const struct channel *sampler_channels(const struct sampler *sampler, size_t *count)
{
    *count = sampler->bank.channel_count;
    return sampler->bank.channels;
}

void sampler_read(struct sampler *sampler, double *values)
{
    struct survey *survey = &sampler->survey;
    int64_t now_ns = clock_monotonic_ns();

    survey->interval_s = (double)(now_ns - sampler->last_ns) / 1e9;
    sampler->last_ns = now_ns;
    tree_update(&survey->tree);
    cgroups_check(&survey->cgroups, &survey->tree, (double)(now_ns - sampler->start_ns) / 1e9);

    /* A costly source must not miss the job's end, or its totals would fall short. */
    bool job_lives = survey->tree.live_threads > 0;
    survey->budget_cores = sampler->job_lived && !job_lives ? INFINITY : BUDGET_CORES;
    sampler->job_lived = job_lives;
    bank_ask(&sampler->bank, clock_monotonic_ns());
    bank_read(&sampler->bank, values);
}

int sampler_warm_up(struct sampler *sampler, double most_s, struct error *error)
{
    double *values = calloc(sampler->bank.channel_count + 1, sizeof(*values));

    if (!values)
        return error_no_memory(error);
    while (bank_is_starting(&sampler->bank) &&
           (double)(clock_monotonic_ns() - sampler->start_ns) / 1e9 < most_s) {
        nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
        sampler_read(sampler, values);
    }
    free(values);
    return 0;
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
    void *counters = bank_state(&sampler->bank, &counters_source);

    if (counters)
        counters_source_adopt(counters, &sampler->survey, pid, fosters);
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
    if (bank_describe(&sampler->bank, job, node) < 0)
        return -1;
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
    return bank_source(&sampler->bank, index, status);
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
