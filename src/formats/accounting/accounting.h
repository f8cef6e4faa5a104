/* Files that list many jobs: the output of sacct, scontrol and squeue, Slurm's job completion log,
 * the Standard Workload Format, and tables with a row for each job. docs/accounting.md has more. */
#pragma once

#include "model/account.h"

struct accounting_options {
    const char
        *fields; /* the columns of a listing with no header, as `sacct --format` takes them */
};

/* All but `account` may be NULL. Lines count from 1. */
struct accounting_visitor {
    /* One run of one job, with its steps folded in. Its texts last until the call returns.
     * -1, with the error set, ends the reading. */
    int (*account)(const struct account *account, void *context, struct error *error);
    /* A row that was left out. The reading goes on. */
    void (*bad_row)(size_t line, const char *message, void *context);
    /* A row that was read, but for something that is cut short or has two meanings. Each kind of
     * doubt is told once, at its first line. */
    void (*doubt)(size_t line, const char *message, void *context);
    /* Some thousand rows apart: the share of the file that is read, or NaN for a pipe. */
    void (*progress)(double share, void *context);
    void *context;
};

/* Reads a file, gzipped or not, or with "-" the standard input, in bounded memory. Gives 1 if it
 * lists jobs, 0 if it is of another kind or a folder, and -1 on failure. The error does not name
 * the path. `options` may be NULL. Dates without a zone are in the local time of this process. */
int accounting_read(const char *path, const struct accounting_options *options,
                    const struct accounting_visitor *visitor, struct error *error);
/* The same for text in memory. */
int accounting_read_text(const char *text, const struct accounting_options *options,
                         const struct accounting_visitor *visitor, struct error *error);
