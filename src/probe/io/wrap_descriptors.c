/* Calls that make, copy and close descriptors. */
#include <fcntl.h>
#include <stdarg.h>

#include "probe/io/call.h"
#include "probe/next.h"

/* clang-format off */
#define OPEN(name, parameters, arguments, directory, flags, mode) \
    WRAPPER(int, name, parameters) \
    { \
        struct call call; \
        call_begin_named(&call, PROBE_POSIX); \
        int fd = NEXT(name) arguments; \
        call_end_open(&call, PROBE_OPEN, directory, path, flags, mode, fd); \
        return fd; \
    }

#define OPEN_VARIADIC(name, parameters, arguments, directory) \
    WRAPPER(int, name, parameters) \
    { \
        va_list rest; \
        va_start(rest, flags); \
        mode_t mode = __OPEN_NEEDS_MODE(flags) ? va_arg(rest, mode_t) : 0; \
        va_end(rest); \
        struct call call; \
        call_begin_named(&call, PROBE_POSIX); \
        int fd = NEXT(name) arguments; \
        call_end_open(&call, PROBE_OPEN, directory, path, flags, mode, fd); \
        return fd; \
    }

#define OPENS(suffix) \
    OPEN_VARIADIC(open##suffix, (const char *path, int flags, ...), (path, flags, mode), AT_FDCWD) \
    OPEN_VARIADIC(openat##suffix, (int at, const char *path, int flags, ...), \
                  (at, path, flags, mode), at) \
    OPEN(__open##suffix##_2, (const char *path, int flags), (path, flags), AT_FDCWD, flags, 0) \
    OPEN(__openat##suffix##_2, (int at, const char *path, int flags), (at, path, flags), at, \
         flags, 0) \
    OPEN(creat##suffix, (const char *path, mode_t mode), (path, mode), AT_FDCWD, 0, mode) \
    OPEN(mkstemp##suffix, (char *path), (path), AT_FDCWD, 0, 0) \
    OPEN(mkstemps##suffix, (char *path, int tail), (path, tail), AT_FDCWD, 0, 0) \
    OPEN(mkostemp##suffix, (char *path, int flags), (path, flags), AT_FDCWD, flags, 0) \
    OPEN(mkostemps##suffix, (char *path, int tail, int flags), (path, tail, flags), AT_FDCWD, \
         flags, 0)

#define DUPLICATE(name, parameters, arguments) \
    WRAPPER(int, name, parameters) \
    { \
        struct call call; \
        begin_duplicate(&call, fd); \
        return end_duplicate(&call, fd, NEXT(name) arguments); \
    }

#define CONTROL(name) \
    WRAPPER(int, name, (int fd, int command, ...)) \
    { \
        va_list rest; \
        va_start(rest, command); \
        void *argument = va_arg(rest, void *); \
        va_end(rest); \
        if (command == F_SETFL && (intptr_t)argument & O_APPEND) \
            descriptor_share(fd); \
        if (command != F_DUPFD && command != F_DUPFD_CLOEXEC) \
            return NEXT(name)(fd, command, argument); \
        struct call call; \
        begin_duplicate(&call, fd); \
        return end_duplicate(&call, fd, NEXT(name)(fd, command, argument)); \
    }

/* Some runtimes close files by a bare system call. Without these, waiting on the pipe or socket
 * that next has the number would count as reading the file. */
#define CHANNEL(name, parameters, arguments) \
    WRAPPER(int, name, parameters) \
    { \
        int fd = NEXT(name) arguments; \
        forget(fd); \
        return fd; \
    }

#define CHANNEL_PAIR(name, parameters, arguments) \
    WRAPPER(int, name, parameters) \
    { \
        int result = NEXT(name) arguments; \
        if (result == 0) { \
            forget(fds[0]); \
            forget(fds[1]); \
        } \
        return result; \
    }
/* clang-format on */

/* Shells move descriptors about that they never use, which is not worth a record. */
static void begin_duplicate(struct call *call, int fd)
{
    const struct descriptor *descriptor = descriptor_find(fd);

    call->thread = NULL;
    if (descriptor && LOAD(descriptor->named) && probe_is_running() && !probe_is_guest())
        call_begin(call, fd, PROBE_POSIX);
}

static int end_duplicate(struct call *call, int fd, int copy)
{
    call_end(call, PROBE_DUP, copy);
    if (copy >= 0)
        descriptor_duplicated(fd, copy);
    return copy;
}

static void forget(int fd)
{
    if (fd >= 0)
        descriptors_forget((unsigned)fd, (unsigned)fd);
}

WRAPPER(int, close, (int fd))
{
    struct call call;

    call_begin_close(&call, fd, PROBE_POSIX);
    int result = NEXT(close)(fd);
    call_end(&call, PROBE_CLOSE, result);
    return result;
}

WRAPPER(int, close_range, (unsigned first, unsigned last, int flags))
{
    const int only_on_exec = 4; /* CLOSE_RANGE_CLOEXEC */

    if (!(flags & only_on_exec))
        descriptors_forget(first, last);
    return NEXT(close_range)(first, last, flags);
}

/* It cannot report a failure, so a program must not find it where libc lacks it. */
#if __GLIBC_PREREQ(2, 34)
WRAPPER(void, closefrom, (int first))
{
    descriptors_forget(first > 0 ? (unsigned)first : 0, UINT32_MAX);
    NEXT(closefrom)(first);
}
#endif

WRAPPER(int, posix_spawn_file_actions_adddup2, (void *actions, int fd, int copy))
{
    descriptor_share(fd);
    return NEXT(posix_spawn_file_actions_adddup2)(actions, fd, copy);
}

/* clang-format off */
OPENS()
OPENS(64)

DUPLICATE(dup, (int fd), (fd))
DUPLICATE(dup2, (int fd, int copy), (fd, copy))
DUPLICATE(dup3, (int fd, int copy, int flags), (fd, copy, flags))
CONTROL(fcntl)
CONTROL(fcntl64)

CHANNEL(socket, (int domain, int type, int protocol), (domain, type, protocol))
CHANNEL(accept, (int listener, void *peer, void *size), (listener, peer, size))
CHANNEL(accept4, (int listener, void *peer, void *size, int flags), (listener, peer, size, flags))
CHANNEL(eventfd, (unsigned count, int flags), (count, flags))
CHANNEL_PAIR(pipe, (int *fds), (fds))
CHANNEL_PAIR(pipe2, (int *fds, int flags), (fds, flags))
CHANNEL_PAIR(socketpair, (int domain, int type, int protocol, int *fds),
             (domain, type, protocol, fds))
/* clang-format on */
