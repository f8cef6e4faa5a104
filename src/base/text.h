/* Text from users and files, taken as UTF-8. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Bytes in the character that starts `text`: 0 at its end, or where it is not valid UTF-8. */
size_t text_character_bytes(const char *text);

/* Replaces control characters, direction overrides and invalid bytes with '?', and line ends and
 * tabs with spaces, so that the text can do nothing to a terminal or a log. */
void text_make_printable(char *text);

/* The number of characters in the first `bytes` of the text. */
size_t text_width(const char *text, size_t bytes);

bool text_starts_with(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);
