/* Each thread's own slots, which it updates without a lock. */
#pragma once

#include <stddef.h>

#include "probe/chunks.h"
#include "probe/process.h"

enum {
    PROBE_CACHED_FLOWS = 64
};

struct flow;

struct trace {
    struct chunks chunks;
    int64_t room, count; /* in words, of the newest chunk */
    struct probe_operation last;
    bool busy, was_refused;
};

struct thread {
    struct probe_thread *totals;
    int32_t epoch;
    uint32_t tid;
    struct caller *caller; /* NULL until it uses MPI or names a state */
    struct thread *next_free;
    struct trace trace;
    struct flow *flows[PROBE_CACHED_FLOWS];
    bool name_busy;
    char name[PROBE_NAME_BYTES]; /* room to build a path in, which a small stack lacks */
};

struct probe_self {
    struct thread *thread;
    int32_t epoch; /* the thread's, or PROBE_NO_EPOCH when the next call must look closer */
    bool was_guest;
};

extern HIDDEN __thread struct probe_self probe_self __attribute__((tls_model("initial-exec")));

/* The caller's slots. NULL if the probe is not running, or has no room: that counts a lost call. */
struct thread *probe_thread(void);
/* Ends the calls that this thread has left without returning from them. */
void probe_thread_abandon_calls(void);

void probe_threads_start(void);
void probe_threads_restart(void);

static inline void probe_busy_end(struct probe_busy *busy, int64_t ticks)
{
    STORE(busy->since, 0);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    own_add(&busy->ticks, ticks);
}
