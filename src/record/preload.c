#include "record/preload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"
#include "base/buffer.h"
#include "wire/probe_file.h"

#define LIBRARY_NAME "libsonde-probe.so"

/* The loader splits LD_PRELOAD at the first two and expands the third, and knows no escapes. */
static const char UNFIT_CHARACTERS[] = " :$";

static int find_library(char *library, struct error *error)
{
    static const char *const places[] = {"lib", "../lib/sonde", "../lib64/sonde"};
    char program[PATH_MAX], path[2 * PATH_MAX];

    if (!realpath("/proc/self/exe", program))
        return error_errno(error, "cannot find the probe from /proc/self/exe");
    *strrchr(program, '/') = '\0';
    for (size_t i = 0; i < ARRAY_LENGTH(places); i++) {
        snprintf(path, sizeof(path), "%s/%s/" LIBRARY_NAME, program, places[i]);
        if (realpath(path, library) && access(library, R_OK) == 0)
            return 0;
    }
    return error_set(error, LIBRARY_NAME " is in neither %s/lib nor %s/../lib/sonde", program,
                     program);
}

int preload_find(struct preload *preload, struct error *error)
{
    preload->holder = getpid();
    return find_library(preload->library, error);
}

int preload_prepare(struct preload *preload, struct error *error)
{
    preload->workspace = (struct workspace){0};
    return preload_find(preload, error) < 0 ? -1 : workspace_create(&preload->workspace, error);
}

/* The probe comes last, so that it sees the calls that the user's own libraries really make. A
 * link to it is not named by the workspace's path: where that is gone or never was, any user could
 * put a library there for the job's processes to load. */
static int add_to_preload(const struct preload *preload, struct buffer *list, struct error *error)
{
    const struct workspace *workspace = &preload->workspace;
    const char *own = getenv("LD_PRELOAD");

    if (own && *own)
        buffer_printf(list, "%s:", own);
    if (!strpbrk(preload->library, UNFIT_CHARACTERS))
        buffer_add(list, preload->library);
    else if (symlinkat(preload->library, workspace->fd, LIBRARY_NAME) == 0 || errno == EEXIST)
        buffer_printf(list, "/proc/%d/fd/%d/" LIBRARY_NAME, (int)preload->holder, workspace->fd);
    else
        return error_errno(error, "cannot write in %s", workspace->path);
    return list->failed ? error_no_memory(error) : 0;
}

int preload_export(const struct preload *preload, bool trace, struct error *error)
{
    struct buffer list = {0};
    int status = add_to_preload(preload, &list, error);

    if (status == 0 &&
        (setenv(PROBE_FOLDER_VARIABLE, preload->workspace.path, true) < 0 ||
         (trace ? setenv(PROBE_TRACE_VARIABLE, "1", true) : unsetenv(PROBE_TRACE_VARIABLE)) < 0 ||
         setenv("LD_PRELOAD", list.data, true) < 0))
        status = error_no_memory(error);
    buffer_release(&list);
    return status;
}

/* Looks for either text in the items of a process's file, which is empty once it has ended. */
static enum probe_presence find_in(pid_t pid, const char *name, int separator, const char *text,
                                   const char *other_text)
{
    enum probe_presence presence = PROBE_UNKNOWN;
    char path[64], *item = NULL;
    size_t room = 0;

    snprintf(path, sizeof(path), "/proc/%d/%s", (int)pid, name);
    FILE *in = fopen(path, "re");
    if (!in) /* a setuid program's files are closed to its user */
        return errno == EACCES ? PROBE_ABSENT : PROBE_UNKNOWN;
    while (presence != PROBE_PRESENT && getdelim(&item, &room, separator, in) > 0)
        presence = strstr(item, text) || strstr(item, other_text) ? PROBE_PRESENT : PROBE_ABSENT;
    free(item);
    fclose(in);
    return presence;
}

enum probe_presence preload_look_into(const struct preload *preload, pid_t pid)
{
    const char *library = preload->library, *folder = preload->workspace.path;
    char for_darshan[PATH_MAX + 32];

    snprintf(for_darshan, sizeof(for_darshan), "%.*s/darshan/libdarshan.so",
             (int)(strrchr(library, '/') - library), library);
    enum probe_presence presence = find_in(pid, "maps", '\n', library, for_darshan);
    if (presence != PROBE_PRESENT)
        return presence;
    presence = find_in(pid, "environ", '\0', folder, folder);
    /* A process that got its folder at the door has mapped a file in it. */
    return presence == PROBE_ABSENT ? find_in(pid, "maps", '\n', folder, folder) : presence;
}

/* The shell tells that it has started, and then waits until its input ends. */
static _Noreturn void become_shell(const struct preload *preload, int fd)
{
    struct error error;

    if (preload_export(preload, false, &error) == 0 && dup2(fd, STDIN_FILENO) >= 0 &&
        dup2(fd, STDOUT_FILENO) >= 0 && close(STDERR_FILENO) == 0)
        execl("/bin/sh", "sh", "-c", "echo; read line", (char *)NULL);
    _exit(EXIT_FAILURE);
}

static bool loads(const struct preload *preload)
{
    int ends[2];
    char byte;

    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return false;
    pid_t shell = fork();
    if (shell == 0)
        become_shell(preload, ends[1]);
    close(ends[1]);
    bool loaded =
        read(ends[0], &byte, 1) == 1 && preload_look_into(preload, shell) == PROBE_PRESENT;
    close(ends[0]);
    if (shell > 0)
        waitpid(shell, NULL, 0);
    return loaded;
}

int preload_try(struct error *error)
{
    struct preload preload;

    if (preload_prepare(&preload, error) < 0)
        return -1;
    bool loaded = loads(&preload);
    workspace_remove(&preload.workspace);
    return loaded ? 0 : error_set(error, "%s does not load into /bin/sh", preload.library);
}
