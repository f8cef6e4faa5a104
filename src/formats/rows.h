/* Lines of text as rows of cells. */
#pragma once

#include <csv.h>
#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"
#include "formats/bounds.h"
#include "formats/source.h"

/* Separators besides ',', ';', '|' and '\t'. */
enum {
    SEPARATOR_BLANKS = ' ', /* any run of blanks */
    SEPARATOR_WIDE = 'W',   /* a tab or two blanks, so that a cell may hold single ones */
};

/* Set `source` and `separator` in a zeroed one. */
struct rows {
    struct source *source;
    char separator;
    bool keep_comments; /* gives the rows that start with '#', without it */

    char *cells[MAX_COLUMNS]; /* trimmed and unquoted; valid until the next row */
    size_t count, line;
    bool is_comment;

    struct buffer text;
    struct csv_parser parser;
    bool has_parser, row_ended;
};

/* Reads the next row that holds anything but separators and rules. Gives 1, 0 at the end, or -1. */
int rows_next(struct rows *rows, struct error *error);
/* The same for one who looks ahead: it also gives 0 rather than pass over more than that. */
int rows_next_within(struct rows *rows, size_t most_skipped_bytes, struct error *error);
/* Joins `count` cells, from `first` on, into one with blanks between. */
void rows_join(struct rows *rows, size_t first, size_t count);
void rows_release(struct rows *rows);
