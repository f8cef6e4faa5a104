#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

static void describe(struct error *error, const char *cause, const char *format, va_list arguments)
{
    int saved_errno = errno;
    struct error result; /* the arguments may point into *error */
    int length = vsnprintf(result.text, sizeof(result.text), format, arguments);

    if (cause && length >= 0) {
        /* A long path gives way, so that the cause is not cut off. */
        size_t room = sizeof(result.text) - 3 - strnlen(cause, sizeof(result.text) - 64);
        size_t used = (size_t)length < room ? (size_t)length : room;
        snprintf(result.text + used, sizeof(result.text) - used, ": %s", cause);
    }
    *error = result;
    errno = saved_errno;
}

void error_format(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    describe(error, NULL, format, arguments);
    va_end(arguments);
}

void error_format_errno(struct error *error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    describe(error, strerror(errno), format, arguments);
    va_end(arguments);
}

void error_format_prefix(struct error *error, const char *format, ...)
{
    struct error cause = *error;
    va_list arguments;

    va_start(arguments, format);
    describe(error, cause.text, format, arguments);
    va_end(arguments);

    /* A record names itself in a failure that comes late, and its reader may do so too. */
    size_t added = strlen(error->text) - strlen(cause.text);
    if (added < sizeof(cause.text) && strncmp(error->text, cause.text, added) == 0)
        *error = cause;
}

void error_print(const struct error *error)
{
    struct error line = *error;

    text_make_printable(line.text);
    fprintf(stderr, "sonde: %s\n", line.text);
}
