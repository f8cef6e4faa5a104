#include "report/screen.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "base/units.h"

void screen_start(struct screen *screen, FILE *out)
{
    const char *no_colour = getenv("NO_COLOR"), *terminal = getenv("TERM");

    *screen = (struct screen){
        .out = out,
        .colour = isatty(fileno(out)) && !(no_colour && *no_colour) && terminal &&
                  strcmp(terminal, "dumb") != 0,
    };
}

int screen_finish(struct screen *screen, struct error *error)
{
    int status = screen->text.failed || screen->line.failed ? error_no_memory(error) : 0;

    if (status == 0 &&
        (fputs(buffer_text(&screen->text), screen->out) < 0 || fflush(screen->out) != 0))
        status = error_errno(error, "cannot write the output");
    buffer_release(&screen->text);
    buffer_release(&screen->line);
    return status;
}

void screen_add(struct screen *screen, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&screen->line, format, arguments);
    va_end(arguments);
}

/* The bytes of the first `width` characters. A byte that is not UTF-8 counts as one. */
static size_t bytes_within(const char *text, size_t width)
{
    size_t bytes = 0;

    for (; width && text[bytes]; width--) {
        size_t character = text_character_bytes(text + bytes);
        bytes += character ? character : 1;
    }
    return bytes;
}

void screen_add_cut(struct screen *screen, const char *text, size_t width)
{
    bool fits = !text[bytes_within(text, width)];

    buffer_append(&screen->line, text, bytes_within(text, fits ? width : width - 3));
    buffer_add(&screen->line, fits ? "" : "...");
}

void screen_add_cell(struct screen *screen, const char *text, size_t width)
{
    size_t used = text_width(text, strlen(text));

    screen_add_cut(screen, text, width);
    buffer_repeat(&screen->line, ' ', used < width ? width - used : 0);
}

/* The bytes that go on one line: up to a space or, in a word longer than the line, to its edge. */
static size_t line_bytes(const char *text, size_t width)
{
    size_t limit = bytes_within(text, width), bytes = limit;

    while (bytes && text[bytes] && text[bytes] != ' ')
        bytes--;
    return bytes ? bytes : limit;
}

static void write_line(struct screen *screen, const char *label, size_t indent, const char *text,
                       size_t bytes)
{
    static const char *const codes[] = {[EMPHASIS_BOLD] = "\033[1m",
                                        [EMPHASIS_WARNING] = "\033[1;33m",
                                        [EMPHASIS_CRITICAL] = "\033[1;31m"};
    const char *code = screen->colour ? codes[screen->emphasis] : NULL;

    while (bytes && text[bytes - 1] == ' ')
        bytes--;
    buffer_printf(&screen->text, "%s%-*s%.*s%s\n", code ? code : "", bytes ? (int)indent : 0, label,
                  (int)bytes, text, code ? "\033[0m" : "");
}

static void end_paragraph(struct screen *screen, const char *label, size_t indent, size_t width)
{
    if (screen->line.data)
        text_make_printable(screen->line.data);
    const char *text = buffer_text(&screen->line);
    do {
        size_t bytes = line_bytes(text, width);
        write_line(screen, label, indent, text, bytes);
        text += bytes + strspn(text + bytes, " ");
        label = "";
    } while (*text);
    buffer_clear(&screen->line);
    screen->emphasis = EMPHASIS_NONE;
}

void screen_end(struct screen *screen, const char *label, size_t indent)
{
    end_paragraph(screen, label, indent, SCREEN_WIDTH - indent);
}

void screen_end_unwrapped(struct screen *screen)
{
    end_paragraph(screen, "", 0, SIZE_MAX);
}

void screen_say(struct screen *screen, const char *label, size_t indent, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    buffer_vprintf(&screen->line, format, arguments);
    va_end(arguments);
    screen_end(screen, label, indent);
}

void screen_gap(struct screen *screen)
{
    if (screen->text.length && !text_ends_with(screen->text.data, "\n\n"))
        buffer_add(&screen->text, "\n");
}

void screen_heading(struct screen *screen, const char *name, int name_width, const char *columns)
{
    screen_gap(screen);
    screen->emphasis = EMPHASIS_BOLD;
    screen_say(screen, "", 0, "%-*s%s", name_width, name, columns);
}

void screen_rest(struct screen *screen, size_t count, size_t shown)
{
    if (count > shown)
        screen_say(screen, "", 0, "and %s more; --json lists all",
                   units_number((double)(count - shown)).text);
}
