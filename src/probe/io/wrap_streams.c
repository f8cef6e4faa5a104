/* stdio calls that open, close, flush and position streams. */
#include <fcntl.h>

#include "probe/io/transfer.h"
#include "probe/next.h"

/* clang-format off */
#define OPEN_STREAM(name, parameters, arguments, path, mode) \
    WRAPPER(FILE *, name, parameters) \
    { \
        struct call call; \
        call_begin_named(&call, PROBE_STDIO); \
        return end_open(&call, path, mode, NEXT(name) arguments); \
    }

#define REOPEN_STREAM(name) \
    WRAPPER(FILE *, name, (const char *path, const char *mode, FILE *stream)) \
    { \
        struct call call; \
        stream_begin_close(&call, stream); \
        call_end(&call, PROBE_FCLOSE, 0); \
        call_begin_named(&call, PROBE_STDIO); \
        return end_open(&call, path, mode, NEXT(name)(path, mode, stream)); \
    }

#define CLOSE_STREAM(name) \
    WRAPPER(int, name, (FILE *stream)) \
    { \
        struct call call; \
        stream_begin_close(&call, stream); \
        int result = NEXT(name)(stream); \
        call_end(&call, PROBE_FCLOSE, result); \
        return result; \
    }

#define ON_STREAM(name, event, parameters, arguments) \
    WRAPPER(int, name, parameters) \
    { \
        struct call call; \
        stream_begin_event(&call, stream); \
        int result = NEXT(name) arguments; \
        stream_end_event(&call, stream, event, result); \
        return result; \
    }

/* C++ streams call this before every read and write, so it is counted but hardly timed. */
#define FILENO(name) \
    WRAPPER(int, name, (FILE *stream)) \
    { \
        struct call call; \
        int fd = NEXT(name)(stream); \
        if (call_attach(&call, fd, PROBE_POSIX)) \
            count_fileno(&call); \
        return fd; \
    }
/* clang-format on */

static FILE *end_open(struct call *call, const char *path, const char *mode, FILE *stream)
{
    int flags = stream && mode[0] == 'a' ? O_APPEND : 0;

    call_end_open(call, PROBE_FOPEN, AT_FDCWD, path, flags, 0, stream_fd(stream));
    return stream;
}

static void count_fileno(struct call *call)
{
    struct probe_file *file = call->file->shared;
    struct probe_span *opens = &file->times[PROBE_POSIX].opens;

    STORE(call->descriptor->is_shared, true);
    if (ATOMIC_ADD(file->events[PROBE_FILENO], 1) == 0 && LOAD(opens->end) == 0) {
        int64_t now = probe_ticks();
        tally_span(opens, now, now);
    }
}

WRAPPER(FILE *, fdopen, (int fd, const char *mode))
{
    struct call call;

    call_begin(&call, fd, PROBE_STDIO);
    FILE *stream = NEXT(fdopen)(fd, mode);
    call_end(&call, PROBE_FDOPEN, stream ? 0 : -1);
    return stream;
}

WRAPPER(void, rewind, (FILE * stream))
{
    struct call call;

    stream_begin_event(&call, stream);
    NEXT(rewind)(stream);
    stream_end_event(&call, stream, PROBE_FSEEK, 0);
}

/* clang-format off */
OPEN_STREAM(fopen, (const char *path, const char *mode), (path, mode), path, mode)
OPEN_STREAM(fopen64, (const char *path, const char *mode), (path, mode), path, mode)
OPEN_STREAM(tmpfile, (void), (), NULL, "w")
OPEN_STREAM(tmpfile64, (void), (), NULL, "w")
REOPEN_STREAM(freopen)
REOPEN_STREAM(freopen64)
CLOSE_STREAM(fclose)
CLOSE_STREAM(pclose)
CLOSE_STREAM(endmntent)
FILENO(fileno)
FILENO(fileno_unlocked)

ON_STREAM(fflush, PROBE_FFLUSH, (FILE *stream), (stream))
ON_STREAM(fflush_unlocked, PROBE_FFLUSH, (FILE *stream), (stream))
ON_STREAM(fseek, PROBE_FSEEK, (FILE *stream, long at, int whence), (stream, at, whence))
ON_STREAM(fseeko, PROBE_FSEEK, (FILE *stream, off_t at, int whence), (stream, at, whence))
ON_STREAM(fseeko64, PROBE_FSEEK, (FILE *stream, off_t at, int whence), (stream, at, whence))
ON_STREAM(fsetpos, PROBE_FSEEK, (FILE *stream, const void *at), (stream, at))
ON_STREAM(fsetpos64, PROBE_FSEEK, (FILE *stream, const void *at), (stream, at))
/* clang-format on */
