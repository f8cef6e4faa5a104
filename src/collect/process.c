#include "collect/process.h"

#include <errno.h>
#include <signal.h>
#include <string.h>

#include "collect/scan.h"

/* The numbers of the fields in proc_pid_stat(5). */
enum {
    FIELD_PARENT = 4,
    FIELD_FLAGS = 9,
    FIELD_MINOR_FAULTS = 10,
    FIELD_CHILD_MINOR_FAULTS = 11,
    FIELD_MAJOR_FAULTS = 12,
    FIELD_CHILD_MAJOR_FAULTS = 13,
    FIELD_USER = 14,
    FIELD_SYSTEM = 15,
    FIELD_CHILD_USER = 16,
    FIELD_CHILD_SYSTEM = 17,
    FIELD_THREADS = 20,
    FIELD_START = 22,
    FIELD_RESIDENT = 24,
    FIELD_STACK = 28,
    FIELD_IGNORED_SIGNALS = 33,
};

static const int64_t FLAG_FORKED_WITHOUT_EXEC = 0x40; /* the kernel's PF_FORKNOEXEC */

static void fill_tallies(const struct root *root, int64_t tallies[TALLY_COUNT], int64_t user_ticks,
                         int64_t system_ticks, int64_t minor_faults, int64_t major_faults)
{
    int64_t most_ticks = INT64_MAX / 8 / root->tick_ns;

    tallies[TALLY_SYSTEM_NS] = smaller(system_ticks, most_ticks) * root->tick_ns;
    tallies[TALLY_CPU_NS] = smaller(user_ticks + system_ticks, most_ticks) * root->tick_ns;
    tallies[TALLY_MINOR_FAULTS] = minor_faults;
    tallies[TALLY_MAJOR_FAULTS] = major_faults;
}

bool process_parse_stat(const struct root *root, const char *text, struct process_stat *stat)
{
    /* The name can hold anything, brackets included, but no later field has one. */
    const char *open = text ? strchr(text, '(') : NULL, *close = open ? strrchr(open, ')') : NULL;
    int64_t fields[FIELD_IGNORED_SIGNALS + 1];

    if (!close || close[1] != ' ' || !close[2])
        return false;
    const char *cursor = close + 3;
    for (int field = FIELD_PARENT; field <= FIELD_IGNORED_SIGNALS; field++)
        fields[field] = larger(scan_number(&cursor), 0);
    if (*cursor != ' ')
        return false;

    *stat = (struct process_stat){
        .state = close[2],
        .forked = fields[FIELD_FLAGS] & FLAG_FORKED_WITHOUT_EXEC,
        .discards_children = fields[FIELD_IGNORED_SIGNALS] & (1 << (SIGCHLD - 1)),
        .parent = (pid_t)fields[FIELD_PARENT],
        .threads = fields[FIELD_THREADS],
        .start_ticks = fields[FIELD_START],
        .resident_pages = fields[FIELD_RESIDENT],
        .stack_address = fields[FIELD_STACK],
    };
    memcpy(stat->name, open + 1, (size_t)smaller(close - open - 1, PROCESS_NAME_BYTES - 1));
    fill_tallies(root, stat->usage.own, fields[FIELD_USER], fields[FIELD_SYSTEM],
                 fields[FIELD_MINOR_FAULTS], fields[FIELD_MAJOR_FAULTS]);
    fill_tallies(root, stat->usage.pooled, fields[FIELD_CHILD_USER], fields[FIELD_CHILD_SYSTEM],
                 fields[FIELD_CHILD_MINOR_FAULTS], fields[FIELD_CHILD_MAJOR_FAULTS]);
    return true;
}

bool process_peek(struct root *root, pid_t pid, struct process_stat *stat)
{
    return process_parse_stat(root, root_read(root, NULL, "proc/%d/stat", pid), stat);
}

bool process_parse_io(const char *text, int64_t tallies[TALLY_COUNT])
{
    static const char *const keys[] = {"rchar:", "wchar:", "read_bytes:", "write_bytes:"};

    if (scan_value(text, keys[0]) < 0)
        return false;
    for (int tally = TALLY_FIRST_IO; tally < TALLY_COUNT; tally++)
        tallies[tally] = larger(scan_value(text, keys[tally - TALLY_FIRST_IO]), 0);
    return true;
}

/* The CPU time of all threads, past and present, in finer steps than stat's ticks; or -1. */
static int64_t read_clock_ns(const struct root *root, struct process *process)
{
    struct timespec time;

    if (root->live && !process->has_clock)
        process->has_clock = clock_getcpuclockid(process->pid, &process->clock) == 0;
    if (!process->has_clock || clock_gettime(process->clock, &time) < 0)
        return -1;
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

enum process_news process_read_stat(struct root *root, struct process *process)
{
    const struct process_stat *last = &process->stat;
    struct process_stat stat;

    /* The clock goes by the id alone, so it comes first and stat vouches for it. */
    int64_t clock_ns = read_clock_ns(root, process);
    const char *text = root_read(root, &process->stat_file, "proc/%d/stat", process->pid);
    if (!text && errno != ENOENT && errno != ESRCH)
        return PROCESS_UNREADABLE;
    /* In state X, its parent may already hold its totals. */
    if (!process_parse_stat(root, text, &stat) || stat.state == 'X' ||
        (last->state && stat.start_ticks != last->start_ticks))
        return PROCESS_GONE;

    bool idle = clock_ns == last->usage.own[TALLY_CPU_NS] && stat.state == last->state &&
                stat.resident_pages == last->resident_pages;
    stat.usage.own[TALLY_CPU_NS] = larger(stat.usage.own[TALLY_CPU_NS], clock_ns);
    for (int tally = TALLY_FIRST_IO; tally < TALLY_COUNT; tally++)
        stat.usage.pooled[tally] = last->usage.pooled[tally];
    process->stat = stat;
    return idle ? PROCESS_IDLE : PROCESS_ACTIVE;
}

void process_read_io(struct root *root, struct process *process)
{
    const char *text = root_read(root, &process->io_file, "proc/%d/io", process->pid);

    process->io_readable = process_parse_io(text, process->stat.usage.pooled);
}

void process_read_memory(struct root *root, struct process *process, pid_t thread)
{
    struct process_memory *memory = &process->memory;
    const char *text = thread == process->pid
                           ? root_read(root, &process->status_file, "proc/%d/status", process->pid)
                           : root_read(root, NULL, "proc/%d/task/%d/status", process->pid, thread);

    memory->anonymous_bytes = larger(scan_value(text, "RssAnon:"), 0);
    memory->shared_bytes = larger(scan_value(text, "RssShmem:"), 0);
    memory->file_bytes = larger(scan_value(text, "RssFile:"), 0);
    memory->swap_bytes = larger(scan_value(text, "VmSwap:"), 0);
    memory->highest_resident_bytes = larger(scan_value(text, "VmHWM:"), 0);
    memory->highest_file_bytes = larger(memory->highest_file_bytes, memory->file_bytes);
}

void process_release_files(struct root *root, struct process *process)
{
    root_release(root, &process->stat_file);
    root_release(root, &process->status_file);
    root_release(root, &process->io_file);
}

int64_t process_live_threads(const struct process *process)
{
    return larger(process->stat.threads - (process->stat.state == 'Z'), 0);
}
