#include "base/shell.h"

#include <string.h>

void shell_quote(struct buffer *out, const char *word)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,/:@%";

    if (*word && !word[strspn(word, plain)]) {
        buffer_add(out, word);
        return;
    }
    buffer_add(out, "'");
    for (; *word; word++) {
        if (*word == '\'')
            buffer_add(out, "'\\''");
        else
            buffer_append(out, word, 1);
    }
    buffer_add(out, "'");
}
