/* Listings in columns, with a row for each job or step. job_list_header.c finds the columns,
 * job_list_cells.c cuts a row into them, and job_list.c makes jobs of the rows. */
#pragma once

#include "formats/accounting/heading.h"
#include "formats/accounting/reading.h"
#include "formats/rows.h"

enum job_list_style {
    LIST_PARSABLE, /* sacct -p or -P: '|' between cells, and nothing is escaped */
    LIST_FIXED,    /* sacct: a cell that does not fit ends in '+' */
    LIST_QUEUE,    /* squeue: such a cell is cut without a mark */
    LIST_TABLE,    /* CSV and its kin */
};

struct job_list {
    struct reading *reading;
    enum job_list_style style;
    struct heading *headings;
    size_t count;
    const char *header;     /* its line, by which a repeat is known; or NULL */
    bool ends_in_separator; /* sacct -p */
    struct arena arena;

    /* The row in hand. */
    size_t line;
    struct rows rows; /* reads a table, and holds the cells of every style */
    struct entry entry;
    double averages[METRIC_COUNT];
    bool id_is_cut;
    struct buffer unfinished; /* lines with too few cells, which may make a row together */
    size_t unfinished_line;
    char fault[256]; /* why the row is bad */
};

/* Reads the header, or takes the columns from --fields. Gives 1, 0 if the source does not start
 * with the header of a listing, or -1. */
int job_list_start(struct job_list *listing);
/* Whether the line is a header. If so, it replaces the one before. -1 on failure. */
int job_list_restart(struct job_list *listing, const char *line, size_t length);

/* Reads the next row into `entry` and `averages`, or says in `fault` why it is bad; its first cell
 * then starts `rows.text`. Gives 1, 0 at the end, or -1. */
int job_list_next(struct job_list *listing);
