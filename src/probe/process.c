#include "probe/process.h"

#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "probe/environment.h"
#include "probe/folder.h"
#include "probe/heritage.h"
#include "probe/member.h"
#include "probe/memory.h"
#include "probe/mpi/attach.h"
#include "probe/thread.h"
#include "probe/words.h"

enum {
    UNSTARTED,
    IDLE,
    RUNNING
};

enum {
    UNLOCKED,
    LOCKED,
    CONTENDED
};

static int32_t state, lock_state, last_epoch;
static int32_t before_any_epoch;
static bool stopped;
struct probe_process probe = {.epoch = &before_any_epoch};

static uint64_t block_signals(void)
{
    uint64_t all = UINT64_MAX, before = 0;

    KERNEL(rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof(all));
    return before;
}

static void restore_signals(uint64_t blocked)
{
    KERNEL(rt_sigprocmask, SIG_SETMASK, &blocked, NULL, sizeof(blocked));
}

static bool change(int32_t *place, int32_t from, int32_t to)
{
    return __atomic_compare_exchange_n(place, &from, to, false, __ATOMIC_ACQUIRE, __ATOMIC_ACQUIRE);
}

struct probe_lock probe_lock(void)
{
    struct probe_lock lock = {block_signals()};

    if (!change(&lock_state, UNLOCKED, LOCKED))
        while (__atomic_exchange_n(&lock_state, CONTENDED, __ATOMIC_ACQUIRE) != UNLOCKED)
            KERNEL(futex, &lock_state, FUTEX_WAIT_PRIVATE, CONTENDED);
    return lock;
}

void probe_unlock(struct probe_lock lock)
{
    if (__atomic_exchange_n(&lock_state, UNLOCKED, __ATOMIC_RELEASE) == CONTENDED)
        KERNEL(futex, &lock_state, FUTEX_WAKE_PRIVATE, 1);
    restore_signals(lock.blocked_before);
}

static void begin_epoch(void)
{
    struct timespec now = {0};

    KERNEL(clock_gettime, CLOCK_MONOTONIC, &now);
    probe.identity.started_ns = now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
    probe.identity.pid = (int32_t)KERNEL(getpid);
    STORE(probe.threaded, false);
    lock_state = UNLOCKED;
    probe_memory_restart();
    probe_threads_restart();
    RELEASE(*probe.epoch, ++last_epoch);
}

static void begin_child(void)
{
    uint64_t blocked = block_signals();

    if (change(probe.epoch, 0, INT32_MIN))
        begin_epoch();
    while (ACQUIRE(*probe.epoch) == INT32_MIN)
        KERNEL(sched_yield);
    restore_signals(blocked);
}

/* Lets go of the parent's file at once, and serves kernels before 4.14, which wipe no page. */
static void after_fork_in_child(void)
{
    if (state == RUNNING && KERNEL(getpid) != probe.identity.pid) {
        *probe.epoch = 0;
        begin_child();
    }
}

int32_t probe_launcher_rank(void)
{
    static const char names[][24] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};
    int32_t rank = -1;

    for (size_t i = 0; rank < 0 && i < sizeof(names) / sizeof(*names); i++)
        rank = words_number(environment_get(names[i]));
    return rank;
}

static void run(void)
{
    int32_t *page = probe_map_private(sizeof(*page));

    if (!page)
        return;
    KERNEL(madvise, page, sizeof(*page), MADV_WIPEONFORK);
    RELEASE(probe.epoch, page);
    probe.identity.rank = probe_launcher_rank();
    if (program_invocation_short_name)
        words_put_some(probe.identity.program, program_invocation_short_name,
                       sizeof(probe.identity.program) - 1);
    begin_epoch();
    RELEASE(state, RUNNING);
}

/* Other libraries' constructors can do I/O before ours runs, and even before libc has set environ.
 */
static void start_from_environment(void)
{
    struct probe_settings *settings = &probe.settings;

    if (!environ || !change(&state, UNSTARTED, IDLE))
        return;
    words_put_some(settings->folder, environment_get(PROBE_FOLDER_VARIABLE) ?: "",
                   sizeof(settings->folder) - 1);
    settings->trace = words_after(environment_get(PROBE_TRACE_VARIABLE), "1");
    if (settings->folder[0] == '/' && !probe_member_is_new_task() &&
        probe_folder_is_own(settings->folder))
        run();
}

bool probe_is_running(void)
{
    if (UNLIKELY(LOAD(state) == UNSTARTED))
        start_from_environment();
    if (ACQUIRE(state) != RUNNING)
        return false;
    if (UNLIKELY(ACQUIRE(*probe.epoch) <= 0))
        begin_child();
    return true;
}

void probe_stop(void)
{
    if (!probe_is_running() || probe_is_guest())
        return;
    STORE(stopped, true);
    if (change(&state, RUNNING, IDLE))
        RELEASE(*probe.epoch, ++last_epoch);
}

__attribute__((destructor)) void probe_note_exit(void)
{
    struct rusage usage = {0};

    /* A forked child that has done no I/O still has its parent's header. */
    if (ACQUIRE(state) != RUNNING || ACQUIRE(*probe.epoch) <= 0 || !probe_header() ||
        probe_is_guest() || KERNEL(getrusage, RUSAGE_SELF, &usage) != 0)
        return;
    struct probe_exit *exit = &probe_header()->exit;
    exit->user_us = usage.ru_utime.tv_sec * INT64_C(1000000) + usage.ru_utime.tv_usec;
    exit->system_us = usage.ru_stime.tv_sec * INT64_C(1000000) + usage.ru_stime.tv_usec;
    KERNEL(prctl, PR_GET_NAME, exit->name);
}

bool probe_is_stopped(void)
{
    return LOAD(stopped);
}

bool probe_is_guest(void)
{
    probe_self.was_guest = KERNEL(getpid) != probe.identity.pid;
    if (probe_self.was_guest)
        probe_self.epoch = PROBE_NO_EPOCH;
    return probe_self.was_guest;
}

__attribute__((weak)) int probe_start_recorder(struct probe_settings *settings, int argc,
                                               char **argv)
{
    (void)settings;
    (void)argc;
    (void)argv;
    return -1;
}

__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
    int saved_errno = errno;

    start_from_environment();
    /* A probe that runs already keeps its folder. */
    struct probe_settings spare;
    bool joined = !stopped && probe_member_join(last_epoch ? &spare : &probe.settings,
                                                last_epoch != 0, probe_launcher_rank() >= 0);
    if (last_epoch == 0 && (joined || probe_start_recorder(&probe.settings, argc, argv) == 0))
        run();
    probe_heritage_start(argv, environment);
    if (ACQUIRE(state) == RUNNING) {
        probe_threads_start();
        pthread_atfork(NULL, NULL, after_fork_in_child);
        mpi_attach();
    }
    errno = saved_errno;
}

/* GCC's ASan otherwise refuses to start behind a preloaded library. */
EXPORTED const char *__asan_default_options(void);
const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
