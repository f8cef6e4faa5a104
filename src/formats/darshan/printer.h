/* What the parts of a listing share. */
#pragma once

#include <stdio.h>

#include "formats/darshan/records.h"

struct printer {
    const struct darshan_log *log;
    FILE *out;
    struct buffer text; /* not yet written */
};

/* Writes the text once there is enough of it, or at once with `all`. */
int printer_flush(struct printer *printer, bool all, struct error *error);

/* Text from the log, made harmless to a terminal and to the columns. */
void printer_add_safely(struct buffer *text, const char *unsafe);
/* As "%*" PRId64 and "%*.*f" would, for up to six decimals, but several times faster. */
void printer_add_integer(struct buffer *text, int64_t value, size_t width);
void printer_add_fixed(struct buffer *text, double value, size_t width, size_t decimals);

/* The mount that Darshan's tools give to a name: the longest that is a prefix of its letters. */
struct io_mount printer_mount_of(const struct darshan_log *log, const char *name);

/* Each adds one module's part of a listing. */
int darshan_list_counters(struct printer *printer, enum darshan_module module, struct error *error);
int darshan_list_summaries(struct printer *printer, enum io_module module, unsigned lists,
                           struct error *error);
int darshan_list_trace(struct printer *printer, enum darshan_module module, struct error *error);
