/* A table of time series is read in three steps: its header, its body, and the job they make. */
#pragma once

#include <stdint.h>

#include "formats/date.h"
#include "formats/rows.h"
#include "formats/table/column.h"
#include "formats/table/track.h"

#define NO_COLUMN SIZE_MAX

enum time_form {
    TIME_UNSEEN,
    TIME_NUMBER,
    TIME_CLOCK,
    TIME_DATE,
};

/* It lives as long as the job, whose series read from its tracks. */
struct table {
    struct job *job; /* only while reading */
    struct arena arena;
    struct rows rows;

    struct column *columns;
    size_t column_count;
    size_t time, date, node, device; /* `date` is the day of a separate clock column */
    size_t time_cells;               /* that blanks cut the time into, in an aligned table */
    bool time_guessed;               /* no heading named it */
    bool exported;                   /* by Sonde: texts are escaped, and rows leave no gaps */
    const struct dialect *dialect;

    enum time_form time_form;
    enum date_order date_order;
    struct marks marks;
    struct example first_time;
    struct track *tracks; /* a hash table, in order of appearance */
    size_t row_count, value_count;
};

/* Describes the columns, and leaves the source at the first row of the body. */
int table_read_header(struct table *table, struct error *error);
/* Fills the tracks. */
int table_read_body(struct table *table, struct error *error);
/* Puts the tracks' times in order, in seconds since the start, and sets the job's times. */
int table_settle_times(struct table *table, struct error *error);

int table_write(const struct job *job, const char *path, struct error *error);
