#include "collect/ranks.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "collect/scan.h"

enum {
    /* The kernel books a thread's wait for a core only when that ends, so shorter looks are noisy.
     */
    MIN_LOOK_NS = 400000000,
    LOOKS_PER_AGE = 50,
    /* A thread that has run less than this part of the rank's busiest one is a helper. */
    HELPER_RATIO = 10,
    MAX_WRAPPERS = 6,
};

/* The inner launcher comes first: mpirun starts its daemons with srun. `mark` tells a launcher's
 * ranks from others, and `launch` is the first of some variables that tell one launch from another.
 */
static const struct convention {
    enum launcher launcher;
    const char *mark, *rank, *size, *launch[2];
} conventions[] = {
    {LAUNCHER_OPEN_MPI,
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_RANK",
     "OMPI_COMM_WORLD_SIZE",
     {"PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid"}},
    {LAUNCHER_MPICH, "MPI_LOCALRANKID", "PMI_RANK", "PMI_SIZE", {NULL}},
    {LAUNCHER_SRUN,
     "SLURM_STEP_NUM_TASKS",
     "SLURM_PROCID",
     "SLURM_STEP_NUM_TASKS",
     {"SLURM_STEP_ID"}},
    {LAUNCHER_NONE, "PMIX_RANK", "PMIX_RANK", NULL, {"PMIX_NAMESPACE"}},
    {LAUNCHER_NONE, "PMI_RANK", "PMI_RANK", "PMI_SIZE", {"PMI_JOBID"}},
    {0},
};

/* Names as the kernel cuts them. A dot may follow, as in mpirun.openmpi. */
static const char *const LAUNCHERS[] = {
    "mpirun", "mpiexec", "orterun", "prterun",   "prun",  "oshrun", "srun",  "aprun",
    "jsrun",  "blaunch", "pbsdsh",  "pbs_tmrsh", "pjrsh", "plexec", "ibrun", "charmrun",
    "flux",   "ssh",     "rsh",     "pdsh",      "clush", NULL};
static const char *const DAEMONS[] = {"orted", "prted", "hydra_pmi_proxy", "hydra_bstrap_pr", NULL};

static bool is_named(const struct process *process, const char *const *names)
{
    for (; *names; names++)
        if (text_starts_with(process->stat.name, *names) &&
            strchr(".", process->stat.name[strlen(*names)]))
            return true;
    return false;
}

const char *environment_block_get(const char *environment, size_t bytes, const char *name)
{
    size_t length = name ? strlen(name) : 0;

    for (const char *entry = environment; name && entry < environment + bytes;
         entry += strlen(entry) + 1)
        if (*entry == *name && strncmp(entry, name, length) == 0 && entry[length] == '=')
            return entry + length + 1;
    return NULL;
}

/* MPICH's ranks have no name for their launch, but their proxy has the address of its mpiexec. */
static const char *find_control_port(struct tree *tree, pid_t pid)
{
    static const char OPTION[] = "--control-port";
    struct process_stat stat;

    for (int depth = 0; depth < MAX_WRAPPERS && process_peek(tree->root, pid, &stat); depth++) {
        const char *words = root_read(tree->root, NULL, "proc/%d/cmdline", pid = stat.parent);
        const char *option =
            words ? memmem(words, tree->root->text.length, OPTION, sizeof(OPTION)) : NULL;
        if (option)
            return option + sizeof(OPTION);
    }
    return "";
}

static struct rank *add_rank(struct ranks *ranks, const struct rank_name *name)
{
    struct rank *rank = ranks->count < MAX_RANKS ? calloc(1, sizeof(*rank)) : NULL;

    if (!rank)
        return NULL;
    memcpy(&rank->name, name, sizeof(*name));
    rank->threads = rank->cores = NAN;
    HASH_ADD(hh, ranks->items, name, sizeof(*name), rank);
    if (!HASH_ADDED(rank)) {
        free(rank);
        return NULL;
    }
    rank->serial = ranks->count++;
    return rank;
}

static struct rank *identify(struct ranks *ranks, struct tree *tree, pid_t pid,
                             const struct convention *convention, const struct buffer *environment)
{
#define GET(name) environment_block_get(environment->data, environment->length, name)
    const char *launch = GET(convention->launch[0]) ?: GET(convention->launch[1]);
    int64_t number = scan_field(GET(convention->rank), 0);
    int64_t size = scan_field(GET(convention->size), 0);
    const char *job = convention->launcher == LAUNCHER_SRUN ? GET("SLURM_JOB_ID") : NULL;
#undef GET
    struct rank_name name = {.number = (int32_t)number};
    struct rank *rank;

    if (number < 0 || number >= INT32_MAX || size > INT32_MAX)
        return NULL;
    if (convention->launcher == LAUNCHER_MPICH)
        launch = find_control_port(tree, pid);
    snprintf(name.launch, sizeof(name.launch), "%s%s%s", job ? job : "", job ? "." : "",
             launch ? launch : "");
    HASH_FIND(hh, ranks->items, &name, sizeof(name), rank);
    if (!rank && (rank = add_rank(ranks, &name))) {
        rank->launcher = convention->launcher;
        rank->launch_size = (int32_t)larger(size, 0);
        ranks->found(ranks->context, rank, environment->data, environment->length);
    }
    return rank;
}

static bool is_below_launcher(const struct tree *tree, const struct process *process)
{
    for (int depth = 0; depth < MAX_WRAPPERS && (process = tree_find(tree, process->stat.parent));
         depth++)
        if (process->launches)
            return true;
    return false;
}

static void examine(struct ranks *ranks, struct tree *tree, struct process *process)
{
    bool is_launcher = is_named(process, LAUNCHERS);

    if (is_launcher || is_named(process, DAEMONS)) {
        ranks->launcher_count +=
            is_launcher && !process->launches && !is_below_launcher(tree, process);
        process->launches = true;
        process->rank = NULL;
    } else {
        const char *text = root_read(tree->root, NULL, "proc/%d/environ", process->pid);
        size_t bytes = text ? tree->root->text.length : 0;
        const struct convention *convention = conventions;
        struct buffer environment = {0};

        if (text && !bytes && process->first_sample == tree->sample) /* in the middle of exec */
            return;
        while (convention->mark && !environment_block_get(text, bytes, convention->mark))
            convention++;
        if (convention->mark)
            buffer_append(&environment, text, bytes);
        if (environment.length)
            process->rank = identify(ranks, tree, process->pid, convention, &environment);
        buffer_release(&environment);
    }
    memcpy(process->examined_name, process->stat.name, sizeof(process->examined_name));
}

static void add_up(struct process *process)
{
    struct rank *rank = process->rank;
    const struct usage *usage = &process->stat.usage;

    rank->ended = false;
    add_bounded(&rank->sums.cpu_ns, usage->own[TALLY_CPU_NS] + usage->pooled[TALLY_CPU_NS]);
    if (usage->own[TALLY_CPU_NS] >= rank->sums.top_cpu_ns) {
        rank->sums.top_cpu_ns = usage->own[TALLY_CPU_NS];
        rank->pid = process->pid;
    }
    for (size_t i = 0; i < process->thread_count; i++) {
        const struct thread *thread = &process->threads[i];
        add_bounded(&rank->sums.busy_ns, thread->run_ns + thread->queued_ns);
        rank->sums.top_run_ns = larger(rank->sums.top_run_ns, thread->run_ns);
        rank->sums.threads++;
    }
}

/* OpenMP binds each thread by itself, and the first one's CPUs are then not the rank's. */
static void add_affinity(struct process *process)
{
    struct rank *rank = process->rank;

    for (size_t i = 0; i < process->thread_count; i++) {
        struct cpu_list cpus = {0};
        if (process->threads[i].run_ns < rank->sums.top_run_ns / HELPER_RATIO ||
            sched_getaffinity(process->threads[i].id, sizeof(cpus), (cpu_set_t *)&cpus) < 0)
            continue;
        for (size_t word = 0; word < MAX_CPUS / 64; word++)
            rank->sums.cpus.bits[word] |= cpus.bits[word];
    }
}

static void look_at(struct rank *rank, struct tree *tree, int64_t now_ns)
{
    static const struct cpu_list none;
    double threads = NAN;

    if (rank->looked_ns && now_ns - rank->looked_ns < MIN_LOOK_NS)
        return;
    if (rank->looked_ns && tree->thread_totals.has_schedstat)
        threads = fmin(round((double)larger(rank->sums.busy_ns - rank->looked_busy_ns, 0) /
                             (double)(now_ns - rank->looked_ns)),
                       (double)rank->sums.threads);
    rank->looked_ns = now_ns;
    rank->looked_busy_ns = rank->sums.busy_ns;
    if (threads < rank->threads || memcmp(&rank->sums.cpus, &none, sizeof(none)) == 0)
        return;
    if (memcmp(&rank->sums.cpus, &rank->cpus, sizeof(rank->cpus)) != 0) {
        rank->cpus = rank->sums.cpus;
        rank->cores = cpu_list_cores(tree->root, &rank->cpus);
        rank->changed = true;
    }
    rank->changed |= !isnan(threads) && threads != rank->threads;
    rank->threads = threads;
}

void ranks_update(struct ranks *ranks, struct tree *tree, int64_t now_ns)
{
    uint32_t known = ranks->count;
    struct process *process = NULL;

    for (struct rank *rank = ranks->items; rank; rank = rank->hh.next) {
        memset(&rank->sums, 0, sizeof(rank->sums));
        rank->ended = true;
    }
    while ((process = tree_next(tree, process))) {
        const struct process *parent =
            process->stat.forked ? tree_find(tree, process->stat.parent) : NULL;
        /* Until it calls exec, a process shows the environment of its parent. */
        if (parent)
            process->rank = parent->rank;
        else if (!process->stat.forked && process->stat.state != 'Z' &&
                 strcmp(process->examined_name, process->stat.name) != 0)
            examine(ranks, tree, process);
        if (process->rank)
            add_up(process);
    }

    bool looks = ranks->count > known || now_ns >= ranks->look_due_ns;
    ranks->first_ns = ranks->first_ns ? ranks->first_ns : now_ns;
    if (looks) {
        int64_t pause_ns = ranks->count > known ? 0 : (now_ns - ranks->first_ns) / LOOKS_PER_AGE;
        ranks->look_due_ns = now_ns + larger(pause_ns, MIN_LOOK_NS);
    }
    while (looks && ranks->items && (process = tree_next(tree, process)))
        if (process->rank)
            add_affinity(process);
    for (struct rank *rank = ranks->items; rank; rank = rank->hh.next) {
        rank->cpu_s = fmax(rank->cpu_s, (double)rank->sums.cpu_ns / 1e9);
        rank->changed |= rank->ended || rank->serial >= known;
        if (looks && !rank->ended)
            look_at(rank, tree, now_ns);
    }
}

void ranks_forget_ended(struct ranks *ranks)
{
    struct rank *rank, *next;

    HASH_ITER (hh, ranks->items, rank, next) {
        if (rank->ended) {
            /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of uthash's head */
            HASH_DEL(ranks->items, rank);
            free(rank);
        }
    }
}

void ranks_release(struct ranks *ranks)
{
    for (struct rank *rank = ranks->items; rank; rank = rank->hh.next)
        rank->ended = true;
    ranks_forget_ended(ranks);
}
