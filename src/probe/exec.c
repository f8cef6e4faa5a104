/* Wrappers of the calls that start programs: see heritage.h. */
#include <spawn.h>
#include <stdarg.h>

#include "probe/heritage.h"
#include "probe/next.h"

typedef int exec_function(const char *path, char *const *arguments, char *const *environment);
typedef int spawn_function(pid_t *pid, const char *path, const void *actions,
                           const void *attributes, char *const *arguments,
                           char *const *environment);

struct start {
    exec_function *exec;
    spawn_function *spawn;
    const char *path;
    pid_t *pid;
    const void *actions, *attributes;
};

static int start_cb(void *context, char *const *arguments, char *const *environment)
{
    const struct start *start = context;

    if (start->exec)
        return start->exec(start->path, arguments, environment);
    /* NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): one of the two is set */
    return start->spawn(start->pid, start->path, start->actions, start->attributes, arguments,
                        environment);
}

static int start_program(struct start start, char *const *arguments, char *const *environment)
{
    return probe_heritage_matters(environment)
               ? probe_heritage_start_program(start_cb, &start, arguments, environment)
               : start_cb(&start, arguments, environment);
}

/* The second name is that of the same call with this process's environment. */
#define EXEC(name, short_name)                                                               \
    WRAPPER(int, name, (const char *path, char *const *arguments, char *const *environment)) \
    {                                                                                        \
        return start_program((struct start){.exec = NEXT(name), .path = path}, arguments,    \
                             environment);                                                   \
    }                                                                                        \
    WRAPPER(int, short_name, (const char *path, char *const *arguments))                     \
    {                                                                                        \
        if (!probe_heritage_matters(environ))                                                \
            return NEXT(short_name)(path, arguments);                                        \
        return start_program((struct start){.exec = NEXT(name), .path = path}, arguments,    \
                             environ);                                                       \
    }

EXEC(execve, execv)
EXEC(execvpe, execvp)

#define EXEC_LIST(name, call)                                       \
    WRAPPER(int, name, (const char *path, char *first, ...))        \
    {                                                               \
        size_t count = 1;                                           \
        va_list list;                                               \
                                                                    \
        va_start(list, first);                                      \
        for (char *word = first; word; word = va_arg(list, char *)) \
            count++;                                                \
        va_end(list);                                               \
                                                                    \
        char *words[count];                                         \
        va_start(list, first);                                      \
        for (size_t i = 0; i < count; i++)                          \
            words[i] = i ? va_arg(list, char *) : first;            \
        int result = call;                                          \
        va_end(list);                                               \
        return result;                                              \
    }

EXEC_LIST(execl, wrap_execv(path, words))
EXEC_LIST(execlp, wrap_execvp(path, words))
EXEC_LIST(execle, wrap_execve(path, words, va_arg(list, char **)))

#define SPAWN(name)                                                                            \
    WRAPPER(int, name,                                                                         \
            (pid_t * pid, const char *path, const void *actions, const void *attributes,       \
             char *const *arguments, char *const *environment))                                \
    {                                                                                          \
        return start_program((struct start){NULL, NEXT(name), path, pid, actions, attributes}, \
                             arguments, environment);                                          \
    }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)
