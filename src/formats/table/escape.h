/* Text in an exported cell, where neither a spreadsheet nor a terminal may act on it. */
#pragma once

#include "base/buffer.h"

/* Appends the text with an apostrophe before a start that would make it a formula, and with \xNN
 * for each byte of a control character. */
void cell_escape(struct buffer *out, const char *text);
/* The same, in quotation marks if a reader might take any of it for a delimiter. */
void cell_append(struct buffer *out, const char *text);
/* The reverse of the first, in place. */
void cell_unescape(char *text);
