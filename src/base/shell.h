/* Words for a POSIX shell. */
#pragma once

#include "base/buffer.h"

/* Appends the word, in quotes if a shell would otherwise change it. */
void shell_quote(struct buffer *out, const char *word);
