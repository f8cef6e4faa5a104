/* What the readers of all listings share. */
#pragma once

#include "formats/accounting/entry.h"
#include "formats/source.h"

enum {
    READING_MAX_DOUBTS = 16
};

/* Set the first four members in a zeroed one. */
struct reading {
    struct source *source;
    const char *fields;
    const struct accounting_visitor *visitor;
    struct error *error;

    struct zone_cache zones;
    size_t accounts;
    const char *doubts[READING_MAX_DOUBTS];
};

int reading_deliver(struct reading *reading, const struct account *account);
/* These two give 0, so that a reader can report and go on in one statement. */
int reading_bad_row(struct reading *reading, size_t line, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
int reading_bad_value(struct reading *reading, size_t line, const char *name, const char *text,
                      const char *expected);
/* `message` is a constant, or NULL for no doubt. */
void reading_doubt(struct reading *reading, size_t line, const char *message);

/* Each gives 1, 0 if the source is of another kind, or -1. One that gives 0 has taken nothing
 * from it. */
int keyed_read(struct reading *reading);
int sacct_json_read(struct reading *reading);
int swf_read(struct reading *reading);
int job_list_read(struct reading *reading);
