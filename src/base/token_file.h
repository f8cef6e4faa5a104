/* A token on each line, with any further words after it. "#" starts a comment. */
#pragma once

#include <stddef.h>

#include "base/buffer.h"
#include "base/error.h"

/* Calls `visit` with the words of each line. Errors name the file and the line, and never repeat a
 * word. A file with no token is an error. */
int token_file_read(const char *path,
                    int (*visit)(void *context, char *const *words, size_t count,
                                 struct error *error),
                    void *context, struct error *error);
/* Appends the first token, which is the one that a client shows. */
int token_file_first(const char *path, struct buffer *token, struct error *error);
