#include "formats/number.h"

#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"
#include "base/text.h"

/* 19 digits fit an integer. Up to 15 and their power of ten are exact as doubles too. */
static const double powers[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,
                                1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};

/* Applies an exponent such as e+08, if one exact power of ten does it. Gives its end, or NULL. */
static const char *scan_small_exponent(const char *mark, double whole, size_t decimals,
                                       double *value)
{
    const char *at = mark + 1 + (mark[1] == '-' || mark[1] == '+');

    if (!is_digit(at[0]) || !is_digit(at[1]) || is_digit(at[2]))
        return NULL;
    int exponent = (mark[1] == '-' ? -1 : 1) * ((at[0] - '0') * 10 + at[1] - '0') - (int)decimals;
    if (abs(exponent) >= (int)ARRAY_LENGTH(powers))
        return NULL;
    *value = exponent < 0 ? whole / powers[-exponent] : whole * powers[exponent];
    return at + 2;
}

const char *number_scan(const char *text, double *value)
{
    const char *at = text + (*text == '-' || *text == '+');
    size_t digits = 0, decimals = 0;
    uint64_t whole = 0;

    for (; is_digit(*at); at++, digits++)
        whole = whole * 10 + (uint64_t)(*at - '0');
    if (*at == '.')
        for (at++; is_digit(*at); at++, decimals++)
            whole = whole * 10 + (uint64_t)(*at - '0');
    if (digits + decimals == 0)
        return text;
    double signed_whole = (*text == '-' ? -1 : 1) * (double)whole;
    if (digits + decimals < ARRAY_LENGTH(powers)) {
        if (*at != 'e' && *at != 'E') {
            *value = signed_whole / powers[decimals];
            return at;
        }
        if ((at = scan_small_exponent(at, signed_whole, decimals, value)))
            return at;
    }
    char *end;
    *value = strtod(text, &end);
    return end;
}

/* The length of a mark between two digits. Marks that only ever group thousands give ' '. */
static size_t mark_at(const char *text, char *mark)
{
    static const char *const spaces[] = {" ", "'", "\u00a0", "\u202f", "\u2009", "\u2019"};

    *mark = *text;
    if (*text == '.' || *text == ',')
        return is_digit(text[1]);
    *mark = ' ';
    for (size_t i = 0; i < ARRAY_LENGTH(spaces); i++)
        if (text_starts_with(text, spaces[i]) && is_digit(text[strlen(spaces[i])]))
            return strlen(spaces[i]);
    return 0;
}

static char other_mark(char mark)
{
    return (char)(mark == '.' ? ',' : mark == ',' ? '.' : 0);
}

/* Whether digits, as those before the first mark, could be the thousands of a grouped number. */
static bool could_lead_groups(const char *digits, size_t count)
{
    return count >= 1 && count <= 3 && *digits != '0';
}

/* Rewrites a number with groups or a decimal comma as a plain one, and reads that. */
static bool parse_marked(const char *digits, struct number *number)
{
    char plain[80], group = 0, mark;
    size_t length = strspn(digits, "0123456789"), marks = 0, bytes;
    bool grouped = could_lead_groups(digits, length), fraction = false;
    const char *at = digits + length;

    if (length > 32)
        return false;
    memcpy(plain, digits, length);
    for (; (bytes = mark_at(at, &mark)); marks++) {
        size_t count = strspn(at += bytes, "0123456789");
        char next;
        bool last = !mark_at(at + count, &next);
        if (fraction || length + count > 64)
            return false;
        if (last && mark != ' ' && mark != group) {
            fraction = true;
            plain[length++] = '.';
            *(!marks && grouped && count == 3 ? &number->doubtful_mark : &number->decimal_mark) =
                mark;
        } else if (grouped && count == 3 && (!group || mark == group)) {
            number->decimal_mark = other_mark(group = mark);
        } else {
            return false;
        }
        memcpy(plain + length, at, count);
        length += count;
        at += count;
    }
    size_t exponent = *at == 'e' || *at == 'E' ? strspn(at + 1, "+-0123456789") : 0;
    if (exponent && exponent < 8) {
        memcpy(plain + length, at, exponent + 1);
        length += exponent + 1;
        at += exponent + 1;
        number->doubtful_mark = 0;
    }
    plain[length] = '\0';
    number->suffix = at;
    return length && !*number_scan(plain, &number->value);
}

static bool parse_unsigned(const char *digits, struct number *number)
{
    const char *end = number_scan(digits, &number->value), *point = digits;
    char mark;

    if (end == digits) {
        number->value = INFINITY;
        number->suffix = "";
        return !strcasecmp(digits, "inf") || !strcasecmp(digits, "infinity");
    }
    if (*end && mark_at(end, &mark))
        return parse_marked(digits, number);
    while (is_digit(*point))
        point++;
    if (*point == '.') {
        bool doubtful = end - point == 4 && could_lead_groups(digits, (size_t)(point - digits));
        *(doubtful && is_digit(point[2]) ? &number->doubtful_mark : &number->decimal_mark) = '.';
    }
    number->suffix = end;
    return true;
}

bool number_parse(const char *text, struct number *number)
{
    size_t minus = *text == '-' ? 1 : *text == '\xe2' && text_starts_with(text, "\u2212") ? 3 : 0;
    const char *digits = text + (*text == '+' ? 1 : minus);

    *number = (struct number){0};
    if (*digits == '-' || *digits == '+' || !parse_unsigned(digits, number))
        return false;
    if (minus)
        number->value = -number->value;
    while (*number->suffix == ' ')
        number->suffix++;
    if (*number->suffix && text_starts_with(number->suffix, "\u00a0"))
        number->suffix += 2;
    return true;
}

bool number_is_missing(const char *text)
{
    static const char *const words[] = {
        "",      "-",       "--",     "?",     "NA",     "N/A",    "NaN",    "-NaN",
        "null",  "None",    "nil",    "\\N",   "<NA>",   "[N/A]",  "#N/A",   "#DIV/0!",
        "#NUM!", "#VALUE!", "#NAME?", "#REF!", "#NULL!", "\u2013", "\u2014", "[Not Supported]"};

    for (size_t i = 0; i < ARRAY_LENGTH(words); i++)
        if (strcasecmp(text, words[i]) == 0)
            return true;
    return false;
}
