#include "collect/tree.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "collect/scan.h"

enum {
    /* About 8 MB. Further ones are counted when their parents reap them. */
    MAX_PROCESSES = 12000,
    /* A sleeping thread can be handed another's children, so now and then all are asked. */
    THOROUGH_EVERY = 8,
};

static struct process *find_any(const struct tree *tree, pid_t pid)
{
    struct process *process;

    HASH_FIND(hh, tree->processes, &pid, sizeof(pid), process);
    return process;
}

struct process *tree_find(const struct tree *tree, pid_t pid)
{
    struct process *process = find_any(tree, pid);

    return process && !process->stranger ? process : NULL;
}

bool tree_is_stranger(const struct tree *tree, pid_t pid)
{
    return find_any(tree, pid) && !tree_find(tree, pid);
}

struct process *tree_next(const struct tree *tree, const struct process *process)
{
    struct process *next = process ? process->hh.next : tree->processes;

    while (next && next->stranger)
        next = next->hh.next;
    return next;
}

static struct process *add_process(struct tree *tree, pid_t pid)
{
    struct process *process =
        HASH_COUNT(tree->processes) < MAX_PROCESSES ? calloc(1, sizeof(*process)) : NULL;

    if (!process)
        return NULL;
    process->pid = pid;
    process->first_sample = tree->sample;
    HASH_ADD(hh, tree->processes, pid, sizeof(pid), process);
    if (HASH_ADDED(process))
        return process;
    free(process);
    return NULL;
}

static void remove_process(struct tree *tree, struct process *process)
{
    HASH_DEL(tree->processes, process);
    struct thread_totals ignored = {.followed = process->thread_count};
    threads_release(tree->root, process, process->fosters ? &ignored : &tree->thread_totals);
    process_release_files(tree->root, process);
    free(process);
}

static bool is_parent_in_job(const struct tree *tree, pid_t parent)
{
    const struct process *known = find_any(tree, parent);

    return parent == tree->recorder.pid || (known && (!known->stranger || known->fosters));
}

/* The kernel may skip a child when another ends during the read. That loses nothing: a known
 * process is followed without these lists, and a new one is found next time or counted by its
 * parent. */
static void add_children(struct tree *tree, struct process *parent)
{
    for (size_t i = 0; tree->has_children_files && i < parent->thread_count; i++) {
        struct thread *thread = &parent->threads[i];
        if (!thread->stirred)
            continue;
        const char *cursor = root_read(tree->root, &thread->children_file,
                                       "proc/%d/task/%d/children", parent->pid, thread->id);
        for (pid_t pid; (pid = (pid_t)scan_number(&cursor)) > 0;)
            if (!find_any(tree, pid))
                add_process(tree, pid);
    }
}

/* For kernels without lists of children: looks at the processes whose ids are new. The ids of the
 * update before count as new too, since a process has its id a moment before it shows. */
static void add_from_all_processes(struct tree *tree)
{
    const char *load = root_read(tree->root, &tree->last_pid_file, "proc/loadavg");
    int64_t newest = scan_field(load, 4), oldest = tree->last_pids[0];
    bool ordered = oldest > 0 && oldest <= tree->last_pids[1] && tree->last_pids[1] <= newest;
    struct listing listing;
    struct process_stat stat;

    tree->last_pids[0] = tree->last_pids[1];
    tree->last_pids[1] = newest;
    if (ordered && newest == oldest && tree->sample % THOROUGH_EVERY != 0)
        return;
    listing_open(&listing, tree->root, "proc");
    for (const char *name; (name = listing_next(&listing));) {
        pid_t pid = (pid_t)scan_field(name, 0);
        bool old = ordered && (pid <= oldest || pid > newest) && tree->sample % THOROUGH_EVERY != 0;

        if (pid > 0 && !old && !find_any(tree, pid) && process_peek(tree->root, pid, &stat) &&
            is_parent_in_job(tree, stat.parent))
            add_process(tree, pid);
    }
    listing_close(&listing);
}

/* For a parent whose own threads do not count. */
static void add_children_of_outsider(struct tree *tree, struct process *parent)
{
    struct thread_totals ignored = {.followed = parent->thread_count};

    threads_update(tree->root, parent, &ignored, true);
    add_children(tree, parent);
}

static void add_new_processes(struct tree *tree)
{
    process_read_stat(tree->root, &tree->recorder);
    if (tree->has_children_files)
        add_children_of_outsider(tree, &tree->recorder);
    else
        add_from_all_processes(tree);
}

static void note_highest_memory(struct tree *tree, const struct process_memory *memory)
{
    tree->highest_resident_bytes =
        larger(tree->highest_resident_bytes, memory->highest_resident_bytes);
    tree->highest_file_bytes = larger(tree->highest_file_bytes, memory->highest_file_bytes);
    tree->highest_unmapped_bytes = larger(
        tree->highest_unmapped_bytes, memory->highest_resident_bytes - memory->highest_file_bytes);
}

/* A program that is just starting has yet to load the probe. So its absence counts only when it is
 * seen twice, or with more data moved than the loader reads before it. */
static void look_for_probe(struct tree *tree, struct process *process)
{
    static const int64_t loader_bytes = 8192;
    const int64_t *now = process->stat.usage.pooled, *counted = process->counted.pooled;
    int64_t moved_bytes = larger(now[TALLY_READ_BYTES] - counted[TALLY_READ_BYTES],
                                 now[TALLY_WRITTEN_BYTES] - counted[TALLY_WRITTEN_BYTES]);
    bool moved_data = !process->io_readable || moved_bytes > 0;
    int64_t address = process->stat.stack_address;

    if (!tree->find_probe || (!moved_data && !process->seems_unprobed) ||
        (address && address == process->probed_stack_address))
        return;
    enum probe_presence presence = tree->find_probe(tree->context, process->pid);
    if (presence == PROBE_UNKNOWN)
        return;
    process->unprobed =
        presence == PROBE_ABSENT && (process->seems_unprobed || moved_bytes > loader_bytes);
    process->seems_unprobed = presence == PROBE_ABSENT;
    if (presence == PROBE_PRESENT)
        process->probed_stack_address = address;
}

static void read_process(struct tree *tree, struct process *process)
{
    bool is_new = !process->stat.state;
    bool thorough = process->lost_child || tree->sample % THOROUGH_EVERY == 0;
    enum process_news news = process_read_stat(tree->root, process);

    process->visit = tree->visit;
    /* The id of a new process may have passed to another since it was listed. */
    if (is_new && (news < PROCESS_IDLE ||
                   !(process->adopted || is_parent_in_job(tree, process->stat.parent))))
        news = PROCESS_GONE;
    process->gone = news == PROCESS_GONE;
    if (news >= PROCESS_IDLE && process->fosters && tree->has_children_files)
        add_children_of_outsider(tree, process);
    if (news < PROCESS_IDLE || process->stranger)
        return;
    if (news == PROCESS_IDLE && !thorough &&
        process->running_threads + process->io_threads + process->held_threads == 0)
        return;

    process_read_io(tree->root, process);
    look_for_probe(tree, process);
    threads_update(tree->root, process, &tree->thread_totals, thorough);
    process_read_memory(tree->root, process, threads_find_live(process));
    note_highest_memory(tree, &process->memory);
    add_children(tree, process);
    process->lost_child = false;
}

/* Books the processes of this visit that come after `top`, or all of them, children first. As a
 * parent is read before its children, it never holds the totals of one that seems to live on. */
static void settle_after(struct tree *tree, const struct process *top)
{
    const UT_hash_table *table = tree->processes ? tree->processes->hh.tbl : NULL;
    struct process *process = table ? ELMT_FROM_HH(table, table->tail) : NULL;

    for (struct process *previous; process && process != top; process = previous) {
        previous = process->hh.prev;
        if (process->visit != tree->visit)
            continue;
        if (process->gone) {
            struct process *parent = tree_find(tree, process->stat.parent);
            if (parent) {
                ledger_inherit(parent, process);
                parent->lost_child = true;
            }
            remove_process(tree, process);
        } else if (!process->stranger) {
            ledger_settle(&tree->ledger, tree->root, process);
        }
    }
}

void tree_update(struct tree *tree)
{
    if (tree->unavailable)
        return;
    tree->sample++;
    tree->visit++;
    add_new_processes(tree);
    for (struct process *process = tree->processes; process; process = process->hh.next)
        read_process(tree, process);
    settle_after(tree, NULL);

    tree->live_threads = tree->running_threads = tree->io_threads = 0;
    for (const struct process *process = NULL; (process = tree_next(tree, process));) {
        add_bounded(&tree->live_threads, process_live_threads(process));
        tree->running_threads += process->running_threads;
        tree->io_threads += process->io_threads;
    }
}

/* Reads the recorder's I/O totals, which take in those of a child as it is reaped. Unlike the
 * child's own file, they can be read even if it was setuid. */
static bool read_recorder_io(struct tree *tree, int64_t tallies[TALLY_COUNT])
{
    struct process *recorder = &tree->recorder;

    return process_parse_io(root_read(tree->root, &recorder->io_file, "proc/%d/io", recorder->pid),
                            tallies);
}

/* Reads a process, and books its descendants. NULL if it cannot be followed. */
static struct process *visit_family(struct tree *tree, pid_t pid)
{
    struct process *top = find_any(tree, pid);

    if (tree->unavailable || (!top && !(top = add_process(tree, pid))))
        return NULL;
    tree->visit++;
    read_process(tree, top);
    /* It may have reaped children since the last sample, and needs the credit for them now. */
    for (struct process *process = top->hh.next; process; process = process->hh.next) {
        const struct process *parent = tree_find(tree, process->stat.parent);
        if ((parent && parent->visit == tree->visit) || (!process->stat.state && top->adopted))
            read_process(tree, process);
    }
    settle_after(tree, top);
    return top;
}

void tree_adopt(struct tree *tree, pid_t pid, bool fosters)
{
    struct process *process = find_any(tree, pid);

    if (tree->unavailable || process || !(process = add_process(tree, pid)))
        return;
    process->adopted = true;
    process->stranger = process->fosters = fosters;
}

void tree_settle(struct tree *tree, pid_t pid)
{
    struct process *top = visit_family(tree, pid);

    if (top && top->gone)
        remove_process(tree, top);
    else if (top && !top->stranger)
        ledger_settle(&tree->ledger, tree->root, top);
}

size_t tree_children(const struct tree *tree, pid_t pid, pid_t *children, size_t room)
{
    size_t count = 0;

    for (const struct process *process = NULL; (process = tree_next(tree, process));)
        if (process->stat.parent == pid && process->stat.state != 'Z' && count < room)
            children[count++] = process->pid;
    return count;
}

void tree_before_reap(struct tree *tree, pid_t pid)
{
    if (!visit_family(tree, pid))
        return;
    tree->knows_io_before_reap = read_recorder_io(tree, tree->io_before_reap);
    if (tree->root->live) /* that very read */
        tree->io_before_reap[TALLY_READ_BYTES] += (int64_t)tree->root->text.length;
}

static int64_t time_ns(struct timeval time)
{
    return time.tv_sec * INT64_C(1000000000) + time.tv_usec * 1000;
}

/* Puts the exact totals of wait4() in the place of stat's rounded ones. */
static void take_final_usage(struct tree *tree, struct process *process, const struct rusage *usage)
{
    struct usage *known = &process->stat.usage;
    bool had_children = known->pooled[TALLY_MINOR_FAULTS] > 0 || known->pooled[TALLY_CPU_NS] > 0;
    int64_t totals[TALLY_COUNT] = {
        [TALLY_CPU_NS] = time_ns(usage->ru_utime) + time_ns(usage->ru_stime),
        [TALLY_SYSTEM_NS] = time_ns(usage->ru_stime),
        [TALLY_MINOR_FAULTS] = usage->ru_minflt,
        [TALLY_MAJOR_FAULTS] = usage->ru_majflt,
    };

    for (int tally = 0; tally < TALLY_FIRST_IO; tally++) {
        if (had_children)
            known->pooled[tally] = totals[tally] - known->own[tally];
        else
            known->own[tally] = totals[tally];
    }
    if (tree->knows_io_before_reap && read_recorder_io(tree, totals))
        for (int tally = TALLY_FIRST_IO; tally < TALLY_COUNT; tally++)
            known->pooled[tally] =
                larger(known->pooled[tally], totals[tally] - tree->io_before_reap[tally]);

    /* This peak may be that of any descendant, with any of the mapped files that were seen. */
    struct process_memory memory = {.highest_resident_bytes = usage->ru_maxrss * 1024,
                                    .highest_file_bytes = tree->highest_file_bytes};
    note_highest_memory(tree, &memory);
}

void tree_after_reap(struct tree *tree, pid_t pid, const struct rusage *usage)
{
    struct process *process = find_any(tree, pid), untracked = {.pid = pid};

    if (!process || !process->stranger) {
        struct process *reaped = process ? process : &untracked;
        if (!reaped->stat.state)
            strcpy(reaped->stat.name, "unknown");
        take_final_usage(tree, reaped, usage);
        ledger_settle(&tree->ledger, tree->root, reaped);
    }
    if (process)
        remove_process(tree, process);
}

static const char *why_unavailable(struct tree *tree)
{
    struct root *root = tree->root;

    if (root->live && scan_field(root_read(root, NULL, "proc/self/stat"), 0) != getpid())
        return "/proc belongs to another PID namespace";
    if (process_read_stat(root, &tree->recorder) < PROCESS_IDLE)
        return "/proc/PID/stat cannot be read";
    return NULL;
}

void tree_open(struct tree *tree, struct root *root, pid_t recorder)
{
    tree->root = root;
    tree->recorder.pid = recorder;
    tree->unavailable = why_unavailable(tree);
    if (tree->unavailable)
        return;
    tree->has_children_files = root_has(root, "proc/%d/task/%d/children", recorder, recorder);
    /* A kernel that keeps no such figures either lacks the file or gives zeros. */
    tree->thread_totals.has_schedstat =
        scan_field(root_read(root, NULL, "proc/%d/task/%d/schedstat", recorder, recorder), 2) > 0;

    add_new_processes(tree);
    for (struct process *process = tree->processes; process; process = process->hh.next) {
        process->stranger = true;
        process_read_stat(root, process);
    }
}

void tree_close(struct tree *tree)
{
    if (!tree->root)
        return;
    while (tree->processes)
        /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): it loses track of uthash's head */
        remove_process(tree, tree->processes);
    threads_release(tree->root, &tree->recorder, &tree->thread_totals);
    process_release_files(tree->root, &tree->recorder);
    root_release(tree->root, &tree->last_pid_file);
}
