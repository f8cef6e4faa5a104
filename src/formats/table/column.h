/* What a table's column holds, as told by its heading. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "formats/description.h"
#include "model/job.h"

enum column_role {
    COLUMN_VALUES,
    COLUMN_TIME,
    COLUMN_NODE,
    COLUMN_DEVICE,
    COLUMN_JOB, /* one of job_fields */
    COLUMN_IGNORED,
};

/* Names of a higher rank, such as "elapsed", are the time only where there is no other. */
enum {
    LAST_CERTAIN_TIME_RANK = 9
};

/* Which decimal marks some numbers have proved. */
struct marks {
    bool point, comma;
};

/* A cell to quote in a message. `line` is 0 while there is none. */
struct example {
    size_t line;
    const char *text;
};

struct column {
    const char *heading;
    const char *key; /* in lower case, with '_' between words and with no unit */
    enum column_role role;
    int time_rank; /* of several time columns, the lowest is used */

    const char *name, *unit; /* of the metric; `unit` is NULL unless the table gives one */
    enum metric_id metric;
    double factor;
    bool unit_unfit;                  /* a metric's name, with a unit that is not that metric's */
    const struct node_figure *figure; /* what the column describes, if it is constant */
    const struct job_field *field;

    /* What its cells have shown. */
    struct marks marks;
    size_t numbers, texts;
    struct example first_text, first_doubtful;
    bool text_varies;
};

/* `unit` comes from a row of units, or is NULL. Texts go into the arena. */
void column_describe(struct column *column, const char *heading, const char *unit,
                     struct arena *arena);

/* The table of a tool whose names and units are known. */
struct dialect {
    const char *keys[3];    /* a table with all of these is that tool's */
    const char *scheduler;  /* that the tool's jobs run under */
    bool device_in_node;    /* n01_02 is device 02 of node n01 */
    const char *smt_key;    /* a column that is above zero where cores have two threads */
    const char *assumption; /* for a warning */
    const struct alias *aliases;
};

/* Renames the columns if they are a known tool's, and gives its dialect. Otherwise NULL. */
const struct dialect *dialect_apply(struct column *columns, size_t count, struct arena *arena);

/* The index of the first column with that key, or `count`. */
size_t column_find(const struct column *columns, size_t count, const char *key);
