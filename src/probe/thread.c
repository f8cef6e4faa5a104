#include "probe/thread.h"

#include <pthread.h>

#include "probe/memory.h"
#include "probe/mpi/caller.h"

/* Before glibc 2.34 only programs that have threads load these. */
#pragma weak pthread_key_create
#pragma weak pthread_setspecific

enum {
    KEYS_WITHOUT_MALLOC = 32 /* glibc allocates room for the values of later keys */
};

__thread struct probe_self probe_self
    __attribute__((tls_model("initial-exec"))) = {.epoch = PROBE_NO_EPOCH};

static struct thread *free_threads;
static bool has_any_thread, has_key;
static pthread_key_t key;

static struct thread *add_thread(void)
{
    struct probe_block block =
        probe_allocate_shared(sizeof(struct probe_thread), PROBE_FOR_COUNTERS);
    struct thread *thread = block.address ? probe_allocate_private(sizeof(*thread)) : NULL;

    if (!thread)
        return NULL;
    thread->totals = block.address;
    thread->epoch = probe_epoch();
    thread->totals->next = probe_header()->threads;
    RELEASE(probe_header()->threads, block.link);
    STORE(probe.threaded, has_any_thread);
    has_any_thread = true;
    return thread;
}

static bool has_slots(void)
{
    return probe_self.thread && probe_self.thread->epoch == probe_epoch();
}

static void take_slots(void)
{
    struct thread *thread = free_threads;

    if (thread)
        free_threads = thread->next_free;
    else
        thread = add_thread();
    probe_self.thread = thread;
    if (!thread)
        return;
    thread->tid = (uint32_t)KERNEL(gettid);
    STORE(thread->totals->tid, thread->tid);
    if (has_key)
        pthread_setspecific(key, thread);
}

struct thread *probe_thread(void)
{
    if (LIKELY(probe_self.epoch == probe_epoch()))
        return probe_self.thread;
    if (!probe_is_running())
        return NULL;
    if (!has_slots()) {
        struct probe_lock lock = probe_lock();
        if (!has_slots())
            take_slots();
        probe_unlock(lock);
    }
    if (!probe_self.thread)
        probe_count_lost_call();
    else if (!probe_self.was_guest || !probe_is_guest())
        probe_self.epoch = probe_self.thread->epoch;
    return probe_self.thread;
}

void probe_thread_abandon_calls(void)
{
    struct thread *thread = probe_self.thread;

    if (!has_slots())
        return;
    for (int layer = 0; layer < PROBE_LAYERS; layer++) {
        struct probe_busy *busy = &thread->totals->busy[layer];
        if (busy->since)
            probe_busy_end(busy, probe_ticks() - busy->since);
    }
    if (thread->caller)
        caller_abandon_call(thread->caller);
    thread->name_busy = false;
    thread->trace.busy = false;
    thread->trace.last.what = 0; /* it may be half written, so nothing repeats it */
}

static void give_back_slots(void *value)
{
    (void)value;
    if (!has_slots())
        return;
    probe_thread_abandon_calls();
    if (probe_self.thread->caller)
        caller_retire(probe_self.thread->caller);
    struct probe_lock lock = probe_lock();
    probe_self.thread->next_free = free_threads;
    free_threads = probe_self.thread;
    probe_self = (struct probe_self){.epoch = PROBE_NO_EPOCH};
    probe_unlock(lock);
}

void probe_threads_start(void)
{
    has_key = pthread_key_create && pthread_key_create(&key, give_back_slots) == 0 &&
              key < KEYS_WITHOUT_MALLOC;
}

void probe_threads_restart(void)
{
    free_threads = NULL;
    has_any_thread = false;
}
