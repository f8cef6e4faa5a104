/* Numbers and texts that may be unknown, as NaN and NULL. */
#pragma once

#include <math.h>

static inline void fill_number(double *number, double other)
{
    *number = isnan(*number) ? other : *number;
}

static inline void fill_text(const char **text, const char *other)
{
    *text = *text ? *text : other;
}

/* For qsort(), of numbers that are known. */
static inline int compare_doubles(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;

    return (a > b) - (a < b);
}
