/* The probe's state in one process: starting, forking, its lock and its clock. */
#pragma once

#include <time.h>

#include "probe/machine.h"
#include "probe/start.h"
#include "wire/probe_file.h"

/* Whatever points into the mapped file belongs to an epoch. A forked child begins a new one, with a
 * file of its own, and so leaves its parent's records behind without visiting them. */
enum {
    PROBE_NO_EPOCH = -1
};

struct probe_process {
    int32_t *epoch; /* on a page that the kernel zeroes in a child, however that was forked */
    bool use_cycles;
    bool threaded; /* more than one thread has done I/O */
    int64_t rough_ticks_per_ms;
    struct probe_settings settings;
    struct probe_header identity;
};

extern HIDDEN struct probe_process probe;

INLINE int32_t probe_epoch(void)
{
    return LOAD(*LOAD(probe.epoch));
}

/* Whether calls are to be counted. Starts the probe, or a child's epoch, if that is due. */
bool probe_is_running(void);
/* For good: the probe makes no more system calls in this program. */
void probe_stop(void);
bool probe_is_stopped(void);
/* Leaves the CPU time of a process that has a file, for it may be too short for any sample. */
void probe_note_exit(void);
/* In a child of vfork, which has its parent's memory but descriptors of its own. A system call. */
bool probe_is_guest(void);

/* What the launcher says, or -1. */
int32_t probe_launcher_rank(void);

/* One lock guards all that grows. It also blocks signals, so its holder is never entered again,
 * cancelled or jumped out of. */
struct probe_lock {
    uint64_t blocked_before;
};

struct probe_lock probe_lock(void);
void probe_unlock(struct probe_lock lock);

static inline int64_t probe_ticks(void)
{
    struct timespec now;

    if (LIKELY(probe.use_cycles))
        return machine_cycles();
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}
