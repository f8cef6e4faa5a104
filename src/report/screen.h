/* Text for a terminal or a batch log, 80 columns wide. Whatever passes through here is made
 * printable, so users' text can be handed over as it is. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
    SCREEN_WIDTH = 80
};

enum emphasis {
    EMPHASIS_NONE,
    EMPHASIS_BOLD,
    EMPHASIS_WARNING,
    EMPHASIS_CRITICAL
};

struct screen {
    struct buffer text;
    struct buffer line; /* the paragraph being put together, which callers may add to */
    FILE *out;
    bool colour;
    enum emphasis emphasis; /* of the next paragraph */
};

/* Uses colour only on a terminal, and not with NO_COLOR set. */
void screen_start(struct screen *screen, FILE *out);
/* Writes all the text at once, so that other output cannot land inside it, and releases it. */
int screen_finish(struct screen *screen, struct error *error);

void screen_add(struct screen *screen, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Adds text padded, or cut with "...", to exactly `width` columns. */
void screen_add_cell(struct screen *screen, const char *text, size_t width);
/* Adds text cut with "..." to at most `width` columns. */
void screen_add_cut(struct screen *screen, const char *text, size_t width);
/* Ends the paragraph. It is wrapped, with `label` in a margin of `indent` columns. */
void screen_end(struct screen *screen, const char *label, size_t indent);
/* Ends it as one line of any length: for a path or a command, which must survive being copied. */
void screen_end_unwrapped(struct screen *screen);
/* Adds to the paragraph and ends it. */
void screen_say(struct screen *screen, const char *label, size_t indent, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
/* An empty line, unless there is one already. */
void screen_gap(struct screen *screen);
/* A table's heading: the name of its first column, which is that wide, and those of the rest. */
void screen_heading(struct screen *screen, const char *name, int name_width, const char *columns);
/* Says how many of a table's rows were not shown, if any. */
void screen_rest(struct screen *screen, size_t count, size_t shown);

static inline const char *plural(double count)
{
    return count == 1 ? "" : "s";
}
