/* Numbers as programs and spreadsheets write them, in any country. */
#pragma once

#include <math.h>
#include <stdbool.h>

struct number {
    double value;
    const char *suffix; /* what follows the digits and any blanks, such as a unit */
    char decimal_mark;  /* '.' or ',' if the spelling proves which one the writer uses, or 0 */
    /* The '.' of 1.234 or the ',' of 1,234, or 0. `value` takes it for a decimal mark; if it
     * groups thousands, the number is a thousand times that. */
    char doubtful_mark;
};

/* Faster than isdigit(), which asks the locale. */
static inline bool is_digit(char character)
{
    return character >= '0' && character <= '9';
}

/* For figures where 0 means "not known". */
static inline double if_positive(double value)
{
    return value > 0 && value < INFINITY ? value : NAN;
}

/* False unless the text starts with a number. */
bool number_parse(const char *text, struct number *number);

/* Reads -12.5e3 as strtod() does, but faster; past 15 digits the last bit may differ. Gives the
 * end, or `text` if there is no number. */
const char *number_scan(const char *text, double *value);

/* Whether a cell is empty, or one of the usual ways to write "no value". */
bool number_is_missing(const char *text);
