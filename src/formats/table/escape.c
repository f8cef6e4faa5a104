#include "formats/table/escape.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

static bool is_printable(const char *text, size_t bytes)
{
    char copy[8] = {0};

    memcpy(copy, text, bytes);
    text_make_printable(copy);
    return bytes && strncmp(copy, text, bytes) == 0;
}

void cell_escape(struct buffer *out, const char *text)
{
    if (*text && strchr("=+-@\t\r' ", *text))
        buffer_add(out, "'");
    while (*text) {
        size_t bytes = text_character_bytes(text);
        if (is_printable(text, bytes) && !text_starts_with(text, "\\x")) {
            buffer_append(out, text, bytes);
            text += bytes;
        } else {
            buffer_printf(out, "\\x%02x", (unsigned char)*text++);
        }
    }
}

void cell_append(struct buffer *out, const char *text)
{
    struct buffer escaped = {0};

    cell_escape(&escaped, text);
    size_t length = escaped.length;
    char *room = buffer_reserve(out, 2 * length + 2);
    if (!strpbrk(buffer_text(&escaped), "\",;| ")) {
        buffer_add(out, buffer_text(&escaped));
    } else if (room) {
        out->length += csv_write(room, 2 * length + 2, escaped.data, length);
        out->data[out->length] = '\0';
    }
    out->failed |= escaped.failed;
    buffer_release(&escaped);
}

void cell_unescape(char *text)
{
    const char *at = text + (*text == '\'');

    while (*at) {
        if (text_starts_with(at, "\\x") && isxdigit((unsigned char)at[2]) &&
            isxdigit((unsigned char)at[3])) {
            *text++ = (char)strtol((char[]){at[2], at[3], '\0'}, NULL, 16);
            at += 4;
        } else {
            *text++ = *at++;
        }
    }
    *text = '\0';
}
