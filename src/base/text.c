#include "base/text.h"

#include <string.h>

static bool is_continuation(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

static size_t decode(const char *text, unsigned *code)
{
    static const unsigned smallest[] = {0, 1, 0x80, 0x800, 0x10000};
    unsigned lead = (unsigned char)text[0];
    size_t bytes = lead < 0x80 ? 1 : lead < 0xc0 ? 0 : lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;

    *code = bytes == 1 ? lead : lead & (0xffU >> bytes);
    for (size_t i = 1; i < bytes; i++) {
        if (!is_continuation(text[i]))
            return 0;
        *code = *code << 6 | ((unsigned char)text[i] & 0x3fU);
    }
    bool surrogate = *code >= 0xd800 && *code < 0xe000;
    return *code < smallest[bytes] || *code > 0x10ffff || surrogate ? 0 : bytes;
}

size_t text_character_bytes(const char *text)
{
    unsigned code;

    return decode(text, &code);
}

static bool is_control(unsigned code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

void text_make_printable(char *text)
{
    char *out = text;

    while (*text) {
        unsigned code;
        size_t bytes = decode(text, &code);
        if (bytes && !is_control(code)) {
            memmove(out, text, bytes);
            out += bytes;
        } else {
            *out++ = strchr("\t\n\r", *text) ? ' ' : '?';
        }
        text += bytes ? bytes : 1;
    }
    *out = '\0';
}

size_t text_width(const char *text, size_t bytes)
{
    size_t width = 0;

    for (size_t i = 0; i < bytes && text[i]; i++)
        width += !is_continuation(text[i]);
    return width;
}

bool text_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool text_ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), suffix_length = strlen(suffix);

    return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}
