/* Other tools' formats: each is one file or folder here, and one row of the table in format.c. */
#pragma once

#include <stdbool.h>

#include "base/buffer.h"
#include "base/error.h"
#include "model/job.h"

struct source;

/* A format fills in the operations that it has. Readers fill an empty job. */
struct format {
    const char *name;
    /* Whether a file that starts with these bytes, after any gunzipping, is of this format. */
    bool (*recognises)(const char *start, size_t length);
    int (*read)(struct source *source, struct job *job, struct error *error);
    bool (*recognises_folder)(const char *path);
    int (*read_folder)(const char *path, struct job *job, struct error *error);
    /* For files that each hold one process, and must be read together. The error names the file. */
    bool (*is_piece)(const char *path);
    int (*read_pieces)(const char *const *paths, size_t count, struct job *job,
                       struct error *error);
    /* `path` is NULL for standard output. The error names the path. */
    int (*write)(const struct job *job, const char *path, struct error *error);
    /* The same, with one record for each file that all ranks opened. */
    int (*write_reduced)(const struct job *job, const char *path, struct error *error);
    bool needs_path;
};

/* Reads a file or folder of any known format, which it tells by content. The error does not name
 * the path: the caller does. */
struct job *format_read(const char *path, struct error *error);

/* Whether the file holds only one process of a job, as the spill files of MPE do. */
bool format_is_piece(const char *path);
/* Reads such files as one job. The error names the file. */
struct job *format_read_pieces(const char *const *paths, size_t count, struct error *error);

/* Calls `visit` with the path of each job under a folder that holds many, in order of name, or
 * just with `path` if that is one job. Stops at, and returns, the first result that is not 0. */
int format_each_job(const char *path, int (*visit)(const char *path, void *context), void *context,
                    struct error *error);

/* The same for all files, also those that by their names are no jobs. */
int format_each_file(const char *path, int (*visit)(const char *path, void *context), void *context,
                     struct error *error);
/* Whether a file begins as one of the formats does or, since any text may be a table, is named as
 * a table is. */
bool format_is_known(const char *path);

/* The format of that name if it can be written, or NULL. */
const struct format *format_find_writer(const char *name);
/* Appends their names, with commas between. */
void format_list_writers(struct buffer *names);
