/* One process, as its files in proc show it. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "base/hash.h"
#include "collect/root.h"

/* The running totals that a parent takes over from a child when it reaps it. */
enum tally {
    TALLY_CPU_NS,
    TALLY_SYSTEM_NS, /* a part of the former */
    TALLY_MINOR_FAULTS,
    TALLY_MAJOR_FAULTS,
    TALLY_READ_BYTES,
    TALLY_WRITTEN_BYTES,
    TALLY_DISK_READ_BYTES,
    TALLY_DISK_WRITTEN_BYTES,
    TALLY_COUNT,
    TALLY_FIRST_IO = TALLY_READ_BYTES
};

struct usage {
    int64_t own[TALLY_COUNT];
    /* Of the children that it has reaped. The kernel adds their I/O to the process's own, so all
     * I/O stands here. */
    int64_t pooled[TALLY_COUNT];
};

enum {
    PROCESS_NAME_BYTES = 16
};

struct process_stat {
    char name[PROCESS_NAME_BYTES];
    char state;
    bool forked;            /* and has not called exec since */
    bool discards_children; /* it ignores SIGCHLD, so what they used is added to nobody */
    pid_t parent;
    int64_t threads, start_ticks, resident_pages;
    int64_t stack_address; /* the same in all forks of one program */
    struct usage usage;    /* without I/O */
};

struct process_memory {
    int64_t anonymous_bytes, shared_bytes, file_bytes, swap_bytes;
    int64_t highest_resident_bytes, highest_file_bytes;

    /* Kept by footprint.c: the anonymous memory that other processes map too. */
    int64_t inherited_bytes;
    int64_t measured_sample; /* when the pages were last looked at, or 0 */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by the file that keeps them */
struct process {
    pid_t pid;
    struct process_stat stat;
    struct process_memory memory;
    bool io_readable;
    bool has_clock;
    clockid_t clock;
    struct kept_file stat_file, status_file, io_file;

    /* Kept by threads.c. */
    struct thread *threads;
    size_t thread_count;
    int running_threads, io_threads, held_threads;

    /* Kept by ledger.c. */
    struct usage counted;
    /* What was counted of children that are gone, and has not yet shown in `pooled`. */
    int64_t credit[TALLY_COUNT], fresh_credit[TALLY_COUNT];
    struct program_use *program;
    bool lost_unprobed_child;

    /* Kept by ranks.c. */
    struct rank *rank;
    char examined_name[PROCESS_NAME_BYTES];
    bool launches;

    /* Kept by tree.c. */
    int64_t first_sample, visit;
    bool stranger; /* a child that the recorder had before the job began */
    bool adopted;  /* no descendant of the recorder */
    bool fosters;  /* a stranger whose children are in the job */
    bool gone;
    bool unprobed, seems_unprobed;
    int64_t probed_stack_address; /* of the program in which the probe was last found */
    bool lost_child;              /* so its last list of children may have missed one */
    UT_hash_handle hh;
};

enum process_news {
    PROCESS_GONE, /* reaped, or its id is another's by now */
    PROCESS_UNREADABLE,
    PROCESS_IDLE, /* none of its threads has run since the last time */
    PROCESS_ACTIVE,
};

/* Parses the stat file of a process or thread. False if the text is not one. */
bool process_parse_stat(const struct root *root, const char *text, struct process_stat *stat);
/* Reads the stat file of any process, once. */
bool process_peek(struct root *root, pid_t pid, struct process_stat *stat);
/* Fills the I/O tallies from the text of an io file. False if the text is not one. */
bool process_parse_io(const char *text, int64_t tallies[TALLY_COUNT]);

enum process_news process_read_stat(struct root *root, struct process *process);
void process_read_io(struct root *root, struct process *process);
/* `thread` is one that is alive: a leader that has ended shows no memory. */
void process_read_memory(struct root *root, struct process *process, pid_t thread);
void process_release_files(struct root *root, struct process *process);

int64_t process_live_threads(const struct process *process);
