/* Text, without libc's functions: a sanitizer may wrap those and not yet be ready for them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What follows the prefix, or NULL if the text does not start with it. */
static inline const char *words_after(const char *text, const char *prefix)
{
    for (; text && *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}

static inline bool words_equal(const char *text, const char *other)
{
    const char *rest = words_after(text, other);

    return rest && !*rest;
}

static inline size_t words_length(const char *text)
{
    const volatile char *end = text; /* or the compiler calls strlen() */

    while (*end)
        end++;
    return (size_t)((const char *)end - text);
}

/* What follows the last place where `part` occurs, or NULL. */
static inline const char *words_after_last(const char *text, const char *part)
{
    const char *rest = NULL;

    for (; *text; text++)
        if (words_after(text, part))
            rest = words_after(text, part);
    return rest;
}

/* Copies at most `bytes`, adds a NUL, and gives the place of that. */
static inline char *words_put_some(char *out, const char *text, size_t bytes)
{
    for (; bytes && *text; bytes--)
        *out++ = *text++;
    *out = '\0';
    return out;
}

static inline char *words_put(char *out, const char *text)
{
    return words_put_some(out, text, (size_t)-1);
}

static inline char *words_put_number(char *out, uint64_t number)
{
    char digits[21] = "", *first = &digits[20];

    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    return words_put(out, first);
}

/* -1 unless the text is a number of at most nine digits. */
static inline int words_number(const char *text)
{
    int number = 0, digits = 0;

    for (; text && digits < 9 && text[digits] >= '0' && text[digits] <= '9'; digits++)
        number = 10 * number + text[digits] - '0';
    return digits > 0 && !text[digits] ? number : -1;
}
