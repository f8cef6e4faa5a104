/* Picks numbers out of the kernel's text files. These hold nothing below 0 that is of use, so -1
 * stands for a number that is missing. A NULL text is taken as an empty one. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The number at the cursor, after any blanks; the cursor moves past it. -1 for another word, which
 * is skipped, and at the end of the line. */
int64_t scan_number(const char **cursor);
/* The number that follows `skipped` words on the first line. */
int64_t scan_field(const char *text, int skipped);

/* The line after this one, or NULL. */
const char *scan_next_line(const char *line);
/* What follows `key` on the first line that starts with it, or NULL. */
const char *scan_after(const char *text, const char *key);
/* The number after a key such as "anon " or "RssAnon:". One in kB is given in bytes. */
int64_t scan_value(const char *text, const char *key);

/* Copies the word at the cursor, which ends at a blank or one of `stops`, and moves past it. False
 * if it is empty or does not fit. */
bool scan_word(const char **cursor, const char *stops, char *word, size_t word_bytes);

static inline int64_t larger(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t smaller(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

/* For a sum over any number of processes or samples. It stops far above any true figure, where a
 * few such sums still add up without overflow. */
static inline void add_bounded(int64_t *sum, int64_t amount)
{
    const int64_t bound = INT64_C(1) << 60;

    *sum = larger(smaller(*sum + amount, bound), -bound);
}

/* The number, or NaN for a missing one. */
double number_or_nan(int64_t number);
