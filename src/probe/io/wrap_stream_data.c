/* stdio calls that move data. */
#include <stdarg.h>
#include <string.h>

#include "probe/io/transfer.h"
#include "probe/next.h"

/* clang-format off */
/* `most` bounds the bytes before the call, and `moved` gives them from its result. */
#define MOVE_IN_STEPS(type, name, arguments, stream, direction, most, moved) \
    { \
        struct call call; \
        FILE *used = stream; \
        size_t most_bytes = most; \
        stream_begin(&call, used, direction, most_bytes); \
        type result = NEXT(name) arguments; \
        stream_end(&call, used, direction, moved); \
        return result; \
    }

#define MOVE(type, name, parameters, arguments, stream, direction, most, moved) \
    WRAPPER(type, name, parameters) \
    MOVE_IN_STEPS(type, name, arguments, stream, direction, most, moved)

/* The same for a call that moves just `bytes`, unless it fails. */
#define COPY(type, name, parameters, arguments, stream, direction, bytes, moved) \
    static __attribute__((noinline)) type in_steps_##name parameters; \
    WRAPPER(type, name, parameters) \
    { \
        __typeof__(next_##name) next = LOAD(next_##name); \
        if (LIKELY(next && stream_count_copy(stream, direction, bytes))) \
            return next arguments; \
        return in_steps_##name arguments; \
    } \
    static type in_steps_##name parameters \
    MOVE_IN_STEPS(type, name, arguments, stream, direction, bytes, moved)

#define ITEMS(name, direction) \
    COPY(size_t, name, (void *data, size_t size, size_t count, FILE *stream), \
         (data, size, count, stream), stream, direction, size * count, size * result)
#define ITEMS_CHECKED(name) \
    MOVE(size_t, name, (void *data, size_t room, size_t size, size_t count, FILE *stream), \
         (data, room, size, count, stream), stream, PROBE_READ, size * count, size * result)
#define GET(name) \
    COPY(int, name, (FILE *stream), (stream), stream, PROBE_READ, 1, result != EOF)
#define GET_STANDARD(name) \
    COPY(int, name, (void), (), stdin, PROBE_READ, 1, result != EOF)
#define PUT(name) \
    COPY(int, name, (int byte, FILE *stream), (byte, stream), stream, PROBE_WRITE, 1, result != EOF)
#define PUT_STANDARD(name) \
    COPY(int, name, (int byte), (byte), stdout, PROBE_WRITE, 1, result != EOF)
#define GET_LINE(name, parameters, arguments) \
    MOVE(char *, name, parameters, arguments, stream, PROBE_READ, (size_t)size, \
         result ? strlen(result) : 0)
#define GET_DELIMITED(name, parameters, arguments) \
    MOVE(ssize_t, name, parameters, arguments, stream, PROBE_READ, STREAM_ANY_SIZE, \
         positive(result))
#define PUT_TEXT(name) \
    COPY(int, name, (const char *text, FILE *stream), (text, stream), stream, PROBE_WRITE, \
         strlen(text), result == EOF ? 0 : most_bytes)
#define PRINT(name, parameters, arguments, stream) \
    MOVE(int, name, parameters, arguments, stream, PROBE_WRITE, STREAM_ANY_SIZE, positive(result))

#define SCAN(name, parameters, arguments, stream) \
    WRAPPER(int, name, parameters) \
    { \
        struct call call; \
        FILE *used = stream; \
        stream_begin(&call, used, PROBE_READ, STREAM_ANY_SIZE); \
        struct unread before = unread_of(used); \
        int result = NEXT(name) arguments; \
        stream_end(&call, used, PROBE_READ, consumed(used, before)); \
        return result; \
    }

/* These write to a descriptor through a stream of libc's own. */
#define PRINT_DIRECT(name, parameters, arguments) \
    WRAPPER(int, name, parameters) \
    { \
        struct call call; \
        call_begin(&call, fd, PROBE_POSIX); \
        int result = NEXT(name) arguments; \
        transfer_end(&call, PROBE_WRITE, 0, CALL_AT_OFFSET, result); \
        return result; \
    }

/* Hands its arguments to the wrapper of the form that takes a va_list. */
#define VARIADIC(name, listed, parameters, arguments) \
    WRAPPER(int, name, parameters) \
    { \
        va_list list; \
        va_start(list, format); \
        int result = wrap_##listed arguments; \
        va_end(list); \
        return result; \
    }

#define SCANS(prefix) \
    SCAN(prefix##vfscanf, (FILE *stream, const char *format, va_list list), \
         (stream, format, list), stream) \
    SCAN(prefix##vscanf, (const char *format, va_list list), (format, list), stdin) \
    VARIADIC(prefix##fscanf, prefix##vfscanf, (FILE *stream, const char *format, ...), \
             (stream, format, list)) \
    VARIADIC(prefix##scanf, prefix##vscanf, (const char *format, ...), (format, list))
/* clang-format on */

static size_t positive(ssize_t count)
{
    return count > 0 ? (size_t)count : 0;
}

struct unread {
    const char *start, *end;
};

static struct unread unread_of(const FILE *stream)
{
    return (struct unread){LOAD(stream->_IO_read_ptr), LOAD(stream->_IO_read_end)};
}

/* Two calls of ftell() would cost more than the scan, and fail on a pipe. This is right for a scan
 * that takes less than a whole buffer. */
static size_t consumed(const FILE *stream, struct unread before)
{
    struct unread after = unread_of(stream);

    if (after.end == before.end && after.start >= before.start)
        return positive(after.start - before.start);
    return positive(before.end - before.start) +
           positive(after.start - LOAD(stream->_IO_read_base));
}

/* clang-format off */
ITEMS(fread, PROBE_READ)
ITEMS(fread_unlocked, PROBE_READ)
ITEMS_CHECKED(__fread_chk)
ITEMS_CHECKED(__fread_unlocked_chk)
ITEMS(fwrite, PROBE_WRITE)
ITEMS(fwrite_unlocked, PROBE_WRITE)

/* The inline forms of getc_unlocked() and putc_unlocked() call __uflow() and __overflow() at the
 * end of the buffer. */
GET(fgetc)
GET(fgetc_unlocked)
GET(getc)
GET(getc_unlocked)
GET(_IO_getc)
MOVE(int, __uflow, (FILE *stream), (stream), stream, PROBE_READ, 1, result != EOF)
GET_STANDARD(getchar)
GET_STANDARD(getchar_unlocked)
PUT(fputc)
PUT(fputc_unlocked)
PUT(putc)
PUT(putc_unlocked)
PUT(_IO_putc)
MOVE(int, __overflow, (FILE *stream, int byte), (stream, byte), stream, PROBE_WRITE,
     STREAM_ANY_SIZE, result != EOF && byte != EOF)
PUT_STANDARD(putchar)
PUT_STANDARD(putchar_unlocked)
MOVE(int, getw, (FILE *stream), (stream), stream, PROBE_READ, sizeof(int),
     result == EOF && feof(stream) ? 0 : sizeof(int))
MOVE(int, putw, (int word, FILE *stream), (word, stream), stream, PROBE_WRITE, sizeof(int),
     result == EOF ? 0 : sizeof(int))

GET_LINE(fgets, (char *line, int size, FILE *stream), (line, size, stream))
GET_LINE(fgets_unlocked, (char *line, int size, FILE *stream), (line, size, stream))
GET_LINE(__fgets_chk, (char *line, size_t room, int size, FILE *stream), (line, room, size, stream))
GET_LINE(__fgets_unlocked_chk, (char *line, size_t room, int size, FILE *stream),
         (line, room, size, stream))
GET_DELIMITED(getline, (char **line, size_t *room, FILE *stream), (line, room, stream))
GET_DELIMITED(getdelim, (char **line, size_t *room, int end, FILE *stream),
              (line, room, end, stream))
GET_DELIMITED(__getdelim, (char **line, size_t *room, int end, FILE *stream),
              (line, room, end, stream))
PUT_TEXT(fputs)
PUT_TEXT(fputs_unlocked)
MOVE(int, puts, (const char *text), (text), stdout, PROBE_WRITE, strlen(text) + 1,
     result == EOF ? 0 : most_bytes)

PRINT(vfprintf, (FILE *stream, const char *format, va_list list), (stream, format, list), stream)
PRINT(__vfprintf_chk, (FILE *stream, int flag, const char *format, va_list list),
      (stream, flag, format, list), stream)
PRINT(vprintf, (const char *format, va_list list), (format, list), stdout)
PRINT(__vprintf_chk, (int flag, const char *format, va_list list), (flag, format, list), stdout)
PRINT_DIRECT(vdprintf, (int fd, const char *format, va_list list), (fd, format, list))
PRINT_DIRECT(__vdprintf_chk, (int fd, int flag, const char *format, va_list list),
             (fd, flag, format, list))
VARIADIC(fprintf, vfprintf, (FILE *stream, const char *format, ...), (stream, format, list))
VARIADIC(__fprintf_chk, __vfprintf_chk, (FILE *stream, int flag, const char *format, ...),
         (stream, flag, format, list))
VARIADIC(printf, vprintf, (const char *format, ...), (format, list))
VARIADIC(__printf_chk, __vprintf_chk, (int flag, const char *format, ...), (flag, format, list))
VARIADIC(dprintf, vdprintf, (int fd, const char *format, ...), (fd, format, list))
VARIADIC(__dprintf_chk, __vdprintf_chk, (int fd, int flag, const char *format, ...),
         (fd, flag, format, list))

SCANS()
SCANS(__isoc99_)
SCANS(__isoc23_)
/* clang-format on */
