#include "collect/helper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "collect/scan.h"

/* Enough for a few calls into an adapter's firmware, and less than the usual shortest interval. */
static const int64_t PATIENCE_NS = 20000000;

static const int MOST_REAPING_MS = 200;

/* It comes before each report. */
struct preamble {
    int64_t took_ns;
    struct helper_cost cost;
    char reason[HELPER_REASON_BYTES];
};

/* Whoever reads the job's output would wait for a stuck helper that still held it. */
static void close_inherited(int socket, const struct root *root)
{
    struct listing listing = {.descriptor = open("/proc/self/fd", O_RDONLY | O_DIRECTORY)};

    for (const char *name; (name = listing_next(&listing));) {
        int descriptor = (int)scan_field(name, 0);
        if (descriptor != socket && descriptor != root->descriptor &&
            descriptor != listing.descriptor)
            close(descriptor);
    }
    listing_close(&listing);
    /* A library's messages must not land in a file that takes one of these numbers. */
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++) {
        if (stream != socket && stream != root->descriptor) {
            close(stream);
            open("/dev/null", O_RDWR);
        }
    }
}

static int64_t own_anonymous_bytes(struct root *root)
{
    return larger(scan_value(root_read(root, NULL, "/proc/self/status"), "RssAnon:"), 0);
}

static int64_t own_cpu_ns(void)
{
    struct timespec time = {0};

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    return time.tv_sec * INT64_C(1000000000) + time.tv_nsec;
}

static _Noreturn void serve(int socket, const struct source *source, void *state, struct root *root)
{
    struct preamble preamble = {0};
    struct iovec parts[] = {{&preamble, sizeof(preamble)}, {state, source->report_bytes}};
    char request;

    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "sonde-source");
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    close_inherited(socket, root);

    int64_t inherited_bytes = own_anonymous_bytes(root);
    for (uint64_t fetches = 1; TEMP_FAILURE_RETRY(read(socket, &request, 1)) == 1; fetches++) {
        int64_t start_ns = clock_monotonic_ns();
        const char *reason = source->fetch(state, root);

        snprintf(preamble.reason, sizeof(preamble.reason), "%s", reason ? reason : "");
        if ((fetches & (fetches - 1)) == 0) /* it settles early, so look ever more seldom */
            preamble.cost.memory_bytes = larger(own_anonymous_bytes(root) - inherited_bytes, 0);
        preamble.cost.cpu_ns = own_cpu_ns();
        preamble.took_ns = clock_monotonic_ns() - start_ns;
        if (sendmsg(socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_NOSIGNAL) < 0)
            break;
    }
    _exit(EXIT_SUCCESS);
}

bool helper_start(struct helper *helper, const struct source *source, void *state,
                  struct root *root)
{
    sigset_t all, before;
    int ends[2];

    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    /* Signals to the job's process group are not meant for it. */
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        serve(ends[1], source, state, root);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return false;
    }
    *helper = (struct helper){.pid = pid, .socket = ends[0], .is_prompt = !source->starts_slowly};
    return true;
}

/* The caller may have reaped it already, and then its id can be another's. */
static bool is_reaped(pid_t pid)
{
    siginfo_t ending = {0};

    return waitid(P_PID, (id_t)pid, &ending, WEXITED | WNOHANG) < 0 || ending.si_pid;
}

void helper_stop(struct helper *helper, bool reaps)
{
    if (!helper->pid)
        return;
    if (!is_reaped(helper->pid) && kill(helper->pid, SIGKILL) == 0)
        for (int ms = 0; reaps && ms < MOST_REAPING_MS && !is_reaped(helper->pid); ms++)
            usleep(1000);
    close(helper->socket);
    helper->pid = 0;
    helper->asked = false;
    helper->cost.memory_bytes = 0;
}

void helper_ask(struct helper *helper, int64_t now_ns, double budget_cores)
{
    if (!helper->pid || helper->asked || !ration_allows(&helper->ration, now_ns, budget_cores))
        return;
    send(helper->socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL); /* a failure shows in listening */
    helper->asked = true;
    helper->ration.last_ns = now_ns;
}

enum helper_answer helper_listen(struct helper *helper, const struct source *source, void *state)
{
    struct preamble preamble;
    struct iovec parts[] = {{&preamble, sizeof(preamble)}, {state, source->report_bytes}};

    if (!helper->asked)
        return HELPER_SILENT;
    int64_t left_ns = helper->ration.last_ns + PATIENCE_NS - clock_monotonic_ns();
    if (helper->is_prompt && left_ns > 0)
        ppoll(&(struct pollfd){.fd = helper->socket, .events = POLLIN}, 1,
              &(struct timespec){.tv_nsec = left_ns}, NULL);

    ssize_t bytes =
        recvmsg(helper->socket, &(struct msghdr){.msg_iov = parts, .msg_iovlen = 2}, MSG_DONTWAIT);
    if (bytes < 0 && errno == EAGAIN)
        return HELPER_SILENT;
    if (bytes != (ssize_t)(sizeof(preamble) + source->report_bytes)) {
        helper_stop(helper, true);
        snprintf(helper->reason, sizeof(helper->reason), "its reader crashed or was killed");
        return HELPER_FAILED;
    }
    /* The first fetch also pays for starting. */
    helper->ration.cost_ns = helper->has_answered ? preamble.cost.cpu_ns - helper->cost.cpu_ns : 0;
    helper->cost = preamble.cost;
    helper->is_prompt = preamble.took_ns < PATIENCE_NS || !helper->has_answered;
    helper->asked = false;
    helper->has_answered = true;
    snprintf(helper->reason, sizeof(helper->reason), "%s", preamble.reason);
    return *helper->reason ? HELPER_FAILED : HELPER_REPORTED;
}
