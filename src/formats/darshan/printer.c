#include "formats/darshan/printer.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

enum {
    FLUSH_BYTES = 64 * 1024,
    DIGITS_BYTES = 32,
};

int printer_flush(struct printer *printer, bool all, struct error *error)
{
    if (printer->text.failed)
        return error_no_memory(error);
    if (all || printer->text.length >= FLUSH_BYTES) {
        fwrite(buffer_text(&printer->text), 1, printer->text.length, printer->out);
        buffer_clear(&printer->text);
    }
    return 0;
}

void printer_add_safely(struct buffer *text, const char *unsafe)
{
    size_t start = text->length;

    buffer_add(text, unsafe);
    if (text->failed || text->length == start)
        return;
    text_make_printable(text->data + start);
    text->length = start + strlen(text->data + start);
}

static void add_digits(struct buffer *text, uint64_t digits, bool negative, size_t width,
                       size_t decimals)
{
    char room[DIGITS_BYTES], *end = room + sizeof(room), *at = end;

    for (size_t place = 0; digits || place <= decimals; place++, digits /= 10) {
        if (decimals && place == decimals)
            *--at = '.';
        *--at = (char)('0' + digits % 10);
    }
    if (negative)
        *--at = '-';
    size_t length = (size_t)(end - at);
    if (width > length)
        buffer_repeat(text, ' ', width - length);
    buffer_append(text, at, length);
}

void printer_add_integer(struct buffer *text, int64_t value, size_t width)
{
    add_digits(text, value < 0 ? -(uint64_t)value : (uint64_t)value, value < 0, width, 0);
}

void printer_add_fixed(struct buffer *text, double value, size_t width, size_t decimals)
{
    static const double scales[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};
    double scaled = fabs(value) * scales[decimals], nearest = floor(scaled + 0.5);

    /* Below 10^12 the product is right to 10^-4, so only a near tie can round the wrong way. */
    if (scaled < 1e12 && fabs(scaled - nearest) < 0.499)
        add_digits(text, (uint64_t)nearest, signbit(value), width, decimals);
    else
        buffer_printf(text, "%*.*f", (int)width, (int)decimals, value);
}

struct io_mount printer_mount_of(const struct darshan_log *log, const char *name)
{
    for (size_t i = 0; i < log->mount_count; i++)
        if (text_starts_with(name, log->mounts[i].path))
            return log->mounts[i];
    return (struct io_mount){"UNKNOWN", "UNKNOWN"};
}
