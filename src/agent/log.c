#include "agent/log.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/error.h"

void log_line(const char *format, ...)
{
    struct error line;
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line.text, sizeof(line.text), format, arguments);
    va_end(arguments);
    error_print(&line);
}
