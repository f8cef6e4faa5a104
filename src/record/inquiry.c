#include "record/inquiry.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

enum {
    LIFETIME_S = 30,
    READ_BYTES = 4096,
    MAX_ANSWER_BYTES = 1 << 20,
};

static _Noreturn void become_client(const char *const *command, int out_fd)
{
    int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    sigset_t none;

    setpgid(0, 0);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (null_fd < 0 || dup2(out_fd, STDOUT_FILENO) < 0 || dup2(null_fd, STDIN_FILENO) < 0 ||
        dup2(null_fd, STDERR_FILENO) < 0)
        _exit(EXIT_FAILURE);
    /* A launcher may wait for the last holder of a descriptor that it handed down. */
    for (int fd = STDERR_FILENO + 1; fd < FD_SETSIZE; fd++)
        close(fd);
    unsetenv("LD_PRELOAD");
    setenv("SLURM_TIME_FORMAT", "%s", true);
    signal(SIGALRM, SIG_DFL);
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    alarm(LIFETIME_S);
    execvp(command[0], (char *const *)command);
    _exit(EXIT_FAILURE);
}

void inquiry_start(struct inquiry *inquiry, const char *const *command)
{
    int ends[2];

    inquiry_release(inquiry);
    if (pipe2(ends, O_CLOEXEC) < 0)
        return;
    pid_t pid = fork();
    if (pid == 0)
        become_client(command, ends[1]);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        return;
    }
    setpgid(pid, pid);
    *inquiry = (struct inquiry){.pid = pid, .fd = ends[0]};
}

static void stop(struct inquiry *inquiry)
{
    siginfo_t child;

    /* The caller may have reaped it among its other children, and the id then be another's. */
    if (waitid(P_PID, (id_t)inquiry->pid, &child, WEXITED | WNOHANG | WNOWAIT) == 0 &&
        getpgid(inquiry->pid) == inquiry->pid)
        kill(-inquiry->pid, SIGKILL);
    close(inquiry->fd);
}

bool inquiry_read(struct inquiry *inquiry, int patience_ms)
{
    int64_t end_ns = clock_monotonic_ns() + patience_ms * INT64_C(1000000);
    struct pollfd readable = {.fd = inquiry->fd, .events = POLLIN};

    while (inquiry->pid) {
        int64_t left_ms = (end_ns - clock_monotonic_ns()) / 1000000;
        char piece[READ_BYTES];

        if (TEMP_FAILURE_RETRY(poll(&readable, 1, left_ms > 0 ? (int)left_ms : 0)) <= 0)
            break;
        ssize_t length = read(inquiry->fd, piece, sizeof(piece));
        if (length <= 0 || inquiry->answer.length > MAX_ANSWER_BYTES) {
            stop(inquiry);
            inquiry->pid = 0;
            return true;
        }
        buffer_append(&inquiry->answer, piece, (size_t)length);
    }
    return false;
}

void inquiry_release(struct inquiry *inquiry)
{
    if (inquiry->pid)
        stop(inquiry);
    buffer_release(&inquiry->answer);
    *inquiry = (struct inquiry){0};
}
