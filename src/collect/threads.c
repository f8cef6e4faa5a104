#include "collect/threads.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "collect/scan.h"

enum {
    MAX_THREADS = 32768 /* 2 MB; the CPU time of any further ones still counts */
};

/* Parts of the names of kernel functions in which an uninterruptible sleep is not one for I/O. */
static const char *const NOT_IO[] = {
    /* vfork and posix_spawn, until the child calls exec */
    "fork", "clone",
    /* frozen, when running or in an ordinary sleep */
    "refrigerator", "nanosleep", "futex", "sigtimedwait", "unix_stream",
    /* the lock on the address space, and other waits within the kernel */
    "rwsem", "mmap", "munmap", "mprotect", "madvise", "vma", "addr_fault", "migration", "rcu",
    "affine", "de_thread", "coredump", "do_exit"};

static bool waits_for_io(struct root *root, const struct process *process, struct thread *thread)
{
    const char *place = root_read(root, NULL, "proc/%d/task/%d/wchan", process->pid, thread->id);

    /* Where the kernel does not tell, a thread that has children may well be in vfork. */
    if (!place || strlen(place) <= 1)
        return scan_field(root_read(root, &thread->children_file, "proc/%d/task/%d/children",
                                    process->pid, thread->id),
                          0) < 0;
    for (size_t i = 0; i < ARRAY_LENGTH(NOT_IO); i++)
        if (strstr(place, NOT_IO[i]))
            return false;
    return true;
}

/* False if the thread has ended. */
static bool read_times(struct root *root, pid_t pid, struct thread *thread,
                       struct thread_totals *totals)
{
    const char *cursor =
        root_read(root, &thread->schedstat_file, "proc/%d/task/%d/schedstat", pid, thread->id);
    int64_t run_ns = scan_number(&cursor), queued_ns = scan_number(&cursor);
    int64_t switches = scan_number(&cursor);

    if (switches < 0)
        return false;
    /* Totals step back when a thread calls exec and takes over the leader's id. */
    add_bounded(&totals->queued_ns, larger(queued_ns - thread->queued_ns, 0));
    add_bounded(&totals->switches, larger(switches - thread->switches, 0));
    thread->stirred |= run_ns != thread->run_ns || switches != thread->switches;
    thread->run_ns = run_ns;
    thread->queued_ns = queued_ns;
    thread->switches = switches;
    return true;
}

static bool read_state(struct root *root, const struct process *process, struct thread *thread)
{
    struct process_stat stat;

    if (thread->id == process->pid) {
        thread->state = process->stat.state;
        return true;
    }
    if (!thread->stirred)
        return true;
    const char *text =
        root_read(root, &thread->stat_file, "proc/%d/task/%d/stat", process->pid, thread->id);
    if (!process_parse_stat(root, text, &stat))
        return false;
    thread->state = stat.state;
    return true;
}

static void release_thread(struct root *root, struct thread *thread, struct thread_totals *totals)
{
    root_release(root, &thread->schedstat_file);
    root_release(root, &thread->stat_file);
    root_release(root, &thread->children_file);
    totals->followed--;
}

/* Reads the threads from `first` on, and drops those that have ended. */
static void read_threads(struct root *root, struct process *process, size_t first,
                         struct thread_totals *totals, bool thorough)
{
    size_t kept = first;

    for (size_t i = first; i < process->thread_count; i++) {
        struct thread *thread = &process->threads[i];

        thread->stirred = thorough || !totals->has_schedstat || thread->state != 'S';
        if ((totals->has_schedstat && !read_times(root, process->pid, thread, totals)) ||
            !read_state(root, process, thread)) {
            release_thread(root, thread, totals);
            continue;
        }
        /* I is an uninterruptible sleep that is kept out of the load average, as Lustre's are. */
        bool blocked = thread->state == 'D' || thread->state == 'I';
        bool for_io = blocked && waits_for_io(root, process, thread);
        process->running_threads += thread->state == 'R';
        process->io_threads += for_io;
        process->held_threads += blocked && !for_io;
        process->threads[kept++] = *thread;
    }
    process->thread_count = kept;
}

static int compare_ids(const void *left, const void *right)
{
    const struct thread *a = left, *b = right;

    return (a->id > b->id) - (a->id < b->id);
}

static void add_thread(struct process *process, pid_t id, struct thread_totals *totals)
{
    struct thread *thread = totals->followed < MAX_THREADS
                                ? ARRAY_APPEND(process->threads, process->thread_count)
                                : NULL;
    if (thread) {
        thread->id = id;
        totals->followed++;
    }
}

static void add_new_threads(struct root *root, struct process *process,
                            struct thread_totals *totals)
{
    size_t known = process->thread_count;
    struct listing listing;

    if (known == 0 && process->stat.threads == 1) {
        add_thread(process, process->pid, totals);
        return;
    }
    if (known > 1)
        qsort(process->threads, known, sizeof(*process->threads), compare_ids);
    listing_open(&listing, root, "proc/%d/task", process->pid);
    for (const char *name; (name = listing_next(&listing));) {
        struct thread key = {.id = (pid_t)scan_field(name, 0)};
        if (!known || !bsearch(&key, process->threads, known, sizeof(key), compare_ids))
            add_thread(process, key.id, totals);
    }
    listing_close(&listing);
}

void threads_update(struct root *root, struct process *process, struct thread_totals *totals,
                    bool thorough)
{
    process->running_threads = process->io_threads = process->held_threads = 0;
    read_threads(root, process, 0, totals, thorough);

    size_t known = process->thread_count;
    if ((int64_t)known < process->stat.threads) {
        add_new_threads(root, process, totals);
        read_threads(root, process, known, totals, thorough);
    }
}

void threads_release(struct root *root, struct process *process, struct thread_totals *totals)
{
    for (size_t i = 0; i < process->thread_count; i++)
        release_thread(root, &process->threads[i], totals);
    free(process->threads);
}

pid_t threads_find_live(const struct process *process)
{
    for (size_t i = 0; process->stat.state == 'Z' && i < process->thread_count; i++)
        if (process->threads[i].state != 'Z')
            return process->threads[i].id;
    return process->pid;
}
