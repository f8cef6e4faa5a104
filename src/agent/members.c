#include "agent/members.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/moment.h"
#include "base/array.h"
#include "collect/scan.h"

#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif

enum {
    MAX_MEMBERS = 4096, /* 2.5 MB; the cgroup's totals still hold any further ones */
    MAX_DEPTH = 8,      /* Slurm makes three levels, and a container may add some */
};

struct member {
    struct process process;
    int missed_listings;
    bool memory_is_stale; /* it has run since that was read */
};

static struct member *member_of(struct process *process)
{
    return (struct member *)process;
}

int census_open(struct census *census, struct root *root)
{
    *census = (struct census){
        .root = root,
        .lent = calloc(1, sizeof(*census->lent)),
        .exits = epoll_create1(EPOLL_CLOEXEC),
        /* A captured tree has no "self". There, each thread shows what it has. */
        .has_schedstat = !root->live || root_has(root, "proc/self/schedstat"),
        .newest_pid = -1,
    };
    if (census->lent)
        census->lent->root = root;
    return census->lent && census->exits >= 0 ? 0 : -1;
}

void census_close(struct census *census)
{
    if (!census->root)
        return;
    root_release(census->root, &census->load_file);
    if (census->exits >= 0)
        close(census->exits);
    free(census->lent);
}

void census_read_newest_pid(struct census *census)
{
    census->newest_pid = scan_field(root_read(census->root, &census->load_file, "proc/loadavg"), 4);
}

void members_open(struct members *members, const struct census *census)
{
    *members = (struct members){.thread_totals.has_schedstat = census->has_schedstat};
    footprint_start(&members->footprint);
}

static struct process *find(const struct members *members, pid_t pid)
{
    struct process *process;

    HASH_FIND_INT(members->processes, &pid, process);
    return process;
}

static void release(struct members *members, struct root *root, struct process *process)
{
    HASH_DEL(members->processes, process);
    threads_release(root, process, &members->thread_totals);
    process_release_files(root, process);
    free(process);
}

void members_dismiss_sentinels(struct members *members)
{
    while (members->sentinel_count)
        close(members->sentinels[--members->sentinel_count].descriptor);
}

void members_close(struct members *members, struct census *census)
{
    struct process *process, *next;

    members_dismiss_sentinels(members);
    HASH_ITER (hh, members->processes, process, next)
        release(members, census->root, process);
    footprint_release(&members->footprint);
    *members = (struct members){0};
}

static void add(struct members *members, struct root *root, pid_t pid)
{
    struct process *process =
        HASH_COUNT(members->processes) < MAX_MEMBERS ? calloc(1, sizeof(struct member)) : NULL;

    if (!process)
        return;
    process->pid = pid;
    process->first_sample = members->sample + 1;
    if (process_read_stat(root, process) >= PROCESS_IDLE)
        HASH_ADD_INT(members->processes, pid, process);
    if (!HASH_ADDED(process)) {
        process_release_files(root, process);
        free(process);
    }
}

struct pid_list {
    pid_t *items;
    size_t count;
};

/* A folder has two links, and one for each folder in it. That spares listing a cgroup's files. */
static bool is_leaf(const struct root *root, const char *path)
{
    struct stat status;

    return fstatat(root->descriptor, path, &status, 0) == 0 && status.st_nlink == 2;
}

static void list_folder(struct root *root, char path[PATH_MAX], int depth, struct pid_list *pids)
{
    size_t length = strlen(path);
    struct listing listing;

    /* Opened anew each time, because version 1 gives a descriptor the same list again. */
    for (const char *line = root_read(root, NULL, "%s/cgroup.procs", path); line;
         line = scan_next_line(line)) {
        int64_t pid = scan_field(line, 0);
        pid_t *added = pid >= 0 && pid <= INT_MAX ? ARRAY_APPEND(pids->items, pids->count) : NULL;
        if (added)
            *added = (pid_t)pid;
    }
    if (depth == MAX_DEPTH || is_leaf(root, path))
        return;
    listing_open(&listing, root, "%s", path);
    for (const char *name; (name = listing_next(&listing));)
        if (listing.is_folder &&
            (size_t)snprintf(path + length, PATH_MAX - length, "/%s", name) < PATH_MAX - length)
            list_folder(root, path, depth + 1, pids);
    path[length] = '\0';
    listing_close(&listing);
}

static int compare_ages(const struct process *a, const struct process *b)
{
    if (a->stat.start_ticks != b->stat.start_ticks)
        return a->stat.start_ticks < b->stat.start_ticks ? -1 : 1;
    return a->pid - b->pid;
}

void members_list(struct members *members, struct census *census, const char *folder)
{
    struct pid_list pids = {0};
    char path[PATH_MAX];
    bool grew = false;

    snprintf(path, sizeof(path), "%s", folder);
    list_folder(census->root, path, 0, &pids);
    members->listed = pids.count;
    for (struct process *process = members->processes; process; process = process->hh.next)
        member_of(process)->missed_listings++;
    for (size_t i = 0; i < pids.count; i++) {
        struct process *process = find(members, pids.items[i]);
        if (process)
            member_of(process)->missed_listings = 0;
        else if (pids.items[i] > 0) /* 0 stands for one in another PID namespace */
            add(members, census->root, pids.items[i]);
        grew |= !process;
    }
    free(pids.items);
    if (grew)
        HASH_SORT(members->processes, compare_ages);
}

/* Most of a job's processes only wait for others. One system call shows that. */
static bool sleeps_on(const struct process *process)
{
    return process->has_clock && process->stat.state == 'S' && process->running_threads == 0 &&
           process->io_threads == 0 &&
           moment_of(process->clock) == process->stat.usage.own[TALLY_CPU_NS];
}

static void read_process(struct members *members, struct root *root, struct process *process)
{
    struct member *member = member_of(process);
    bool is_new = process->first_sample == members->sample;

    bool stirred = is_new || !sleeps_on(process);
    enum process_news news = stirred ? process_read_stat(root, process) : PROCESS_IDLE;
    /* A listing can miss a process that moves between two of the job's cgroups, and lacks zombies,
     * whose totals have yet to reach their parents. */
    process->gone =
        news == PROCESS_GONE || (member->missed_listings > 1 && process->stat.state != 'Z');
    if (process->gone || !stirred || news == PROCESS_UNREADABLE)
        return;
    member->memory_is_stale = true;
    process_read_io(root, process);
    process->stranger = strcmp(process->stat.name, "slurmstepd") == 0;
    if (process->stranger)
        return;
    if (is_new && !root->live &&
        !root_has(root, "proc/%d/task/%d/schedstat", process->pid, process->pid))
        members->thread_totals.has_schedstat = false;
    threads_update(root, process, &members->thread_totals, is_new);
}

/* From the youngest, so that totals are handed up through parents that are gone too. */
static void bury(struct members *members, struct root *root)
{
    struct process *process = members->processes, *older;

    while (process && process->hh.next)
        process = process->hh.next;
    for (; process; process = older) {
        older = process->hh.prev;
        if (!process->gone)
            continue;
        struct process *parent = find(members, process->stat.parent);
        if (parent)
            ledger_inherit(parent, process);
        members->lost_one = true;
        release(members, root, process);
    }
}

void members_update(struct members *members, struct census *census)
{
    struct ledger *ledger = &census->lent->ledger;

    members->sample++;
    members->lost_one = false;
    /* A parent is read first: a child that is then still there is not yet in the parent's totals.
     */
    for (struct process *process = members->processes; process; process = process->hh.next)
        read_process(members, census->root, process);
    bury(members, census->root);

    members->live_threads = members->running_threads = members->io_threads = 0;
    memcpy(ledger->totals, members->totals, sizeof(members->totals));
    for (struct process *process = members->processes; process; process = process->hh.next) {
        ledger_settle(ledger, census->root, process);
        members->io_readable |= process->io_readable;
        if (process->stranger)
            continue;
        members->live_threads += process_live_threads(process);
        members->running_threads += process->running_threads;
        members->io_threads += process->io_threads;
    }
    memcpy(members->totals, ledger->totals, sizeof(members->totals));
}

static bool is_launched(const struct members *members, const struct process *process)
{
    const struct process *parent = find(members, process->stat.parent);

    return !parent || parent->stranger;
}

static void post(struct members *members, struct census *census, pid_t pid, void *owner)
{
    struct epoll_event event = {.events = EPOLLIN | EPOLLONESHOT, .data.ptr = owner};
    int descriptor = (int)syscall(SYS_pidfd_open, pid, 0);

    if (descriptor < 0)
        return;
    epoll_ctl(census->exits, EPOLL_CTL_ADD, descriptor, &event);
    members->sentinels[members->sentinel_count++] = (struct sentinel){pid, descriptor};
}

void members_post_sentinels(struct members *members, struct census *census, void *owner)
{
    pid_t chosen[MAX_SENTINELS];
    size_t count = 0;

    /* Those that Slurm has started come first, then their oldest descendants. */
    for (int launched = 1; census->root->live && launched >= 0; launched--)
        for (const struct process *process = members->processes; process && count < MAX_SENTINELS;
             process = process->hh.next)
            if (!process->stranger && process_live_threads(process) > 0 &&
                is_launched(members, process) == launched)
                chosen[count++] = process->pid;

    bool same = count == members->sentinel_count;
    for (size_t i = 0; same && i < count; i++)
        same = chosen[i] == members->sentinels[i].pid;
    if (same)
        return;
    members_dismiss_sentinels(members);
    for (size_t i = 0; i < count; i++)
        post(members, census, chosen[i], owner);
}

double members_measure_memory(struct members *members, struct census *census, double interval_s,
                              double *swap_bytes)
{
    struct tree *view = census->lent;

    *swap_bytes = members->live_threads ? 0 : NAN;
    if (!members->live_threads)
        return NAN;
    view->processes = members->processes;
    view->sample = members->sample;
    for (struct process *process = NULL; (process = tree_next(view, process));) {
        if (member_of(process)->memory_is_stale)
            process_read_memory(census->root, process, threads_find_live(process));
        member_of(process)->memory_is_stale = false;
        *swap_bytes += (double)process->memory.swap_bytes;
    }
    return (double)footprint_measure(&members->footprint, view, interval_s, -1, 0);
}
