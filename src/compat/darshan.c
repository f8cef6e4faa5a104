/* What makes the probe a stand-in for libdarshan.so: it starts a recorder of its own, and waits at
 * exit for that to write the log. This runs inside the user's program, and bypasses libc's
 * functions wherever the probe or the program may have replaced them. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "compat/twin.h"
#include "probe/environment.h"
#include "probe/process.h"
#include "probe/spawn.h"
#include "wire/companion.h"
#include "wire/probe_file.h"

enum {
    /* Both allow for a slow shared file system, and the second for a long trace too. */
    START_TIMEOUT_MS = 10000,
    END_TIMEOUT_MS = 60000,
    MAX_ARGUMENTS = 256,
};

/* Set in the process whose end completes the log. */
static pid_t leader;
static struct sockaddr_un end_address = {.sun_family = AF_UNIX};

static void say(const char *text, size_t length)
{
    syscall(SYS_write, STDERR_FILENO, text, length);
}

/* Reads until the other side closes. Gives the length, or -1 if that takes too long. */
static ssize_t read_answer(int fd, char *answer, size_t room, int timeout_ms)
{
    enum {
        STEP_MS = 100 /* what an interruption is taken to have cost */
    };
    size_t length = 0;

    for (; timeout_ms > 0; timeout_ms -= STEP_MS) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, STEP_MS) <= 0)
            continue;
        long got = syscall(SYS_read, fd, answer + length, room - 1 - length);
        if (got <= 0) {
            answer[length] = '\0';
            return (ssize_t)length;
        }
        length += (size_t)got;
    }
    return -1;
}

static void wait_for_log(void)
{
    static const char LATE[] = "sonde: the Darshan log is still being written\n";
    char warning[1100];

    /* The probe stops where a system call of its own could get the program killed. */
    if (!leader || !probe_is_running() || leader != getpid())
        return;
    leader = 0;

    int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd >= 0 && connect(fd, (struct sockaddr *)&end_address, sizeof(end_address)) == 0) {
        ssize_t length = read_answer(fd, warning, sizeof(warning), END_TIMEOUT_MS);
        if (length)
            say(length < 0 ? LATE : warning, length < 0 ? sizeof(LATE) - 1 : (size_t)length);
    }
    syscall(SYS_close, fd);
}

static void lead(const char *folder)
{
    snprintf(end_address.sun_path, sizeof(end_address.sun_path), "%.100s/" COMPANION_SOCKET,
             folder);
    probe_at_exit(wait_for_log);
    leader = getpid();
}

/* The leader may have called exec since it started the companion. */
__attribute__((constructor)) static void resume_leading(void)
{
    const char *pid = environment_get(COMPANION_LEADER_VARIABLE);
    const char *folder = environment_get(PROBE_FOLDER_VARIABLE);
    int saved_errno = errno;

    if (pid && folder && strtol(pid, NULL, 10) == getpid())
        lead(folder);
    errno = saved_errno;
}

static bool find_sonde(char path[PATH_MAX])
{
    static const char *const places[] = {"../../../bin/sonde", "../../sonde"};
    char library[PATH_MAX];
    Dl_info info;

    if (!dladdr(&leader, &info) || !realpath(info.dli_fname, library))
        return false;
    *strrchr(library, '/') = '\0';
    for (size_t i = 0; i < sizeof(places) / sizeof(places[0]); i++)
        if (snprintf(path, PATH_MAX, "%s/%s", library, places[i]) < PATH_MAX &&
            syscall(SYS_faccessat, AT_FDCWD, path, X_OK) == 0)
            return true;
    return false;
}

static int start_companion(struct probe_settings *settings, char *pid, int argc, char **argv)
{
    static const char FAILED[] = "sonde: no Darshan log: the sonde program is not beside "
                                 "libdarshan.so, or does not answer\n";
    char sonde[PATH_MAX],
        *arguments[MAX_ARGUMENTS + 1] = {sonde, "run", "--" COMPANION_OPTION, pid};
    int count = 4, answer[2];
    ssize_t length = -1;

    if (settings->trace)
        arguments[count++] = "--trace";
    arguments[count++] = "--";
    arguments[count++] = argc > 0 ? argv[0] : "";
    for (int i = 1; i < argc && count < MAX_ARGUMENTS; i++)
        arguments[count++] = argv[i];
    if (find_sonde(sonde) && syscall(SYS_pipe2, answer, O_CLOEXEC) == 0) {
        probe_spawn(arguments, answer[1], STDOUT_FILENO);
        syscall(SYS_close, answer[1]);
        length =
            read_answer(answer[0], settings->folder, sizeof(settings->folder), START_TIMEOUT_MS);
        syscall(SYS_close, answer[0]);
    }
    if (length > 0 && settings->folder[0] == '/')
        return 0;
    /* Anything but a folder is the companion's warning. */
    say(length > 0 ? settings->folder : FAILED, length > 0 ? (size_t)length : sizeof(FAILED) - 1);
    return -1;
}

static bool wants_log(void)
{
    const char *known_leader = environment_get(COMPANION_LEADER_VARIABLE);

    if (environment_get("DARSHAN_DISABLE") || (known_leader && strcmp(known_leader, "0") == 0))
        return false;
    return environment_get("DARSHAN_ENABLE_NONMPI") || environment_get("OMPI_COMM_WORLD_RANK") ||
           environment_get("PMIX_RANK") || environment_get("PMI_RANK");
}

int probe_start_recorder(struct probe_settings *settings, int argc, char **argv)
{
    char pid[16];

    if (!wants_log() || twin_is_loaded())
        return -1;
    snprintf(pid, sizeof(pid), "%d", (int)getpid());
    settings->trace = environment_get("DXT_ENABLE_IO_TRACE");
    if (start_companion(settings, pid, argc, argv) < 0) {
        environment_set(COMPANION_LEADER_VARIABLE, "0");
        return -1;
    }
    environment_set(COMPANION_LEADER_VARIABLE, pid);
    environment_set(PROBE_FOLDER_VARIABLE, settings->folder);
    environment_set(PROBE_TRACE_VARIABLE, settings->trace ? "1" : "0");
    lead(settings->folder);
    return 0;
}
