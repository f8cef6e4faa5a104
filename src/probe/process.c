#include "probe/process.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "probe/heritage.h"
#include "probe/member.h"
#include "probe/memory.h"
#include "probe/mpi/attach.h"
#include "probe/thread.h"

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
    probe.threaded = false;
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

/* Not getenv(), which shells replace with one that needs their own start-up. */
static const char *variable(const char *name)
{
    for (char **entry = environ; entry && *entry; entry++) {
        size_t at = 0;
        while (name[at] && name[at] == (*entry)[at])
            at++;
        if (!name[at] && (*entry)[at] == '=')
            return *entry + at + 1;
    }
    return "";
}

static int32_t rank_from_environment(void)
{
    static const char names[][24] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"};

    for (size_t i = 0; i < sizeof(names) / sizeof(*names); i++) {
        const char *text = variable(names[i]);
        int32_t rank = 0, digits = 0;
        for (; digits < 9 && text[digits] >= '0' && text[digits] <= '9'; digits++)
            rank = 10 * rank + text[digits] - '0';
        if (digits > 0 && !text[digits])
            return rank;
    }
    return -1;
}

static void copy_text(char *out, size_t size, const char *text)
{
    for (size_t i = 0; text && text[i] && i + 1 < size; i++)
        out[i] = text[i];
}

static void run(void)
{
    int32_t *page = probe_map_private(sizeof(*page));

    if (!page)
        return;
    KERNEL(madvise, page, sizeof(*page), MADV_WIPEONFORK);
    probe.epoch = page;
    probe.identity.rank = rank_from_environment();
    copy_text(probe.identity.program, sizeof(probe.identity.program),
              program_invocation_short_name);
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
    copy_text(settings->folder, sizeof(settings->folder), variable(PROBE_FOLDER_VARIABLE));
    settings->trace = variable(PROBE_TRACE_VARIABLE)[0] == '1';
    if (settings->folder[0] == '/' && !probe_member_is_new_task() &&
        KERNEL(faccessat, AT_FDCWD, settings->folder, F_OK) == 0)
        run();
}

bool probe_is_running(void)
{
    if (UNLIKELY(state == UNSTARTED))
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
    stopped = true;
    RELEASE(state, IDLE);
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
    return stopped;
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
                                                last_epoch != 0, rank_from_environment() >= 0);
    if (last_epoch == 0 && (joined || probe_start_recorder(&probe.settings, argc, argv) == 0))
        run();
    probe_heritage_start(argv, environment);
    if (state == RUNNING) {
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
