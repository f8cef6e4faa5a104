#include "probe/spawn.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "probe/environment.h"
#include "probe/next.h"
#include "probe/process.h"

static void (*callbacks[2])(void);

/* A fork that runs no handlers, and whose end sends no SIGCHLD. Only an emulator, such as qemu,
 * refuses the latter. */
static long fork_quietly(void)
{
    long child = KERNEL(clone, 0);

    return child == -EINVAL ? KERNEL(clone, SIGCHLD) : child;
}

static _Noreturn void end_process(int status)
{
    for (;;)
        KERNEL(exit_group, status);
}

static _Noreturn void become_recorder(char **arguments, int fd, int place)
{
    KERNEL(setsid);
    KERNEL(fcntl, fd, F_SETFD, 0);
    KERNEL(dup3, fd, place, 0);
    environment_remove("LD_PRELOAD");
    /* The loader's complaints are not the program's. */
    KERNEL(close, STDERR_FILENO);
    KERNEL(execve, arguments[0], arguments, environ);
    end_process(EXIT_FAILURE);
}

void probe_spawn(char **arguments, int fd, int place)
{
    int adopts_orphans = 0;

    KERNEL(prctl, PR_GET_CHILD_SUBREAPER, &adopts_orphans);
    KERNEL(prctl, PR_SET_CHILD_SUBREAPER, 0);
    long child = fork_quietly();
    if (child == 0) {
        if (fork_quietly() == 0)
            become_recorder(arguments, fd, place);
        end_process(EXIT_SUCCESS);
    }
    while (child > 0 && KERNEL(wait4, child, NULL, __WALL) == -EINTR)
        ;
    KERNEL(prctl, PR_SET_CHILD_SUBREAPER, adopts_orphans);
}

static void exit_cb(int status, void *context)
{
    (void)status;
    (void)context;
    for (size_t i = 0; i < sizeof(callbacks) / sizeof(*callbacks) && callbacks[i]; i++)
        callbacks[i]();
}

void probe_at_exit(void (*callback)(void))
{
    if (!callbacks[0])
        on_exit(exit_cb, NULL);
    callbacks[callbacks[0] && callbacks[0] != callback] = callback;
}

/* Shells end this way. */
#define QUICK_EXIT(name)              \
    WRAPPER(void, name, (int status)) \
    {                                 \
        probe_note_exit();            \
        exit_cb(status, NULL);        \
        NEXT(name)(status);           \
        end_process(status);          \
    }

QUICK_EXIT(_exit)
QUICK_EXIT(_Exit)
