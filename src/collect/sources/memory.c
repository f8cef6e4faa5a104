/* The job's memory: from its cgroup while that is its own, and otherwise from its processes. */
#include <math.h>

#include "collect/footprint.h"
#include "collect/scan.h"
#include "collect/source.h"

static const double DEFAULT_HUGE_PAGE_BYTES = 2 << 20;

struct memory {
    struct footprint footprint;
    struct kept_file stat_file, events_file;
    int64_t ancestors_bytes; /* what else the cgroup held at the start, or -1 */
    int64_t first_oom_kills;

    double used_bytes, swap_bytes, highest_bytes;
    /* The most that the job can have held between two samples, going by its page faults. */
    double ceiling_bytes, huge_page_bytes;
    int64_t last_faults, last_huge_faults;
};

/* Anonymous memory less the recorder's, and shared memory. False unless the cgroup is the job's. */
static bool read_cgroup(struct memory *memory, struct survey *survey, int64_t *anonymous_bytes,
                        int64_t *shared_bytes)
{
    const struct cgroup *cgroup = &survey->cgroups.memory;
    struct process *recorder = &survey->tree.recorder;

    if (cgroup->shared)
        return false;
    process_read_memory(&survey->root, recorder, recorder->pid);

    const char *text = cgroup_read(&survey->root, cgroup, &memory->stat_file, "memory.stat");
    int64_t anonymous = scan_value(text, cgroup->version == 2 ? "anon " : "total_rss ");
    *shared_bytes = scan_value(text, cgroup->version == 2 ? "shmem " : "total_shmem ");
    *anonymous_bytes =
        larger(anonymous - recorder->memory.anonymous_bytes - survey->helpers.memory_bytes, 0);
    return anonymous >= 0 && *shared_bytes >= 0;
}

static int64_t read_oom_kills(struct memory *memory, struct survey *survey)
{
    const struct cgroup *cgroup = &survey->cgroups.memory;
    const char *name = cgroup->version == 2 ? "memory.events" : "memory.oom_control";

    return scan_value(cgroup_read(&survey->root, cgroup, &memory->events_file, name), "oom_kill ");
}

static const char *memory_open(void *state, struct survey *survey)
{
    struct memory *memory = state;
    struct root *root = &survey->root;
    int64_t shared_bytes;

    if (survey->tree.unavailable)
        return survey->tree.unavailable;
    if (!scan_after(root_read(root, NULL, "proc/%d/status", survey->tree.recorder.pid), "RssAnon:"))
        return "the kernel does not tell anonymous memory from mapped files";

    footprint_start(&memory->footprint);
    if (!read_cgroup(memory, survey, &memory->ancestors_bytes, &shared_bytes))
        memory->ancestors_bytes = -1;
    memory->first_oom_kills = read_oom_kills(memory, survey);
    memory->used_bytes = memory->swap_bytes = memory->highest_bytes = NAN;
    memory->last_huge_faults = survey->node_huge_faults;

    const char *text = root_read(root, NULL, "sys/kernel/mm/transparent_hugepage/hpage_pmd_size");
    memory->huge_page_bytes = fmax(number_or_nan(scan_field(text, 0)), DEFAULT_HUGE_PAGE_BYTES);
    return NULL;
}

static void raise_ceiling(struct memory *memory, const struct survey *survey, int64_t faults)
{
    int64_t huge_faults = larger(survey->node_huge_faults - memory->last_huge_faults, 0);
    double gain_bytes = (double)(faults - memory->last_faults) * (double)survey->root.page_bytes +
                        (double)huge_faults * memory->huge_page_bytes;

    memory->ceiling_bytes = fmax(memory->ceiling_bytes, fmax(memory->used_bytes, 0) + gain_bytes);
    memory->last_faults = faults;
    memory->last_huge_faults = survey->node_huge_faults;
}

static void measure(struct memory *memory, struct survey *survey)
{
    const struct tree *tree = &survey->tree;
    int64_t used, anonymous, shared, largest = 0, swap = 0, forks_swap = 0;

    for (const struct process *process = NULL; (process = tree_next(tree, process));) {
        const struct process *parent =
            process->stat.forked ? tree_find(tree, process->stat.parent) : NULL;

        largest = larger(largest, process->memory.anonymous_bytes);
        add_bounded(&swap, process->memory.swap_bytes);
        if (parent) /* a fork lists its parent's swapped pages too */
            add_bounded(&forks_swap,
                        smaller(process->memory.swap_bytes, parent->memory.swap_bytes));
    }
    /* The cgroup's figure lags a little, and lacks a process that has moved to another. */
    if (memory->ancestors_bytes >= 0 && read_cgroup(memory, survey, &anonymous, &shared))
        used = larger(anonymous - memory->ancestors_bytes, largest) +
               larger(shared - survey->own_shared_bytes, 0);
    else
        used = footprint_measure(&memory->footprint, tree, survey->interval_s,
                                 survey->node_shared_bytes, survey->own_shared_bytes);

    /* The last sample comes after the job's end, yet stands for time in which it ran. */
    if (largest > 0) {
        memory->used_bytes = (double)used;
        memory->swap_bytes = (double)(swap - forks_swap);
        memory->highest_bytes = fmax(memory->highest_bytes, memory->used_bytes);
    }
}

static void memory_read(void *state, struct survey *survey, double *values)
{
    struct memory *memory = state;
    const int64_t *totals = survey->tree.ledger.totals;

    raise_ceiling(memory, survey, totals[TALLY_MINOR_FAULTS]);
    measure(memory, survey);
    if (memory->first_oom_kills >= 0)
        survey->saw_oom_kill |= read_oom_kills(memory, survey) > memory->first_oom_kills;

    values[0] = memory->used_bytes;
    values[1] = memory->swap_bytes;
    values[2] = (double)totals[TALLY_MINOR_FAULTS];
    values[3] = (double)totals[TALLY_MAJOR_FAULTS];
}

/* The kernel's peak for a process includes files that it mapped, unseen, between two samples. They
 * come in 16 pages or more to a fault, so the ceiling keeps nearly all of them out. */
static int memory_describe(const void *state, const struct survey *survey, struct job *job,
                           struct node *node)
{
    const struct memory *memory = state;
    int64_t highest_bytes = survey->tree.highest_unmapped_bytes - survey->highest_own_shared_bytes;
    double between = fmin((double)highest_bytes, memory->ceiling_bytes);

    (void)job;
    node->memory_peak_bytes = fmax(memory->highest_bytes, between > 0 ? between : NAN);
    return 0;
}

static void memory_close(void *state, struct survey *survey)
{
    struct memory *memory = state;

    footprint_release(&memory->footprint);
    root_release(&survey->root, &memory->stat_file);
    root_release(&survey->root, &memory->events_file);
}

const struct source memory_source = {
    .name = "Job memory",
    .remedy = "Use Linux 4.5 or later, with a proc file system for this PID namespace on /proc.",
    .channels = {{METRIC_MEMORY_USED, SERIES_JOB, SERIES_TRAILING, .quantum = 4096},
                 {METRIC_SWAP, SERIES_JOB, SERIES_TRAILING, .quantum = 4096},
                 {METRIC_PAGE_FAULTS, SERIES_JOB, SERIES_COUNTER, .quantum = 1},
                 {METRIC_MAJOR_FAULTS, SERIES_JOB, SERIES_COUNTER, .quantum = 1}},
    .channel_count = 4,
    .state_bytes = sizeof(struct memory),
    .open = memory_open,
    .read = memory_read,
    .describe = memory_describe,
    .close = memory_close,
};
