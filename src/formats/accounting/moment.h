/* Moments in listings. A local time in the hour that autumn repeats has two meanings. */
#pragma once

#include <stdbool.h>

struct moment {
    double early_unix_s, late_unix_s; /* the same unless it is ambiguous; NaN if unknown */
    bool is_skipped;                  /* it is in the hour that spring leaves out */
};

/* The local zone's offsets around recent days, since asking libc costs more than reading a row.
 * A zeroed one is empty. */
struct zone_cache {
    struct zone_day {
        long day, before_s, after_s;
    } days[64];
};

/* Reads Unix seconds or a date with a time of day, which is local unless it has a zone. */
bool moment_parse(const char *text, struct zone_cache *cache, struct moment *moment);

/* Keeps the meanings with which a job ends after its start, by `length_s` if that is known, and
 * starts after it was submitted. The moments that remain ambiguous are left so. */
void moments_settle(struct moment *submit, struct moment *start, struct moment *end,
                    double length_s);
