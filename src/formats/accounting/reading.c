#include "formats/accounting/reading.h"

#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <zlib.h>

#include "base/text.h"

static double share_read(const struct source *source)
{
    struct stat status;

    if (!source->file || stat(source->path, &status) < 0 || !S_ISREG(status.st_mode))
        return NAN;
    return fmin((double)gzoffset(source->file) / (double)status.st_size, 1);
}

int reading_deliver(struct reading *reading, const struct account *account)
{
    enum {
        PROGRESS_ACCOUNTS = 4096
    };
    const struct accounting_visitor *visitor = reading->visitor;

    if (++reading->accounts % PROGRESS_ACCOUNTS == 0 && visitor->progress)
        visitor->progress(share_read(reading->source), visitor->context);
    return visitor->account(account, visitor->context, reading->error) < 0 ? -1 : 0;
}

int reading_bad_row(struct reading *reading, size_t line, const char *format, ...)
{
    char message[256];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof(message), format, arguments);
    va_end(arguments);
    text_make_printable(message);
    if (reading->visitor->bad_row)
        reading->visitor->bad_row(line, message, reading->visitor->context);
    return 0;
}

int reading_bad_value(struct reading *reading, size_t line, const char *name, const char *text,
                      const char *expected)
{
    return reading_bad_row(reading, line, "%.40s is '%.60s', which is not %s", name, text,
                           expected);
}

void reading_doubt(struct reading *reading, size_t line, const char *message)
{
    for (size_t i = 0; message && i < READING_MAX_DOUBTS && reading->doubts[i] != message; i++) {
        if (reading->doubts[i])
            continue;
        reading->doubts[i] = message;
        if (reading->visitor->doubt)
            reading->visitor->doubt(line, message, reading->visitor->context);
        return;
    }
}
