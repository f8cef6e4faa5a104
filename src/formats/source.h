/* The bytes of a file or pipe, gzipped or not, as chunks or as lines. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

enum {
    SOURCE_MAX_LINE_BYTES = 1 << 20
};

struct source_mark {
    size_t position, line;
};

struct source {
    const char *path;
    struct gzFile_s *file;
    struct buffer bytes;
    struct source_mark at; /* `line` is the number of the line that was read last */
    bool holding;          /* keeps all that was read, so that `at` may be set back */
    bool ended;
    bool line_unfinished; /* the last line had no line end */
};

/* Reads the start of the file, less a byte-order mark. `path` must outlive the source. */
int source_open(struct source *source, const char *path, struct error *error);
/* Reads a copy of the text. */
int source_open_text(struct source *source, const char *text, struct error *error);
void source_close(struct source *source);

/* What has been fetched but not yet taken; after opening, enough to tell the format by. */
const char *source_ahead(const struct source *source, size_t *length);
/* Takes that, after fetching more if there is none. A NUL follows it, and the caller may change
 * it. Gives 1, 0 at the end, or -1. */
int source_chunk(struct source *source, char **data, size_t *length, struct error *error);
/* Likewise for a line, without its LF, CRLF or CR. It is not NUL-terminated. */
int source_line(struct source *source, const char **line, size_t *length, struct error *error);
