#include "record/launch.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    EXIT_CANNOT_EXECUTE = 126,
    EXIT_NOT_FOUND = 127,
};

/* With no "sonde" in it, so that `pkill sonde` reaches the supervisor alone and is passed on. */
static const char RECORDER_NAME[] = "job-recorder";

void launch_reserve_streams(void)
{
    int fd;

    do
        fd = open("/dev/null", O_RDWR | O_CLOEXEC);
    while (fd >= 0 && fd <= STDERR_FILENO);
    if (fd >= 0)
        close(fd);
}

void launch_prepare(struct inheritance *inheritance)
{
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &inheritance->mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->on_child);
    getrlimit(RLIMIT_NOFILE, &inheritance->open_files);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
}

void launch_raise_descriptor_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static _Noreturn void become_command(const struct inheritance *inheritance, char **command,
                                     int failure_fd)
{
    setrlimit(RLIMIT_NOFILE, &inheritance->open_files);
    sigaction(SIGCHLD, &inheritance->on_child, NULL);
    sigprocmask(SIG_SETMASK, &inheritance->mask, NULL);
    execvp(command[0], command);

    int cause = errno;
    _exit(write(failure_fd, &cause, sizeof(cause)) < 0 ? EXIT_CANNOT_EXECUTE : EXIT_FAILURE);
}

bool launch_find_program(const char *name, int mode, char path[PATH_MAX])
{
    if (strchr(name, '/'))
        return memccpy(path, name, '\0', PATH_MAX) && (access(name, mode) == 0 || errno == EACCES);
    for (const char *folder = getenv("PATH"); folder && *name;) {
        int length = (int)strcspn(folder, ":");
        snprintf(path, PATH_MAX, "%.*s%s%s", length, folder, length ? "/" : "", name);
        if (access(path, mode) == 0)
            return true;
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return false;
}

static int explain(const char *name, int cause, struct error *error)
{
    char path[PATH_MAX];

    /* EACCES also comes of a folder on the PATH that cannot be searched. */
    if ((cause == ENOENT || cause == EACCES) && !launch_find_program(name, F_OK, path)) {
        bool is_here = !strchr(name, '/') && access(name, X_OK) == 0;
        error_format(error, "%s: command not found%s%s", name, is_here ? "; try ./" : "",
                     is_here ? name : "");
        return EXIT_NOT_FOUND;
    }
    error_format(error, "%s: cannot be executed: %s", name,
                 cause == ENOENT ? "its interpreter was not found" : strerror(cause));
    return cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_EXECUTE;
}

int launch_command(const struct inheritance *inheritance, char **command, _Atomic pid_t *pid,
                   struct error *error)
{
    int failure_pipe[2], cause = 0;

    if (pipe2(failure_pipe, O_CLOEXEC) < 0)
        return explain(command[0], errno, error);
    pid_t child = fork();
    if (child < 0)
        cause = errno;
    else
        *pid = child ? child : getpid();
    if (child == 0)
        become_command(inheritance, command, failure_pipe[1]);
    close(failure_pipe[1]);
    if (child > 0 && read(failure_pipe[0], &cause, sizeof(cause)) > 0)
        waitpid(child, NULL, 0);
    close(failure_pipe[0]);
    return cause ? explain(command[0], cause, error) : 0;
}

void launch_rename_as_recorder(void)
{
    size_t room = strlen(program_invocation_name);

    prctl(PR_SET_NAME, RECORDER_NAME);
    memset(program_invocation_name, 0, room);
    snprintf(program_invocation_name, room + 1, "%s", RECORDER_NAME);
}

void launch_drop_descriptors(int kept_fd)
{
    DIR *descriptors = opendir("/proc/self/fd");

    for (struct dirent *entry; descriptors && (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (entry->d_name[0] != '.' && fd != kept_fd && fd != dirfd(descriptors))
            close(fd);
    }
    if (descriptors)
        closedir(descriptors);
    launch_reserve_streams();
}

void launch_release_descriptors(void)
{
    int null_fd = open("/dev/null", O_RDWR | O_CLOEXEC);

    if (null_fd >= 0) {
        dup2(null_fd, STDIN_FILENO);
        dup2(null_fd, STDOUT_FILENO);
        close(null_fd);
    }

    DIR *descriptors = opendir("/proc/self/fd");
    if (!descriptors)
        return;
    for (struct dirent *entry; (entry = readdir(descriptors));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        struct stat status;
        if (fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0 && fstat(fd, &status) == 0 &&
            (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode)))
            close(fd);
    }
    closedir(descriptors);
}
