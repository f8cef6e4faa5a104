#include "collect/scan.h"

#include <math.h>
#include <string.h>

/* No real figure comes near this, and a few of them still add up without overflow. */
static const uint64_t LARGEST_NUMBER = UINT64_C(1) << 60;

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

int64_t scan_number(const char **cursor)
{
    if (!*cursor)
        return -1;

    const char *start = skip_blanks(*cursor), *end = start;
    uint64_t number = 0;
    for (; *end >= '0' && *end <= '9'; end++)
        if (number <= LARGEST_NUMBER)
            number = number * 10 + (uint64_t)(*end - '0');
    *cursor = end > start ? end : start + strcspn(start, " \t\n");
    return end > start && number <= LARGEST_NUMBER ? (int64_t)number : -1;
}

int64_t scan_field(const char *text, int skipped)
{
    for (; text && skipped > 0; skipped--) {
        text = skip_blanks(text);
        text += strcspn(text, " \t\n");
    }
    return scan_number(&text);
}

const char *scan_next_line(const char *line)
{
    const char *end = line ? strchr(line, '\n') : NULL;

    return end && end[1] ? end + 1 : NULL;
}

const char *scan_after(const char *text, const char *key)
{
    for (const char *found = text; found && (found = strstr(found, key)); found++)
        if (found == text || found[-1] == '\n')
            return found + strlen(key);
    return NULL;
}

int64_t scan_value(const char *text, const char *key)
{
    const char *cursor = scan_after(text, key);
    int64_t number = scan_number(&cursor);

    if (number < 0 || strncmp(cursor, " kB", 3) != 0)
        return number;
    return (uint64_t)number <= LARGEST_NUMBER / 1024 ? number * 1024 : -1;
}

bool scan_word(const char **cursor, const char *stops, char *word, size_t word_bytes)
{
    const char *start = skip_blanks(*cursor), *end = start;

    while (*end && !strchr(" \t\n", *end) && !strchr(stops, *end))
        end++;
    *cursor = end;

    size_t length = (size_t)(end - start);
    if (length == 0 || length >= word_bytes)
        return false;
    memcpy(word, start, length);
    word[length] = '\0';
    return true;
}

double number_or_nan(int64_t number)
{
    return number < 0 ? NAN : (double)number;
}
